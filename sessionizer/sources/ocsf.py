"""OCSF events of the classes that say what a person did."""

from collections.abc import Callable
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

_FAILURE, _REMOVABLE, _EXTERNAL_STORAGE, _FOLDER = "2", "1", "1", "2"
_SYSTEM_OR_SERVICE = ("3", "4")
_FILE_ACTIVITIES = {"1": "write", "2": "open", "3": "write", "4": "delete", "14": "open"}
_DRIVE_ACTIVITIES = {"1": "connect", "2": "disconnect", "5": "disconnect"}
_WITH_FILE = {"3": "download", "6": "upload", "7": "upload"}

Record = dict[str, Any]


def is_ocsf(record: Record) -> bool:
    return "class_uid" in record


def read_ocsf(record: Record) -> Reading | Ignored:
    kind = text(record.get("class_uid"))
    if not (read := _CLASSES.get(kind)):
        return Ignored(f"OCSF class {kind[:10]} is not used")
    person = part(part(record, "actor"), "user")
    if kind == "3002" and ((subject := part(record, "user")).get("name") or subject.get("email_addr") or not person):
        person = subject
    if "type_id" in person and text(person["type_id"]) in _SYSTEM_OR_SERVICE:
        return Ignored("not a person's account")
    user = text(person.get("name")) or text(person.get("email_addr")) or text(person.get("uid"))
    # A sensor's or a gateway's record has that machine as its `device`, and the client as its source.
    pc = _place(part(record, "src_endpoint" if kind in ("4002", "4009") else "device"))
    id_, date = text(part(record, "metadata").get("uid")), text(record.get("time") or record.get("time_dt"))
    return read(record, reading := Reading("ocsf", id_, date, account(text(person.get("domain")), user), pc)) or reading


def _place(endpoint: Record) -> str:
    return text(endpoint.get("hostname")) or text(endpoint.get("name")) or text(endpoint.get("ip"))


def _authentication(record: Record, reading: Reading) -> Ignored | None:
    activity, kind = text(record.get("activity_id")), text(record.get("logon_type_id"))
    if activity not in ("1", "2"):
        return Ignored("neither a logon nor a logoff")
    if text(record.get("status_id")) == _FAILURE:
        return Ignored("a failed logon")
    if kind not in ("", "0", *INTERACTIVE_LOGONS):
        return Ignored(f"logon type {kind[:10]} is not someone at a screen")
    target, session = part(record, "dst_endpoint"), text(part(record, "session").get("uid")).lower()
    if kind or "cloud" not in record:  # a cloud service's host is no place of work
        reading.pc = text(target.get("hostname")) or reading.pc or _place(target)
    if activity == "1":
        own = text(target.get("ip")) or text(part(record, "device").get("ip"))
        reading.activity, reading.target, reading.logon_ids = "logon", own * bool(reading.pc), session
    else:  # Windows' 4634 has a logon type, and repeats a 4647 that has none
        is_echo = kind and part(part(record, "metadata"), "product").get("name") == "Microsoft Windows"
        reading.activity, reading.logon_ids = "logoff", (session or ANY_LOGON) if is_echo else ""
    return None


def _http(record: Record, reading: Reading) -> Ignored | None:
    url = part(request := part(record, "http_request"), "url")
    if (whole := text(url.get("url_string")))[:1] in ("", "/"):
        if not (host := text(url.get("hostname")) or text(part(record, "dst_endpoint").get("hostname"))):
            return Ignored("a request with no URL")
        whole = host + (whole or text(url.get("path")))
    reading.activity = _WITH_FILE.get(text(record.get("activity_id")), "visit") if "file" in record else "visit"
    size = request.get("body_length") or request.get("length") or part(record, "traffic").get("bytes_out")
    reading.target, reading.size = whole, text(size)
    return None


def _email(record: Record, reading: Reading) -> Ignored | None:
    if text(record.get("direction_id")) == "1" or text(record.get("activity_id")) == "2":
        return Ignored("incoming mail")
    mail = part(record, "email").get
    named = ";".join(filter(None, (text(mail("to")), text(mail("cc")))))
    reading.activity, reading.id = "send", text(mail("message_uid") or mail("uid")) or reading.id
    reading.target = text(mail("smtp_to")) or named or text(record.get("to"))
    reading.sender, reading.size = text(mail("from") or mail("smtp_from") or record.get("from")), text(mail("size"))
    reading.attachments = str(len(files)) if isinstance(files := mail("files"), list) else ""
    return None


def _file(record: Record, reading: Reading) -> Ignored | None:
    file = (part(record, "file_result") or part(record, "file")).get
    if not (access := _FILE_ACTIVITIES.get(text(record.get("activity_id")))) or text(file("type_id")) == _FOLDER:
        return Ignored("no file was read, written or deleted")
    removable = text(file("drive_type_id")) == _REMOVABLE or text(file("drive_type")).lower() == "removable"
    reading.activity, reading.target = file_action(access, removable), text(file("path")) or text(file("name"))
    return None


def _peripheral(record: Record, reading: Reading) -> Ignored | None:
    if "win_resource" in record:  # what 1010 meant before OCSF 1.0
        return _windows_resource(record, reading)
    device = part(record, "peripheral_device").get
    if text(device("type_id")) != _EXTERNAL_STORAGE and text(device("class")).lower() != "diskdrive":
        return Ignored("a device other than a drive")
    if not (activity := _DRIVE_ACTIVITIES.get(text(record.get("activity_id")))):
        return Ignored("a drive neither connected nor disconnected")
    reading.user *= not reading.user.endswith("$")  # logged as the machine
    reading.activity, reading.target = activity, text(device("name"))
    return None


def _windows_resource(record: Record, reading: Reading) -> Ignored | None:
    resource, rest = part(record, "win_resource").get, part(record, "unmapped").get
    if text(resource("type_id")) != "7" and resource("type") != "File":
        return Ignored("access to something other than a file")
    if not (access := windows_access(text(rest("Access Mask")) or "0x1")):
        return Ignored("access to a file's attributes alone")
    reading.activity = file_action(access, rest("TaskCategory") == "Removable Storage")
    reading.target = text(resource("name"))
    return None


#: Each completes the reading, or says why there is none.
_CLASSES: dict[str, Callable[[Record, Reading], Ignored | None]] = {
    "3002": _authentication,
    "4002": _http,
    "4009": _email,
    "1001": _file,
    "1010": _peripheral,
    "201003": _windows_resource,
}
