"""`conro train` fits a model on an archive, and makes it the current one."""

from conro.console.commands.reporting import Reporting
from conro.console.preparation import Setup
from conro.console.terminal import note, say, showing_progress
from conro.encoder import serialization
from conro.encoder.conro.recipe import PRESETS
from conro.encoder.training import fitting
from conro.pipeline.backfill.history import read_history
from conro.sessionizer.dates import Calendar
from conro.sessionizer.errors import as_input_error
from conro.sessionizer.events import END_OF_TIME
from conro.sessionizer.labels.matching import Labels
from conro.store.alerts.standing import taught_windows
from conro.store.models.bundles import add_model
from conro.store.models.registry import Registry
from conro.store.sessions.examples import keep_examples
from conro.store.triage.verdicts import decisions


def train(
    setup: Setup,
    location: str,
    labels_at: str | None,
    until: str | None,
    preset: str,
    seed: int,
    with_reportit: bool = False,
    reports_at: str | None = None,
) -> None:
    cut = moment(until, setup.calendar, "--until") if until else END_OF_TIME
    labels = setup.labels(labels_at, location) if labels_at else Labels("", [], [])
    labels.overruling = taught_windows(setup.workdir)
    reporting = Reporting(setup, reports_at, bool(labels_at)) if with_reportit or reports_at else None
    archive = setup.archive(location)
    with showing_progress() as progress:
        sessions, account = read_history(
            setup.job(), archive, reporting.added_to(labels) if reporting else labels, progress, cut
        )
        if labels_at:
            note(labels.account(f" before {until}" if until else ""))
        if labels.overruling:
            note(f"{len(decisions(setup.workdir)):,} verdicts of the workdir apply too, and overrule any labels")
        budget = setup.settings.alert_budget or fitting.DEFAULT_BUDGET
        trained = fitting.train(sessions, PRESETS[preset], budget, seed, progress)
        retriever = reporting.fit(sessions, trained.detector, seed, progress) if reporting else None
    bundle = serialization.pack(trained.with_reports(retriever))
    summary = trained.summary
    add_model(setup.workdir, bundle)
    keep_examples(setup.workdir, sessions)
    with Registry.changing(setup.workdir) as registry:
        registry.promote(bundle.name, "conro train")
    if not summary["malicious"]:
        taught = "made-up incidents alone" if PRESETS[preset].with_profiles else "normal sessions alone, in stage 1"
        note(f"no session is labelled malicious, so the encoder learnt from {taught}")
    if summary["suspected"]:
        note(f"{summary['suspected']:,} unlabelled sessions lie around likely incidents, and were not taken for normal")
    setup.close_account(account, archive)
    say(
        f"model {bundle.name} ({preset}): fitted on {summary['normal']:,} normal and {summary['malicious']:,} "
        f"malicious sessions, calibrated on {summary['calibrated_on']:,} normal ones; "
        f"it alerts above {trained.detector.threshold:.2f}"
        + (f", and knows {len(retriever.reports)} reports" if retriever else "")
    )


def moment(text: str, calendar: Calendar, flag: str) -> int:
    with as_input_error(flag):
        return calendar.moment(text)
