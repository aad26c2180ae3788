"""Each shipped mapping, on made-up records in its vendor's shape."""

import copy
import json
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from conro.sessionizer.reading import json_blocks
from conro.sessionizer.sources.mappings import shipped_formats
from tests.sessionizer.reading_support import WHEN, outcome, parse
from tests.support import at, conro

JANE = "jdoe@corp.example"
LIBRARY = "https://corp.sharepoint.com/sites/hr/Documents"
PAY = f"{LIBRARY}/2024/pay.xlsx"


def m365(operation, **more):
    return {"CreationTime": WHEN[:-1], "Operation": operation, "UserId": JANE, "ObjectId": PAY, **more}


def entra(**more):
    where = {"ipAddress": "192.0.2.1", "location": {"countryOrRegion": "DK"}}
    return {"createdDateTime": WHEN, "userPrincipalName": JANE, "appDisplayName": "Teams", **where, **more}


def okta(kind, result="SUCCESS", **more):
    client = {"ipAddress": "192.0.2.1", "geographicalContext": {"country": "United Kingdom"}}
    actor = {"type": "User", "alternateId": JANE}
    return {
        "eventType": kind,
        "published": WHEN,
        "actor": actor,
        "client": client,
        "outcome": {"result": result},
        **more,
    }


def google(application, *events):
    def parameter(name, value):
        if isinstance(value, dict):
            return {"name": name, "messageValue": {"parameter": [parameter(*pair) for pair in value.items()]}}
        return {"name": name, {str: "value", int: "intValue", list: "multiValue"}[type(value)]: value}

    listed = [{"name": name, "parameters": [parameter(*pair) for pair in its.items()]} for name, its in events]
    return {"id": {"time": WHEN, "applicationName": application}, "actor": {"email": JANE}, "events": listed}


def github(action, **more):
    return {
        "action": action,
        "_document_id": "a",
        "@timestamp": at("08:00"),
        "actor": "jdoe",
        "repo": "corp/app",
        **more,
    }


def cloudtrail(name, source="s3", **more):
    who = {"type": "AssumedRole", "arn": f"arn:aws:sts::1:assumed-role/Staff/{JANE}"}
    return {"eventSource": f"{source}.amazonaws.com", "eventName": name, "eventTime": WHEN, "userIdentity": who, **more}


def ocsf(kind, activity, **more):
    return {
        "class_uid": kind,
        "activity_id": activity,
        "time": at("08:00"),
        "actor": {"user": {"name": "jdoe"}},
        **more,
    }


def windows(code, channel="Security", task="", **data):
    who = {"SubjectUserName": "jdoe", "SubjectDomainName": "CORP"}
    about = {"event_id": code, "channel": channel, "computer_name": "ws1.corp.example", "task": task}
    return {"@timestamp": WHEN, "winlog": about | {"event_data": who | data}}


def threat(kind, target, direction="client-to-server"):
    fields = f"1,x,9,THREAT,{kind},0,2024/01/01 08:00:00,10.0.0.9,192.0.2.8,,,rule,corp\\jdoe,,box{',' * 16}alert"
    return f'<14>Jan  1 08:00:00 fw {fields},"{target}",,any,low,{direction},7,more'


