"""Brings a Windows event into Winlogbeat's shape, so that one mapping reads it whatever shipped it."""

from datetime import UTC, datetime, timedelta
from typing import Any, TypeAlias
from xml.etree import ElementTree

Record: TypeAlias = dict[str, Any]

_QUARTER_HOUR = timedelta(minutes=15)
_LONGEST_LAG = timedelta(minutes=2)
_WIDEST_OFFSET = timedelta(hours=14)


def as_winlogbeat(record: Record, zone_is_set: bool) -> Record | None:
    """Reshape an event of NXLog, Wazuh or evtx_dump. Raises ValueError."""
    if "EventID" in record:
        channel = record.get("Channel") or record.get("SourceName")
        host = record.get("Hostname") or record.get("Computer") or _object(record, "host").get("name")
        task = record.get("Task") or record.get("Category")
        number = record.get("RecordNumber") or record.get("EventRecordID")
        return _event(_nxlog_time(record, zone_is_set), record["EventID"], channel, host, number, task, record)
    if wazuh := _object(_object(record, "data"), "win") or _object(record, "win"):
        system = _object(wazuh, "system")
        code, channel, host, number, task = map(system.get, ("eventID", "channel", "computer", "eventRecordID", "task"))
        values = {name: value for key in wazuh if key != "system" for name, value in _object(wazuh, key).items()}
        # Wazuh doubles each backslash, and leaves ampersands as XML has them.
        data = {name: str(value).replace("\\\\", "\\").replace("&amp;", "&") for name, value in values.items()}
        return _event(system.get("systemTime"), code, channel, host, number, task, data)
    if system := _object(_object(record, "Event"), "System"):
        created = _object(system, "TimeCreated")
        time = (_object(created, "#attributes") or created).get("SystemTime")
        code = _object(system, "EventID").get("#text") or system.get("EventID")
        user_data = _object(record["Event"], "UserData")
        data = _object(record["Event"], "EventData") or _object(user_data, next(iter(user_data), ""))
        return _of_system(system | {"EventID": code}, str(time or ""), data)
    return None


def of_xml(text: str) -> Record:
    """Read one <Event> element. It cannot declare an entity, since nothing comes before it. Raises ValueError."""
    try:
        root = ElementTree.fromstring(text)
    except ElementTree.ParseError as error:
        raise ValueError(f"not well-formed XML: {error}") from error
    # A search by path costs more than the parsing does.
    sections = {_tag(section): section for section in root}
    system = {_tag(element): element for element in sections.get("System", ())}
    time = system["TimeCreated"].get("SystemTime", "") if "TimeCreated" in system else ""
    data = {element.get("Name", ""): element.text for element in sections.get("EventData", ())}
    data |= {_tag(element): element.text for group in sections.get("UserData", ()) for element in group}
    return _of_system({name: element.text for name, element in system.items()}, time, data)


def _of_system(system: Record, time: str, data: Record) -> Record:
    if time[-1:].isdigit() and time[-6:-5] not in ("+", "-"):  # Windows keeps UTC, and some tools drop the Z.
        time += "Z"
    code, channel, host, number, task = map(system.get, ("EventID", "Channel", "Computer", "EventRecordID", "Task"))
    return _event(time, code, channel, host, number, task, data)


def _event(time: Any, code: Any, channel: Any, host: Any, number: Any, task: Any, data: Record) -> Record:
    about = {"event_id": code, "channel": channel, "computer_name": host, "record_id": number, "task": task}
    return {"@timestamp": time, "winlog": about | {"event_data": data}}


def _tag(element: ElementTree.Element) -> str:
    return element.tag.rpartition("}")[2]


def _object(record: Record, key: str) -> Record:
    value = record.get(key)
    return value if isinstance(value, dict) else {}


def _nxlog_time(record: Record, zone_is_set: bool) -> str:
    """NXLog's EventTime is local. A collector's @timestamp lags it, but shows the zone beside EventReceivedTime."""
    if record.get("UtcTime"):  # Sysmon's
        return f"{record['UtcTime']}Z"
    own = str(record.get("EventTime") or record.get("TimeCreated") or record.get("TimeGenerated") or "")
    received, stamped = (str(record.get(name) or "") for name in ("EventReceivedTime", "@timestamp"))
    if zone_is_set or not stamped or not received:
        return own or stamped
    try:
        local, collected, happened = map(datetime.fromisoformat, (received, stamped, own))
    except ValueError:
        return own
    if local.tzinfo:
        return own
    gap = collected.astimezone(UTC) - local.replace(tzinfo=UTC)
    offset = round(gap / _QUARTER_HOUR) * _QUARTER_HOUR
    if offset and (abs(gap - offset) > _LONGEST_LAG or abs(offset) > _WIDEST_OFFSET):
        raise ValueError("EventTime names no zone: see the setting logs.events.timezone")
    return (happened + offset).replace(tzinfo=UTC).isoformat()
