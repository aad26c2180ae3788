"""`conro models` lists the models, says what verdicts changed, and chooses or refits the current one."""

import json
from pathlib import Path
from typing import Any

from conro.console.terminal import say, say_table, showing_progress, when
from conro.console.workdirs import existing_workdir
from conro.encoder.bundle import MANIFEST, Bundle
from conro.sessionizer.errors import InputError
from conro.store.files.locations import listing, put
from conro.store.files.notes import read_note
from conro.store.models.bundles import GATE, add_model, choose_model, model_folder
from conro.store.models.refits import REFIT_REQUEST
from conro.store.models.registry import Registry
from conro.store.triage.audit import Act, audit, now
from conro.store.workdir import Workdir


def run(location: str, action: str, name: str | None, as_json: bool, config: Path | None, by: str) -> None:
    workdir = existing_workdir(location)
    if bool(name) != (action == "promote") and action != "pin":
        raise InputError("`conro models promote` needs a model" if action == "promote" else f"{action} takes no model")
    if action == "list" and as_json:
        say(json.dumps(described_models(workdir)))
    elif action == "list":
        models = described_models(workdir)
        say_table(model_table(models), last_is_text=True)
        _say_changes(models)
    elif action == "refit":
        _refit(workdir, config)
    else:
        _change(workdir, action, name, by)


def _say_changes(models: list[dict[str, Any]]) -> None:
    for model in models:
        if model["state"].startswith("current") and model["changes"]:
            say("", f"What the verdicts changed in {model['name']}:", *(f"  {line}" for line in model["changes"]))


def _change(workdir: Workdir, action: str, name: str | None, by: str) -> None:
    with Registry.changing(workdir) as registry:
        if action == "rollback":
            name = _previous(registry)
        if action != "unpin":
            bundle = choose_model(workdir, name)  # This refuses a damaged model.
            add_model(workdir, bundle)
            registry.promote(bundle.name, action)
        registry.pinned = action == "pin" or (registry.pinned and action != "unpin")
        audit(workdir, Act(now(), by, f"model: {action}", detail=registry.current or ""))
    say(f"the current model is {registry.current}" + (", pinned: no refit will replace it" if registry.pinned else ""))


def _previous(registry: Registry) -> str:
    """Return the model to go back to. Each rollback goes one model further."""
    stack: list[str] = []
    for promotion in registry.promotions:
        stack = stack[:-1] if promotion.why == "rollback" else [*stack, promotion.model]
    if len(stack) < 2:
        raise InputError("there is no earlier model to go back to")
    return stack[-2]


def _refit(workdir: Workdir, config: Path | None) -> None:
    from conro.console.preparation import Setup
    from conro.pipeline.learning.refit import refit
    from conro.store.health import health_of

    health = health_of(workdir)
    if health["stream"]["running"] and health["stream"]["learning"]:
        put(workdir / REFIT_REQUEST, b"")
        say("the running stream will refit now; `conro status` shows how it goes")
        return
    setup = Setup.of(str(workdir.root), config)
    with showing_progress() as progress:
        say(refit(setup.job(), setup.learning(), (health["scores"]["newest"] or 0) + 1, progress))


def described_models(workdir: Workdir, last: int = 0) -> list[dict[str, Any]]:
    """Describe all the models, or the `last` so many, the earliest first."""
    registry = Registry.read(workdir)
    manifests = sorted(listing(workdir / "models", f"*/{MANIFEST}"), key=lambda path: path.stat().st_mtime)
    return [_describe(workdir, registry, path.parent.name) for path in manifests[-last:]]


def model_table(models: list[dict[str, Any]]) -> list[list[str]]:
    rows = [["model", "data until", "normal", "malicious", "threshold", "reference AP", "false alerts", "state"]]
    for model in models:
        data, figures = model.get("training", {}), model.get("gate", {}).get("figures", {})
        rows.append(
            [
                model["name"],
                when(data["until"]) if data else "-",
                *(f"{data[name]:,}" if data else "-" for name in ("normal", "malicious")),
                f"{model['threshold']:.2f}" if data else "-",
                f"{figures['average_precision']:.2f}" if "average_precision" in figures else "-",
                f"{figures['false_alerts']} in {figures['ordinary']:,}" if figures else "-",
                model["state"],
            ]
        )
    return rows


def _describe(workdir: Workdir, registry: Registry, name: str) -> dict[str, Any]:
    try:
        about = Bundle.read(model_folder(workdir, name)).about
    except InputError as error:
        return {"name": name, "state": f"damaged: {error}"}
    gate = read_note(model_folder(workdir, name) / GATE)
    if name == registry.current:
        state = "current, pinned" if registry.pinned else "current"
    elif any(promotion.model == name for promotion in registry.promotions):
        state = "earlier"
    else:
        state = f"refused: {gate['refusal']}" if gate.get("refusal") else "never promoted"
    facts = {"preset": about["recipe"]["preset"], "training": about["training"], "threshold": about["threshold"]}
    return {"name": name, "state": state, **facts, "changes": about.get("changes", []), "gate": gate}