DOC = {"doc_title": "Plan", "owner": "Sales"}
FILE = {"file": {"path": "/HR/Pay/a.xlsx", "size": 900}}
ON_FILE = {"ObjectType": "File", "AccessMask": "0x2"}
MAIL = {"flattened_destinations": "smtp-outbound::a@x.example,gmail-ui::b@corp.example", "payload_size": 70}
ZSCALER = {"datetime": "2024-01-01 08:00:00", "user": JANE, "url": "a.example/up", "responsesize": "5"}
CASES = [
    (m365("FileDownloaded", FileSizeBytes=900), f"JDOE||file_download|{PAY}|900 bytes|folder {LIBRARY}"),
    (m365("FileRecycled", ClientIP="[2001:db8::1]:80"), f"JDOE||file_delete|{PAY}|folder {LIBRARY}|from 2001:DB8::1"),
    (m365("AnonymousLinkCreated"), f"JDOE||share_link|{PAY}|folder {LIBRARY}"),
    (
        m365("SharingSet", TargetUserOrGroupName="bo_x.example#ext#@corp.onmicrosoft.com"),
        f"JDOE||share|{PAY}|folder {LIBRARY}|to bo@x.example",
    ),
    (
        m365("Set-Mailbox", Parameters=[{"Name": "ForwardingSmtpAddress", "Value": "smtp:me@x.example"}]),
        "JDOE||forward|me@x.example|to me@x.example",
    ),
    (m365("New-InboxRule", Parameters=[{"Name": "From", "Value": "a@x"}]), "an inbox rule that forwards nothing"),
    (
        m365(
            "FileCopiedToRemovableMedia", ObjectId="C:\\a", DeviceName="ws1", TargetFilePath="E:\\a", EnforcementMode=4
        ),
        "JDOE|WS1|copy_to_drive|C:\\a|failed|to E:",
    ),
    (m365("FilePrinted", ObjectId="a", DeviceName="ws1", TargetPrinterName="P1"), "JDOE|WS1|print|a|to P1"),
    (m365("UserLoginFailed"), "JDOE||sign_in|Microsoft 365|failed|application Microsoft 365"),
    (m365("FileAccessed", UserId="app@sharepoint"), "a record that names no person"),
    (entra(status={"errorCode": 0}), "JDOE||sign_in|Teams|application Teams|from 192.0.2.1 DK"),
    (
        {"category": "SignInLogs", "properties": entra(status={"errorCode": 50126})},
        "JDOE||sign_in|Teams|failed|application Teams|from 192.0.2.1 DK",
    ),
    (entra(status={"errorCode": 50074}), "a step of a sign-in, such as the request for a second factor"),
    (entra(isInteractive=False), "a program renewing its sign-in by itself"),
    ({"senderAddress": JANE, "recipientAddress": "a@x", "receivedDateTime": WHEN, "size": 7}, "JDOE||send|a@x|7 bytes"),
    ({"SenderAddress": JANE, "RecipientAddress": "a@x", "Received": f"/Date({at('08:00')})/"}, "JDOE||send|a@x"),
    ({"sender_address": JANE, "recipient_status": "a@x##Fail", "directionality": "Incoming"}, "incoming mail"),
    (okta("user.session.start", "FAILURE"), "JDOE||sign_in|Okta|failed|application Okta|from 192.0.2.1 GB"),
    (
        okta("user.authentication.sso", target=[{"type": "AppUser"}, {"type": "AppInstance", "alternateId": "CRM"}]),
        "JDOE||sign_in|CRM|application CRM|from 192.0.2.1 GB",
    ),
    (google("drive", ("download", DOC)), "JDOE||file_download|Plan|folder Sales"),
    (
        google("drive", ("edit", DOC), ("change_user_access", {"target_user": "a@x", "new_value": ["can_edit"]})),
        "JDOE||share|Plan|folder Sales|to a@x",
    ),
    (
        google("drive", ("change_user_access", DOC | {"target_user": "a@x", "new_value": ["none"]})),
        "Google event change_user_access is not used",
    ),
    (
        google("drive", ("change_document_visibility", DOC | {"new_value": ["people_with_link"]})),
        "JDOE||share_link|Plan|folder Sales",
    ),
    (google("login", ("login_failure", {})), "JDOE||sign_in|Google Workspace|failed|application Google Workspace"),
    (
        google("gmail", ("delivery", {"event_info": {"mail_event_type": 1}, "message_info": MAIL})),
        "JDOE||send|a@x.example;b@corp.example|70 bytes",
    ),
    (
        {
            "event_info": {"timestamp_usec": at("08:00") * 1000, "mail_event_type": 1},
            "message_info": {"source": {"address": JANE}, "destination": [{"address": "a@x"}, {"address": "b@y"}]},
        },
        "JDOE||send|a@x;b@y",
    ),
    (github("git.clone"), "JDOE||clone|corp/app|repository corp/app"),
    (github("repo.download_zip", actor="builder[bot]"), "not a person's account"),
    (
        cloudtrail("GetObject", requestParameters={"bucketName": "b", "key": "k"}, errorCode="AccessDenied"),
        "JDOE||file_download|s3://b/k|failed|folder s3://b",
    ),
    (cloudtrail("GetObject", userIdentity={"type": "AssumedRole", "arn": "a/b/i-01"}), "not a person's account"),
    (cloudtrail("ConsoleLogin", "signin"), "JDOE||sign_in|AWS console|application AWS console"),
    ({"event": ZSCALER | {"requestsize": "900000", "requestmethod": "POST"}}, "JDOE||upload|a.example/up|900000 bytes"),
    ({"event": ZSCALER | {"requestsize": "900000", "protocol": "SSL"}}, "JDOE||visit|a.example/up|900000 bytes"),
    (threat("url", "a.example/x,y"), "JDOE||visit|a.example/x,y|from 10.0.0.9"),
    (threat("file", "a.zip"), "JDOE||upload|192.0.2.8/a.zip|to box|from 10.0.0.9"),
    (threat("virus", "a.exe"), "Palo Alto's THREAT virus log is not used"),
    ("1,2024/01/01 08:00:00,9,TRAFFIC,end", "Palo Alto's TRAFFIC log is not used"),
    (
        f"1,x,9,GLOBALPROTECT,0,0,2024/01/01 08:00:00,,gateway-auth,login,,,jdoe,SE,ws1,192.0.2.1{',' * 13}failure,,0",
        "JDOE||sign_in|GlobalProtect|failed|application GlobalProtect|from 192.0.2.1 SE",
    ),
    (
        "CEF:0|Palo Alto Networks|LF|2|THREAT|url|1|dtz=UTC start=Jan 01 2024 08:00:00 "
        "suser=jdoe request=a.example/?b\\=c",
        "JDOE||visit|a.example/?b=c",
    ),
    (
        f"{at('08:00') / 1000:.3f}   9 10.0.0.9 TCP_DENIED/403 9000000 GET http://a.example/ jdoe HIER_NONE/- -",
        "JDOE||visit|http://a.example/|failed|from 10.0.0.9",
    ),
    (
        {"message": '10.0.0.9 - - [01/Jan/2024:09:00:00 +0100] "CONNECT a.example:443 HTTP/1.1" 200 9', "log": {}},
        "|10.0.0.9|visit|a.example:443|from 10.0.0.9",
    ),
    (f'{WHEN} sg c-ip=- cs-username=jdoe cs-host=a.example cs-uri-path=- cs-categories="A B"', "JDOE||visit|a.example"),
    (ocsf(6006, 15, **FILE), "JDOE||file_sync|/HR/Pay/a.xlsx|900 bytes|folder /HR/Pay"),
    (ocsf(6006, 12, **FILE, access_list=["a@x"]), "JDOE||share|/HR/Pay/a.xlsx|900 bytes|folder /HR/Pay|to a@x"),
    (ocsf(6003, 2, api={"operation": "git.clone"}, resources=[{"name": "app"}]), "JDOE||clone|app|repository app"),
    (
        ocsf(6001, 7, web_resources=[{"name": "Leads"}], metadata={"product": {"name": "CRM"}}),
        "JDOE||export|Leads|application CRM",
    ),
    (ocsf(1007, 1, process={"name": "SCP"}, device={"hostname": "ws1"}), "JDOE|WS1|run|SCP|program scp"),
    (
        ocsf(1001, 5, file={"path": "C:\\a"}, file_result={"path": "E:\\a", "drive_type_id": 1}),
        "JDOE||copy_to_drive|E:\\a|to E:",
    ),
    (
        ocsf(4002, 3, actor={}, src_endpoint={"owner": {"name": "jdoe"}}, dst_endpoint={"hostname": "a"}, action_id=2),
        "JDOE||visit|a|failed",
    ),
    (windows(4800, TargetUserName="jdoe"), "JDOE|WS1|lock|"),
    (windows(4778, AccountName="jdoe", ClientAddress="10.0.0.9"), "JDOE|WS1|unlock||from 10.0.0.9"),
    (windows(4625, TargetUserName="jdoe", LogonType="2"), "JDOE|WS1|sign_in|ws1|failed|host ws1"),
    (
        windows(4625, TargetUserName="hunter2", SubStatus="0xC0000064"),
        "a failed logon under a name that does not exist",
    ),
    (windows(4648, TargetUserName="bo", TargetDomainName="CORP"), "JDOE|WS1|use_credentials|BO"),
    (windows(4648, TargetUserName=JANE), "a person's own credentials"),
    (windows(4688, NewProcessName="C:\\7Z.exe", CommandLine="-psecret"), "JDOE|WS1|run|C:\\7Z.exe|program 7z.exe"),
    (windows(1, "Microsoft-Windows-Sysmon/Operational", User="NT-AUTORITÄT\\SYSTEM"), "not a person's account"),
    (
        windows(5145, ShareName="\\\\*\\HR", RelativeTargetName="a.doc", AccessMask="0x120089", IpAddress="10.0.0.9"),
        "JDOE||file_open|\\\\ws1\\HR\\a.doc|folder \\\\ws1\\HR|from 10.0.0.9",
    ),
    (windows(1102), "JDOE|WS1|clear_log|Security"),
    (
        windows(4663, task="Flyttbart lagringsmedium", ObjectName="\\Device\\HarddiskVolume9\\a", **ON_FILE),
        "JDOE|WS1|copy_to_drive|\\Device\\HarddiskVolume9\\a|to \\Device\\HarddiskVolume9",
    ),
    (windows(4663, task="Filsystem", ObjectName="D:\\a", **ON_FILE), "JDOE|WS1|file_write|D:\\a"),
    (windows(4663, task="Removable Storage", ObjectName="E:\\", **ON_FILE), "the listing of a folder"),
    (windows(6416, ClassName="DiskDrive", DeviceId="SCSI\\Disk&Ven_NVMe\\1"), "a fixed or virtual disk"),
    (windows(6416, ClassName="DiskDrive", DeviceId="SCSI\\Disk&Prod_Portable_SSD\\77"), "|WS1|connect||drive 77"),
]


