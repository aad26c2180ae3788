"""Writes a record as the product that would have logged it. Each log has the vendor's fields that matter most."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

import orjson

from conro.console.demo.modern.places import DOMAIN, HEAD_OFFICE, LOGON_DOMAIN
from conro.console.demo.modern.sittings import Record
from conro.sessionizer.actions import AT_SCREEN, Action

_OPERATIONS = {
    Action.FILE_OPEN: "FileAccessed",
    Action.FILE_WRITE: "FileModified",
    Action.FILE_DOWNLOAD: "FileDownloaded",
    Action.FILE_SYNC: "FileSyncDownloadedFull",
    Action.FILE_UPLOAD: "FileUploaded",
    Action.FILE_DELETE: "FileRecycled",
    Action.SHARE: "SharingSet",
    Action.SHARE_LINK: "AnonymousLinkCreated",
    Action.FORWARD: "New-InboxRule",
}
_WRONG_PASSWORD = 50126


@dataclass(frozen=True)
class VendorLog:
    file: str
    actions: tuple[Action, ...]
    lines: Callable[[Record, int], Iterator[str]]  # It takes a record and a number that no other record has.
    header: tuple[str, ...] = ()


def utc(moment: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(moment))


def _guid(number: int) -> str:
    return f"00000000-0000-4000-8000-{number:012x}"


def _json(fields: dict[str, Any]) -> str:
    return orjson.dumps(fields).decode()


def _winlogbeat(record: Record, number: int) -> Iterator[str]:
    laptop = record.sitting.laptop
    for offset, (code, task, data) in enumerate(_windows_events(record)):
        winlog = {
            "channel": "Security",
            "provider_name": "Microsoft-Windows-Security-Auditing",
            "computer_name": f"{laptop}.{DOMAIN}",
            "event_id": str(code),
            "record_id": 2 * number + offset,
            "task": task,
            "event_data": data,
        }
        yield _json({"@timestamp": f"{utc(record.time)}.000Z", "host": {"hostname": laptop}, "winlog": winlog})


def _windows_events(record: Record) -> Iterator[tuple[int, str, dict[str, str]]]:
    person = record.sitting.account
    target = {"TargetUserName": person.user, "TargetDomainName": LOGON_DOMAIN}
    logon_id = {"TargetLogonId": hex(int(record.time) % 2**28)}
    if record.action == Action.LOGON:
        cached_or_not = "2" if record.sitting.is_in_office else "11"
        yield 4624, "Logon", target | logon_id | {"LogonType": cached_or_not}
    elif record.action == Action.UNLOCK:
        yield 4624, "Logon", target | logon_id | {"LogonType": "7"}
        yield 4801, "Other Logon/Logoff Events", target
    elif record.action == Action.LOCK:
        yield 4800, "Other Logon/Logoff Events", target
    elif record.action == Action.LOGOFF:
        yield 4647, "Logoff", target
    elif record.action == Action.CONNECT:  # Windows names the machine's account here, and not the person's.
        machine = {"SubjectUserName": f"{record.sitting.laptop}$", "SubjectUserSid": "S-1-5-18"}
        drive = {"DeviceId": rf"USBSTOR\Disk&Ven_Generic&Prod_Flash\{record.target}&0", "ClassName": "DiskDrive"}
        yield 6416, "Plug and Play Events", machine | drive | {"DeviceDescription": "Generic Flash USB Device"}
    elif record.document:
        subject = {"SubjectUserName": person.user, "SubjectDomainName": LOGON_DOMAIN}
        file = {"ObjectType": "File", "ObjectName": rf"\Device\HarddiskVolume7\{record.document.name}"}
        yield 4663, "Removable Storage", subject | file | {"AccessMask": "0x2"}


def _audit_record(record: Record, number: int) -> Iterator[str]:
    fields: dict[str, Any] = {
        "CreationTime": utc(record.time),
        "Id": _guid(number),
        "Operation": _OPERATIONS[record.action],
        "UserId": record.sitting.account.mail,
        "UserType": 0,
        "ClientIP": record.sitting.address,
    }
    if document := record.document:
        fields["Workload"] = "OneDrive" if "/personal/" in document.site else "SharePoint"
        fields |= {"ObjectId": document.url, "SiteUrl": document.site, "SourceRelativeUrl": document.folder}
        fields["SourceFileName"] = document.name
    if record.action in (Action.FILE_DOWNLOAD, Action.FILE_SYNC, Action.FILE_UPLOAD):
        fields["FileSizeBytes"] = record.amount
    elif record.action == Action.SHARE:
        fields["TargetUserOrGroupName"] = record.target
        fields["TargetUserOrGroupType"] = "Member" if record.target.endswith(f"@{DOMAIN}") else "Guest"
    elif record.action == Action.FORWARD:
        fields |= {"Workload": "Exchange", "UserType": 2, "ResultStatus": "True"}
        fields["Parameters"] = [{"Name": "Name", "Value": "Rule 1"}, {"Name": "ForwardTo", "Value": record.target}]
    yield _json(fields)


def _sign_in(record: Record, number: int) -> Iterator[str]:
    sitting = record.sitting
    fields = {
        "id": _guid(number),
        "createdDateTime": f"{utc(record.time)}Z",
        "userPrincipalName": sitting.account.mail,
        "appDisplayName": record.target,
        "ipAddress": sitting.address,
        "isInteractive": True,
        "status": {"errorCode": _WRONG_PASSWORD if record.failed else 0},
        "deviceDetail": {"displayName": sitting.laptop, "isManaged": bool(sitting.laptop)},
        "location": {"city": sitting.place.city, "countryOrRegion": sitting.place.country},
    }
    yield _json(fields)


def _message_trace(record: Record, number: int) -> Iterator[str]:
    sitting = record.sitting
    for recipient in record.target.split(";"):
        route = f"{sitting.account.mail},{recipient},Delivered,{sitting.address}"
        yield f"{utc(record.time)},{route},{record.amount},<{number}@{DOMAIN}>"


def _proxy_line(record: Record, number: int) -> Iterator[str]:
    sitting = record.sitting
    method, path = ("POST", "/upload") if record.action == Action.UPLOAD else ("GET", f"/page/{number % 997}")
    client = f"{sitting.address} {sitting.account.user} {sitting.laptop}"
    yield f"{utc(record.time).replace('T', ' ')} {client} {method} {record.target} {path} 200 {record.amount}"


def _print_job(record: Record, number: int) -> Iterator[str]:
    """The one print server writes the head office's local time, also for the branch's jobs."""
    local = datetime.fromtimestamp(record.time, ZoneInfo(HEAD_OFFICE.zone))
    job = f"{record.amount},1,{record.target},{record.document.name if record.document else ''}"
    yield f"{local:%Y-%m-%d %H:%M:%S},{record.sitting.account.user},{job},{record.sitting.laptop},A4"


_PROXY_FIELDS = "date time c-ip cs-username x-client-device-name cs-method cs-host cs-uri-path sc-status cs-bytes"
LOGS = (
    VendorLog("winlogbeat.ndjson", (*AT_SCREEN, Action.CONNECT, Action.COPY_TO_DRIVE), _winlogbeat),
    VendorLog("m365-audit.jsonl", tuple(_OPERATIONS), _audit_record),
    VendorLog("entra-signins.jsonl", (Action.SIGN_IN,), _sign_in),
    VendorLog(
        "message-trace.csv",
        (Action.SEND,),
        _message_trace,
        ("Received,SenderAddress,RecipientAddress,Status,FromIP,Size,MessageId",),
    ),
    VendorLog("proxy.log", (Action.VISIT, Action.UPLOAD), _proxy_line, ("#Version: 1.0", f"#Fields: {_PROXY_FIELDS}")),
    VendorLog(
        "papercut.csv",
        (Action.PRINT,),
        _print_job,
        ("PaperCut Print Logger", "Time,User,Pages,Copies,Printer,Document Name,Client,Paper Size"),
    ),
)
