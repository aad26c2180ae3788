"""Draws what each threshold would catch, and what it would cost."""

import io
from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from conro.encoder.metrics import Figures
from conro.sessionizer.errors import InputError
from conro.store.files.locations import Location, put


def draw_curves(runs: Mapping[str, tuple[dict[str, np.ndarray], Figures]], path: Location) -> None:
    """Each run has its curves, and a dot for the alerts that it gave."""
    if (kind := path.name.rpartition(".")[2].lower()) not in ("svg", "png", "pdf"):
        raise InputError(f"{path}: the curves are drawn as .svg, .png or .pdf")
    figure = Figure(figsize=(11, 4.5), layout="constrained")
    left, right = figure.subplots(1, 2)
    for k, (name, (curves, figures)) in enumerate(runs.items()):
        recall, alerts = figures.true_alerts / max(figures.malicious, 1), figures.true_alerts + figures.false_alerts
        left.step(curves["recall"], curves["precision"], f"C{k}", label=name)
        left.plot(recall, figures.true_alerts / max(alerts, 1), f"C{k}o", label=None if k else "the alerts given")
        left.axhline(figures.malicious / figures.sessions, color="grey", linestyle=":", label=None if k else "chance")
        for curve, line, label in ("insiders_caught", "--", "insiders"), ("recall", "-", "malicious sessions"):
            right.step(
                curves["false_alerts_per_1000"], curves[curve], f"C{k}{line}", where="post", label=None if k else label
            )
        right.plot(figures.false_alerts_per_1000 or 0, recall, f"C{k}o")

    left.set(title="Precision and recall", xlabel="recall", ylabel="precision", xlim=(0, 1))
    right.set_xscale("symlog", linthresh=0.1)
    right.set(
        title="Alert budget", xlabel="false alerts per 1,000 ordinary sessions", ylabel="share caught", xlim=(0, 1000)
    )
    for axes in left, right:
        axes.set_ylim(0, 1.02)
        axes.grid(alpha=0.3)
        axes.legend()
    figure.savefig(drawn := io.BytesIO(), format=kind)
    put(path, drawn.getvalue())
