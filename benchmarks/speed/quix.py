"""What an engineer would write in Quix Streams: a session ends at each logoff, and an LSTM scores them in batches.

It has every advantage: one topic, in order of time and keyed by user, so no watermark and no repartitioning; no
changelog topic; and its state is one short string. It keeps no profiles and no events, and explains nothing.
"""

import json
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
    kind = 0 if "/" not in when else 2 if _is_weekend(when[:10]) else int(not "08" <= when[11:13] <= "16")
    return ("abc" if log == "logon" else "efg")[kind]


def sessionize(line: str, state: Any) -> tuple[str, str, str] | None:
    log, _, when, _, pc, rest = line.split(",", 5)
    tokens = state.get(pc, "") + token(log, when, rest)
    if tokens[-1] != LOGOFF:
        state.set(pc, tokens)
        return None
    state.delete(pc)
    return pc, when, tokens


class Score(BatchingSink):
    def __init__(self, producer: Any, alerts: str) -> None:
        super().__init__()
        self._producer = producer
        self._alerts = alerts
        self._embed = torch.nn.Embedding(18, 50)
        self._lstm = torch.nn.LSTM(50, 50, 2, batch_first=True)
        self._centres = torch.randn(2, 50)

    @torch.inference_mode()
    def write(self, batch: Any) -> None:
        sessions = sorted((item.value for item in batch), key=lambda session: len(session[2]))
        for first in range(0, len(sessions), 256):
            group = sessions[first : first + 256]
            padded = "".join(tokens.ljust(len(group[-1][2]), "`") for *_, tokens in group).encode()
            codes = torch.from_numpy(
                np.frombuffer(padded, np.uint8).reshape(len(group), -1).astype(np.int64) - ord("a")
            )
            hidden, _ = self._lstm(self._embed(codes.clamp(min=0)))
            mask = (codes >= 0)[..., None]
            distances = torch.cdist((hidden * mask).sum(1) / mask.sum(1), self._centres)
            for (pc, when, _), score in zip(group, (distances[:, 0] - distances[:, 1]).tolist(), strict=True):
                if pc.startswith("ELSEWHERE"):  # The weights are random, so the host says which sessions alert.
                    alert = {"time": float(when) * 1000, "unmapped": {"pc": pc, "score": score}}
                    self._producer.produce(self._alerts, json.dumps(alert))
        self._producer.flush()


def main(brokers: str, topic: str, alerts: str, count: str) -> None:
    """Stop after `count` records. With 0, run on and commit often, since a sink is flushed at each commit."""
    with tempfile.TemporaryDirectory() as state:
        app = Application(
            brokers,
            consumer_group=uuid.uuid4().hex,
            auto_offset_reset="earliest",
            state_dir=state,
            use_changelog_topics=False,
            commit_interval=5.0 if int(count) else 0.2,
            consumer_extra_config={"fetch.queue.backoff.ms": 10},
            loglevel="ERROR",
        )
        seen = iter(range(1, int(count) or sys.maxsize))
        frame = app.dataframe(app.topic(topic, value_deserializer="str"))
        frame = frame.update(lambda _: next(seen, None) or app.stop()).apply(sessionize, stateful=True)
        frame.filter(bool).sink(Score(app.get_producer(), alerts))
        app.run()


if __name__ == "__main__":
    main(*sys.argv[1:])