@pytest.mark.parametrize(("record", "expected"), CASES, ids=[expected for _, expected in CASES])
def test_a_record_is_recognised_and_read(record, expected):
    assert outcome(record) == expected


def test_a_whole_block_reads_as_its_records_do_one_by_one(monkeypatch):
    odd = ['{"class_uid": 1007, "torn', {"class_uid": 1007, "actor": 7}, {"Class_UID": 2004}, {"other": "log"}]
    for record in {json.dumps(record) if isinstance(record, dict) else record for record, _ in CASES[::9]}:
        records = [record, *(its for its, _ in CASES), *odd]
        monkeypatch.setattr(json_blocks, "FEWEST_RECORDS", 1)
        whole = parse(*records)
        monkeypatch.setattr(json_blocks, "FEWEST_RECORDS", 10**9)
        singly = parse(*records)
        assert (whole.events, whole.rejects, whole.rules) == (singly.events, singly.rejects, singly.rules)


ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 10**12) | st.text('a0x-[{"\\é', max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["name", "user", "Value"]), inner),
    max_leaves=4,
)


@st.composite
def damaged_records(draw):
    """Put any value in any place of a sound record."""
    record = node = copy.deepcopy(draw(st.sampled_from([its for its, _ in CASES if isinstance(its, dict)])))
    while isinstance(node[key := draw(st.sampled_from(sorted(node)))], dict) and node[key] and draw(st.booleans()):
        node = node[key]
    node[key] = draw(ANY_JSON)
    return record


