"""What an engineer would write in Quix Streams: a session ends at each logoff, and an LSTM scores them in batches.

It has every advantage: one topic, in order of time and keyed by user, so no watermark and no repartitioning; no
changelog topic; and its state is one short string. It keeps no profiles and no events, and explains nothing.
"""

import sys
import tempfile
import uuid
from datetime import date
from functools import cache
from typing import Any

import numpy as np
import torch
from quixstreams import Application
from quixstreams.sinks import BatchingSink

LOGOFF = "d"
OCSF_LOGOFF = 3002, 2


@cache
def _is_weekend(day: str) -> bool:
    return date(int(day[6:]), int(day[:2]), int(day[3:5])).weekday() >= 5


def token(log: str, when: str, rest: str) -> str:
    """Return one letter that stands for the kind of event."""
    if log == "http":
        return "nop"[hash(rest.split("/", 3)[2]) % 3]
    if log == "email":
        return "q" if rest.split(",", 1)[0].endswith("@dtaa.com") else "r"
    if log == "file":
        return "ijklm"[hash(rest.split(",", 1)[0][-3:]) % 5]
    if rest.endswith(("Logoff", "Disconnect")):
        return LOGOFF if log == "logon" else "h"
    kind = 2 if _is_weekend(when[:10]) else int(not "08" <= when[11:13] <= "16")
    return ("abc" if log == "logon" else "efg")[kind]


def sessionize_csv(line: str, state: Any) -> str | None:
    """Return the tokens of a session that has ended."""
    log, _, when, _, pc, rest = line.split(",", 5)
    tokens = state.get(pc, "") + token(log, when, rest)
    if tokens[-1] != LOGOFF:
        state.set(pc, tokens)
        return None
    state.delete(pc)
    return tokens


def sessionize_ocsf(record: dict[str, Any], state: Any) -> str | None:
    """People in these logs may never log off, so a session also ends with its day."""
    kind = record["class_uid"], record["activity_id"]
    site = record.get("http_request", {}).get("url", {}).get("hostname")
    letter = LOGOFF if kind == OCSF_LOGOFF else "efghijklmnopqr"[hash((kind, site)) % 14]
    today = record["time"] // 86_400_000
    day, tokens = state.get("open", (today, ""))
    if letter == LOGOFF:
        state.delete("open")
        return tokens + letter
    state.set("open", (today, tokens + letter if day == today else letter))
    return None if day == today else tokens


class Score(BatchingSink):
    def __init__(self) -> None:
        super().__init__()
        self.scores: list[float] = []  # The weights are random, which costs the same, so nothing is done with these.
        self._embed = torch.nn.Embedding(18, 50)
        self._lstm = torch.nn.LSTM(50, 50, 2, batch_first=True)
        self._centres = torch.randn(2, 50)

    @torch.inference_mode()
    def write(self, batch: Any) -> None:
        sessions = sorted((item.value for item in batch), key=len)
        for first in range(0, len(sessions), 256):
            group = sessions[first : first + 256]
            padded = "".join(tokens.ljust(len(group[-1]), "`") for tokens in group).encode()
            codes = torch.from_numpy(
                np.frombuffer(padded, np.uint8).reshape(len(group), -1).astype(np.int64) - ord("a")
            )
            hidden, _ = self._lstm(self._embed(codes.clamp(min=0)))
            mask = (codes >= 0)[..., None]
            distances = torch.cdist((hidden * mask).sum(1) / mask.sum(1), self._centres)
            self.scores += (distances[:, 0] - distances[:, 1]).tolist()


def main(brokers: str, topic: str, form: str, count: str) -> None:
    """Read `count` records, whose form is "csv" or "ocsf"."""
    deserializer, sessionize = ("str", sessionize_csv) if form == "csv" else ("json", sessionize_ocsf)
    with tempfile.TemporaryDirectory() as state:
        app = Application(
            brokers,
            consumer_group=uuid.uuid4().hex,
            auto_offset_reset="earliest",
            state_dir=state,
            use_changelog_topics=False,
            consumer_extra_config={"fetch.queue.backoff.ms": 10},
            loglevel="ERROR",
        )
        seen = iter(range(1, int(count)))
        frame = app.dataframe(app.topic(topic, value_deserializer=deserializer))
        frame = frame.update(lambda _: next(seen, None) or app.stop()).apply(sessionize, stateful=True)
        frame.filter(bool).sink(Score())
        app.run()


if __name__ == "__main__":
    main(*sys.argv[1:])
