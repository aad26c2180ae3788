"""Windows Security events, as Winlogbeat (ECS) and NXLog ship them."""

from datetime import UTC, datetime, timedelta
from typing import Any

from conro.sessionizer.sources.readings import (
    ANY_LOGON,
    INTERACTIVE_LOGONS,
    Ignored,
    Reading,
    account,
    file_action,
    part,
    text,
    windows_access,
)

LOGON, LOGOFF, USER_LOGOFF, OBJECT_ACCESS, NEW_DEVICE = "4624", "4634", "4647", "4663", "6416"
#: Accounts of a domain or a machine, and of Entra ID. Windows' own have other ids, in any language.
_PEOPLE = ("S-1-5-21-", "S-1-12-")
_REMOVABLE_TASK = ("12812", "removable storage")
_YES = ("%%1842", "Yes")
_QUARTER, _CLOSE = timedelta(minutes=15), timedelta(minutes=2)


def is_windows(record: dict[str, Any]) -> bool:
    return "winlog" in record or "EventID" in record


def read_windows(record: dict[str, Any], zone_is_set: bool) -> Reading | Ignored:
    """Raises ValueError with the reason."""
    beat, host = part(record, "winlog"), part(record, "host")
    code = text(beat.get("event_id")) or text(record.get("EventID")) or text(part(record, "event").get("code"))
    if code not in (LOGON, LOGOFF, USER_LOGOFF, OBJECT_ACCESS, NEW_DEVICE):
        return Ignored(f"Windows event {code[:10]} is not used")
    if (channel := text(beat.get("channel")) or text(record.get("Channel"))) and channel.lower() != "security":
        return Ignored("not from Windows' Security log")
    given = part(beat, "event_data") if beat else record
    pc = text(beat.get("computer_name") or record.get("Hostname") or host.get("name"))

    def data(name: str) -> str:
        return text(given.get(name))

    side = "Subject" if code in (OBJECT_ACCESS, NEW_DEVICE) else "Target"
    user, sid = account(data(f"{side}DomainName"), data(f"{side}UserName")), data(f"{side}UserSid")
    if code != NEW_DEVICE and (
        (sid.startswith("S-") and not sid.startswith(_PEOPLE)) or data("VirtualAccount") in _YES
    ):
        return Ignored("not a person's account")

    target = logon_ids = ""
    if code in (LOGON, LOGOFF) and (kind := data("LogonType")) not in INTERACTIVE_LOGONS:
        return Ignored(f"logon type {kind[:10]} is not someone at a screen")
    if code == LOGON:
        own, linked = data("TargetLogonId").lower(), data("TargetLinkedLogonId").lower()
        if int(linked or "0", 16) and linked < own:
            return Ignored("the second of two linked logons")
        activity, logon_ids = "logon", f"{own};{linked}" if int(linked or "0", 16) else own
        # Where events are forwarded, `host` is the collector's.
        is_own = text(host.get("hostname")).split(".")[0].lower() in ("", pc.split(".")[0].lower())
        target = text(host.get("ip")) * is_own
    elif code in (LOGOFF, USER_LOGOFF):
        activity, logon_ids = "logoff", (data("TargetLogonId").lower() or ANY_LOGON) * (code == LOGOFF)
    elif code == OBJECT_ACCESS:
        if data("ObjectType") != "File":
            return Ignored("access to something other than a file")
        if not (access := windows_access(data("AccessMask"))):
            return Ignored("access to a file's attributes alone")
        tasks = text(beat.get("task")), text(record.get("Task")), text(record.get("Category"))
        activity, target = file_action(access, any(t.lower() in _REMOVABLE_TASK for t in tasks)), data("ObjectName")
    else:
        # One drive is announced as a USB device, a disk, a volume and a portable device. A phone has no disk.
        kind = data("ClassName").lower()
        if kind != "diskdrive" and not (kind == "wpd" and data("DeviceId").upper().startswith("USB\\")):
            return Ignored("a device other than a drive")
        activity, user, target = "connect", "", data("DeviceDescription")
    number = text(beat.get("record_id")) or text(record.get("RecordNumber"))
    date = text(record.get("@timestamp")) if beat else _own_time(record, zone_is_set)
    return Reading("windows", number, date, user, pc, activity, target, logon_ids=logon_ids)


def _own_time(record: dict[str, Any], zone_is_set: bool) -> str:
    """NXLog's EventTime is local. A collector's @timestamp lags it, but shows the zone beside EventReceivedTime."""
    own, received, stamped = (text(record.get(name)) for name in ("EventTime", "EventReceivedTime", "@timestamp"))
    if zone_is_set or not stamped or not received or (local := datetime.fromisoformat(received)).tzinfo:
        return own
    gap = datetime.fromisoformat(stamped).astimezone(UTC) - local.replace(tzinfo=UTC)
    offset = round(gap / _QUARTER) * _QUARTER
    if offset and (abs(gap - offset) > _CLOSE or abs(offset) > timedelta(hours=14)):
        raise ValueError("EventTime names no zone: see the setting logs.events.timezone")
    return (datetime.fromisoformat(own) + offset).replace(tzinfo=UTC).isoformat()
