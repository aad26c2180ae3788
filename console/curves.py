"""Draws what each threshold would catch, and what it would cost."""

import io

import numpy as np
from matplotlib.figure import Figure

from conro.encoder.metrics import Figures
from conro.sessionizer.errors import InputError
from conro.store.files import Place, put


def draw_curves(curves: dict[str, np.ndarray], figures: Figures, path: Place) -> None:
    if (kind := path.name.rpartition(".")[2].lower()) not in ("svg", "png", "pdf"):
        raise InputError(f"{path}: the curves are drawn as .svg, .png or .pdf")
    figure = Figure(figsize=(11, 4.5), layout="constrained")
    left, right = figure.subplots(1, 2)
    recall, alerts = figures.true_alerts / max(figures.malicious, 1), figures.true_alerts + figures.false_alerts

    left.step(curves["recall"], curves["precision"])
    left.axhline(figures.malicious / figures.sessions, color="grey", linestyle=":", label="chance")
    left.plot(recall, figures.true_alerts / max(alerts, 1), "ko", label="the alerts given")
    left.set(title="Precision and recall", xlabel="recall", ylabel="precision", xlim=(0, 1))

    for name, label in ("insiders_caught", "insiders"), ("recall", "malicious sessions"):
        right.step(curves["false_alerts_per_1000"], curves[name], where="post", label=label)
    right.plot(figures.false_alerts_per_1000 or 0, recall, "ko", label="the alerts given")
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
