"""What analysts have decided. Each verdict is a file of its own, and none is ever changed or deleted."""

import json
from dataclasses import asdict, dataclass
from hashlib import blake2b
from typing import Any

from conro.sessionizer.errors import InputError
from conro.store.files import listing, put
from conro.store.workdir import Workdir

FORMAT = 1
VERDICTS = ("malicious", "benign", "unknown")


@dataclass(frozen=True)
class Decision:
    """A verdict on a user's sessions in a range of time or, where no user is known, on one session by its id."""

    verdict: str
    given: int  # when it was decided: of two on one session, the later wins
    by: str = ""
    why: str = ""
    user: str = ""
    pc: str = ""
    start: int = 0
    end: int = 0
    alert: str = ""
    origin: str = ""  # the topic, partition and offset that it came from


def record_decision(workdir: Workdir, decision: Decision) -> None:
    text = json.dumps({"format": FORMAT, **asdict(decision)}).encode()
    offset = decision.origin.rpartition("/")[2].zfill(12)  # orders verdicts of the same millisecond
    put(workdir / f"labels/{decision.given:015}-{offset}-{blake2b(text, digest_size=6).hexdigest()}.json", text + b"\n")


def decisions(workdir: Workdir) -> list[Decision]:
    """The earliest first."""
    found = []
    for path in listing(workdir / "labels", "[0-9]*.json"):
        try:
            record: dict[str, Any] = json.loads(path.read_bytes())
            if (version := record.pop("format")) != FORMAT:
                raise InputError(f"{path}: a verdict of format {version}; upgrade conro to read it")
            found.append(Decision(**record))
        except (ValueError, TypeError, KeyError) as error:
            raise InputError(f"{path}: damaged: {error}") from error
    return found
