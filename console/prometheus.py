"""The workdir's health as a Prometheus endpoint, on loopback."""

from collections.abc import Iterator
from contextlib import contextmanager

from prometheus_client import CollectorRegistry, start_http_server
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from conro.sessionizer.errors import ConroError
from conro.store.health import health_of
from conro.store.workdir import Workdir


class Health(Collector):
    """Counts alone: nothing here names a person."""

    def __init__(self, workdir: Workdir) -> None:
        self._workdir = workdir

    def collect(self) -> Iterator[GaugeMetricFamily]:
        health = health_of(self._workdir)
        stream, scores, account = health["stream"], health["scores"], health["stream"].get("account") or {}
        values = {
            "running": ("Whether a stream has been heard from in the last minute.", stream["running"]),
            "lag_records": ("Records that wait to be read.", stream.get("lag")),
            "watermark_seconds": ("The log time up to which sessions are cut.", stream.get("watermark", 0) / 1000),
            "open_sessions": ("Sessions that have not closed.", account.get("open_sessions")),
            "records_read": ("Records read by this run.", account.get("read")),
            "records_rejected": ("Records rejected by this run.", account.get("rejected")),
            "alert_rate": ("Alerts per session, over seven days of log time.", scores.get("alert_rate")),
            "model_age_seconds": ("Time since the current model was promoted.", health["model"].get("age_seconds")),
            "silent_feeds": ("Logs that have gone silent.", len(stream.get("silent", []))),
            "warnings": ("Warnings in `conro status`, drift among them.", len(health["warnings"])),
        }
        for name, (about, value) in values.items():
            if value is not None:
                yield GaugeMetricFamily(f"conro_{name}", about, value)
        waiting = GaugeMetricFamily("conro_delivery_waiting", "Alerts that wait to be sent.", labels=["destination"])
        failing = GaugeMetricFamily("conro_delivery_failing", "Whether the last try failed.", labels=["destination"])
        for destination in health["destinations"]:
            waiting.add_metric([destination["name"]], destination["waiting"])
            failing.add_metric([destination["name"]], bool(destination["error"]))
        yield from (waiting, failing)


@contextmanager
def serving_metrics(workdir: Workdir, port: int | None) -> Iterator[None]:
    if port is None:
        yield
        return
    (registry := CollectorRegistry()).register(Health(workdir))
    try:
        server, _ = start_http_server(port, "127.0.0.1", registry)
    except OSError as error:
        raise ConroError(f"cannot serve metrics on 127.0.0.1:{port}: {error.strerror}") from error
    try:
        yield
    finally:
        server.shutdown()
        server.server_close()
