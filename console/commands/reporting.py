"""What `conro train --reportit` adds to a fit."""

from dataclasses import replace

import pyarrow as pa

from conro.console.preparation import Setup
from conro.encoder.reportit.look_alikes import with_check
from conro.encoder.reportit.reports import MOST_CHARACTERS, Report, catalogue, read_reports
from conro.encoder.reportit.retriever import Retriever
from conro.encoder.reportit.text import text_encoder
from conro.encoder.scoring.detector import Detector
from conro.sessionizer.errors import InputError
from conro.sessionizer.labels.matching import Labels
from conro.sessionizer.profiles.context import Context
from conro.sessionizer.progress import Progress
from conro.store.triage.verdicts import decisions


class Reporting:
    """Gathers the reports and the text model first, so that what is missing is named before the archive is read."""

    def __init__(self, setup: Setup, reports_at: str | None, has_labels: bool) -> None:
        latest = {(one.user, one.pc, one.start, one.end): one for one in decisions(setup.workdir)}
        self._noted = [one for one in latest.values() if one.is_report]
        if not has_labels and not self._noted:
            raise InputError("--reportit learns from known cases: give --labels with a scenario for each")
        self._scenarios = {why: f"case {k}" for k, why in enumerate(dict.fromkeys(one.why for one in self._noted), 1)}
        notes = [
            Report(why[:MOST_CHARACTERS], [name], "", None, "an analyst's note")
            for why, name in self._scenarios.items()
        ]
        self._reports = [*notes, *(read_reports(reports_at) if reports_at else []), *catalogue()]
        self._embed = text_encoder(setup.settings.text_model)

    def added_to(self, labels: Labels) -> Labels:
        labels.overruling += [replace(one.window, scenario=self._scenarios[one.why]) for one in self._noted]
        return labels

    def fit(self, sessions: pa.Table, detector: Detector, seed: int, progress: Progress) -> Retriever:
        from conro.encoder.reportit.fitting import fit

        retriever = fit(sessions, self._reports, self._embed, seed, progress)
        return with_check(
            retriever, sessions, detector.scorer.without_lessons().scores(Context.of(sessions)), detector.threshold
        )
