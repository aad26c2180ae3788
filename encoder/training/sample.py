"""The sessions that a fit is given: every labelled one, and a bounded sample of the rest."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from conro.sessionizer.labels.matching import Verdict
from conro.sessionizer.profiles.context import CONTEXT
from conro.sessionizer.profiles.facts import keys_of

MOST_UNLABELLED = 50_000
COLUMNS = ["session_id", "user", "pc", "start", "end", "closed", *CONTEXT.names]


class Sample:
    """Keeps the sessions with the lowest ids. Ids are hashes, so that is a fair draw in any order of arrival.

    The encoder sets sessions against people's pasts, so the sample also keeps every session of some people.
    """

    def __init__(self, most: int = MOST_UNLABELLED) -> None:
        self._most = most
        self._tables: list[pa.Table] = []
        self._fresh = 0

    def add(self, labelled: pa.Table) -> None:
        alerts = labelled["alert"] if "alert" in labelled.column_names else pa.repeat(False, len(labelled))
        self._tables.append(labelled.select([*COLUMNS, "verdict", "scenario"]).append_column("alert", alerts))
        self._fresh += len(labelled)
        if self._fresh > self._most:
            self._tables = [self.table]
            self._fresh = 0

    @property
    def table(self) -> pa.Table:
        if not self._tables:
            return pa.table({})
        table = pa.concat_tables(self._tables, promote_options="default")
        order = pc.sort_indices(table["session_id"]).to_numpy()
        verdicts = table["verdict"].to_numpy()[order]
        kept = np.ones(len(order), bool)
        for plentiful in Verdict.UNLABELLED, Verdict.BENIGN:  # One window can call months of sessions benign.
            kept[np.flatnonzero(verdicts == plentiful)[self._most :]] = False
        by_person = np.argsort(keys_of(table["user"], "user")[order], kind="stable")
        kept[by_person[: self._most // 3]] = True
        return table.take(order[kept])
