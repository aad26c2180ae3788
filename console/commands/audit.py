"""`conro audit`"""

import json
from dataclasses import asdict

from conro.console.terminal import note, say
from conro.console.workdirs import existing_workdir
from conro.sessionizer.errors import ConroError
from conro.store.triage.audit import audit_trail, verify


def check_audit(location: str, expected_hash: str, as_json: bool) -> None:
    workdir = existing_workdir(location)
    verification = verify(workdir, expected_hash)
    if as_json:
        for act in audit_trail(workdir):
            say(json.dumps(asdict(act)))
    for fault in verification.faults:
        note(fault)
    if verification.faults:
        raise ConroError("the audit log has been tampered with or damaged")
    tell = note if as_json else say
    tell(f"the chain is whole; entries: {verification.entries:,}; last hash: {verification.last_hash or 'none'}")