@settings(max_examples=60, deadline=None)
@given(st.lists(damaged_records(), min_size=1, max_size=8), st.sampled_from([1, 10**9]))
def test_a_damaged_record_is_accounted_for(records, fewest):
    with patch.object(json_blocks, "FEWEST_RECORDS", fewest):
        parsed = parse(*records)
    assert len(parsed.events) + len(parsed.rejects) + parsed.ignored == len(records)
    assert not any(column.null_count for column in parsed.events.columns)


@pytest.mark.parametrize("depth", [500, 300_000])
def test_a_deeply_nested_value_harms_no_other_record(depth):
    deep = json.dumps(ocsf(6006, 2, file={"path": "?"})).replace('"?"', "[" * depth + "]" * depth)
    parsed = parse(deep, *[ocsf(6006, 2, **FILE)] * 400)
    assert parsed.events["target"].to_pylist().count("/HR/Pay/a.xlsx") == 400


def test_every_shipped_mapping_is_sound():
    for log in shipped_formats().values():
        log.check()


def test_the_vendors_own_samples(data, monkeypatch):
    monkeypatch.setenv("CONRO_MAIL_DOMAINS", "testdomain.com")
    ran = conro("check", data / "vendors", "--json")
    reports = json.loads(ran.out)
    assert "no known log" not in ran.err
    assert sum(report["records"] for report in reports) == 187
    assert [one["reason"] for report in reports for one in report["rejected"]] == ["no date"]
