"""Finds the stored sessions of other people that are most like one session, by the encoder's vectors."""

import numpy as np
import pyarrow as pa

from conro.encoder.scoring.scorer import Scorer
from conro.encoder.serialization import unpack
from conro.encoder.steps.model import StepEncoder
from conro.encoder.steps.table import Steps, in_words
from conro.sessionizer.columnar.columns import millis
from conro.sessionizer.columnar.numbering import numbered
from conro.sessionizer.events import DAY, TIME
from conro.sessionizer.identity.names import are_host_users
from conro.store.models.bundles import readable_model
from conro.store.models.registry import Registry
from conro.store.sessions.parquet import stored_sessions
from conro.store.workdir import Workdir

#: The search covers this long before and after the session.
SEARCHED = 90 * DAY
_SHOWN = pa.schema(
    {
        **dict.fromkeys(("session_id", "user", "pc"), pa.string()),
        **dict.fromkeys(("start", "end"), TIME),
        "score": pa.float64(),
        "alert": pa.bool_(),
    }
)
SIMILAR = pa.schema([*_SHOWN, ("similarity", pa.float64()), ("shared", pa.string())])
_READ = [*_SHOWN.names, "steps", "recent_days", "baseline_days"]
_MOST_SHARED = 4


def similar_sessions(workdir: Workdir, session: pa.Table, most: int = 5) -> pa.Table:
    """Return the sessions most like the one in `session`, the nearest first and no more than one of each person.

    `similarity` is a cosine, and `shared` names the most telling activities that the two have in common. The result is
    empty if the current model has no encoder of steps.
    """
    registry = Registry.read(workdir)
    scorer = unpack(readable_model(workdir, registry)).scorer if registry.current else None
    if not isinstance(scorer, Scorer) or not scorer.encoder:
        return SIMILAR.empty_table()
    wanted = scorer.encoder.vectors(Steps.of(session))[0]
    start = int(millis(session["start"])[0])
    nearest = None
    for stored in stored_sessions(workdir, _READ, since=start - SEARCHED, until=start + SEARCHED):
        others = stored.filter(
            (stored["user"].to_numpy() != session["user"][0].as_py()) & ~are_host_users(stored["user"])
        )
        if len(others):
            others = others.append_column("similarity", [scorer.encoder.vectors(Steps.of(others)) @ wanted])
            nearest = _nearest(pa.concat_tables([nearest, others]) if nearest else others, most)
    if nearest is None:
        return SIMILAR.empty_table()
    shared = _shared(scorer.encoder, Steps.of(session), Steps.of(nearest))
    return nearest.append_column("shared", [shared]).select(SIMILAR.names).cast(SIMILAR)


def _nearest(sessions: pa.Table, most: int) -> pa.Table:
    falling = np.argsort(-sessions["similarity"].to_numpy(), kind="stable")
    firsts = np.unique(numbered(sessions["user"])[0][falling], return_index=True)[1]
    return sessions.take(falling[np.sort(firsts)[:most]])


def _shared(encoder: StepEncoder, session: Steps, others: Steps) -> list[str]:
    codes, activities = session.activities
    telling_first = [activities[code] for code in codes[np.argsort(-encoder.effects(session)[0], kind="stable")]]
    phrases = []
    for row in range(len(others)):
        theirs = set(others.take(np.array([row])).activities[1])
        phrases.append(in_words([one for one in telling_first if one.subject and one in theirs][:_MOST_SHARED]))
    return phrases
