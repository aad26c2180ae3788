"""Writes the CERT-shaped organisation's records in other forms: OCSF, or Windows events with a proxy and mail log."""

import csv
import io
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from conro.console.demo.organisation import write_lines
from conro.console.demo.staff import DOMAIN, Person, Record

LOGON_DOMAIN = "CORP"
_ROLES = ("Engineer", "Accountant", "Salesperson", "Designer", "Analyst")


def address_of(pc: str) -> str:
    number = int(pc.removeprefix("PC-"))
    return f"10.1.{number // 250}.{number % 250 + 1}"


def write_directory(path: Path, staff: Sequence[Person]) -> None:
    """Write the staff directory. Every tenth person, from the twelfth on, is a team lead."""
    lines = ["user,aliases,name,role,manager,host,addresses"]
    for k, person in enumerate(staff):
        aliases = f"{LOGON_DOMAIN}\\{person.user.lower()};{person.user.lower()}@{DOMAIN}"
        lead = min(max((k + 9) // 10, 1) * 10 + 1, len(staff) - 1)
        role = (
            "Administrator" if person.roams else "Team lead" if k == lead or (k > 1 and k % 10 == 1) else _ROLES[k % 5]
        )
        manager = f"Made-up person {lead}" * (role != "Team lead")
        lines.append(f"{person.user},{aliases},Made-up person {k},{role},{manager},{person.pc},{address_of(person.pc)}")
    write_lines(path, lines)


def write_ocsf(folder: Path, records: Iterable[Record]) -> None:
    write_lines(folder / "ocsf.jsonl", [json.dumps(_ocsf(k, record)) for k, record in enumerate(records)])


def write_windows(folder: Path, records: Sequence[Record], keep: Callable[[datetime], bool] = bool) -> None:
    """Write Winlogbeat's events, a proxy log that names addresses and no users, and a mail trace."""
    write_lines(
        folder / "winlogbeat.ndjson",
        [json.dumps(event) for event in _windows(records) if keep(datetime.fromisoformat(event["@timestamp"][:19]))],
    )
    visits = (
        (r.time.isoformat(), address_of(r.pc), "-", "GET", r.rest.split(",")[0])
        for r in records
        if r.log == "http" and keep(r.time)
    )
    _write_csv(folder / "proxy.csv", "timestamp,client_ip,username,method,url", visits)
    mails = (
        (r.time.isoformat(), sender, to, "Delivered", address_of(r.pc), size, attachments, f"<{k}@{DOMAIN}>")
        for k, r in enumerate(records)
        if r.log == "email" and keep(r.time)
        for everyone, _, _, sender, size, attachments, _ in [r.rest.split(",")]
        for to in everyone.split(";")
    )
    header = "Received,SenderAddress,RecipientAddress,Status,FromIP,Size,AttachmentCount,MessageId"
    _write_csv(folder / "mailtrace.csv", header, mails)


def _write_csv(path: Path, header: str, rows: Iterable[Sequence[str]]) -> None:
    csv.writer(text := io.StringIO()).writerows(rows)
    write_lines(path, [header, *text.getvalue().splitlines()])


def _ocsf(number: int, record: Record) -> dict[str, Any]:
    user, host = {"name": record.user.lower(), "domain": LOGON_DOMAIN}, {"hostname": f"{record.pc.lower()}.{DOMAIN}"}
    first, *rest = record.rest.split(",")
    acted: dict[str, Any] = {"actor": {"user": user}, "device": host | {"type_id": 2}}
    if record.log == "logon":
        kind, activity, body = 3002, 1 + (first == "Logoff"), {"user": user, "dst_endpoint": host, "logon_type_id": 2}
    elif record.log == "device":
        drive = {"name": "USB drive", "type_id": 1}
        kind, activity, body = 1010, 1 + (first == "Disconnect"), acted | {"peripheral_device": drive}
    elif record.log == "file":
        kind, activity, body = 1001, 1, acted | {"file": {"name": first, "type_id": 1, "drive_type_id": 1}}
    elif record.log == "http":
        kind, activity, body = 4002, 3, {"src_endpoint": host, "http_request": {"url": {"url_string": first}}}
        body["actor"] = {"user": user}
    else:
        files = [{"name": f"{k}.doc", "type_id": 1} for k in range(int(rest[4]))]
        mail = {"from": rest[2], "to": first.split(";"), "size": int(rest[3]), "files": files}
        kind, activity, body = 4009, 1, {"src_endpoint": host, "direction_id": 2, "email": mail}
    return body | {
        "class_uid": kind,
        "category_uid": kind // 1000,
        "activity_id": activity,
        "type_uid": 100 * kind + activity,
        "severity_id": 1,
        "time": int(record.time.replace(tzinfo=UTC).timestamp() * 1000),
        "metadata": {"version": "1.7.0", "product": {"name": "demo"}, "uid": f"{record.log[0]}{number:07}"},
    }


def _windows(records: Sequence[Record]) -> Iterator[dict[str, Any]]:
    logon_ids: dict[tuple[str, str], str] = {}
    for number, record in enumerate(records):

        def event(
            code: int, data: dict[str, str], task: str = "", later: int = 0, r: Record = record
        ) -> dict[str, Any]:
            about = {"event_id": str(code), "channel": "Security", "task": task, "computer_name": f"{r.pc}.{DOMAIN}"}
            return {
                "@timestamp": f"{(r.time + timedelta(seconds=later)).isoformat()}.000Z",
                "host": {"hostname": r.pc, "ip": [address_of(r.pc), "fe80::1"]},
                "winlog": about | {"record_id": number, "event_data": data},  # noqa: B023
            }

        key, first, own = (record.user, record.pc), record.rest.split(",")[0], hex(0x10000 + 2 * number)
        target = {"TargetUserName": record.user.lower(), "TargetDomainName": LOGON_DOMAIN}
        if first == "Logon" and key in logon_ids:  # A second logon is an unlock.
            yield from (event(code, target | {"LogonType": "7", "TargetLogonId": own}) for code in (4624, 4634))
        elif first == "Logon":
            logon_ids[key], linked = own, hex(int(own, 16) + 1)
            yield event(4624, {"TargetUserName": "DWM-2", "TargetDomainName": "Window Manager", "LogonType": "2"})
            for one, other in (own, linked), (linked, own):
                yield event(4624, target | {"LogonType": "2", "TargetLogonId": one, "TargetLinkedLogonId": other})
        elif first == "Logoff":
            yield event(4647, target | {"TargetLogonId": (opened := logon_ids.pop(key, own))})
            yield event(4634, target | {"LogonType": "2", "TargetLogonId": opened}, later=3)
        elif first == "Connect":
            machine = {"SubjectUserName": f"{record.pc}$", "SubjectUserSid": "S-1-5-18"}
            for kind in "USB", "DiskDrive", "Volume":
                yield event(6416, machine | {"ClassName": kind, "DeviceDescription": "USB drive"})
        elif record.log == "file":
            subject = {"SubjectUserName": record.user.lower(), "SubjectDomainName": LOGON_DOMAIN, "ObjectType": "File"}
            name = f"\\Device\\HarddiskVolume7\\{first}"
            yield event(4663, subject | {"ObjectName": name, "AccessMask": "0x2"}, "Removable Storage")
