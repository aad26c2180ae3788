"""What every step of a run needs to know. It travels to the workers in the job graph, so it holds no secret."""

from dataclasses import dataclass, field, replace
from datetime import timedelta

from conro.pipeline.topics import Kafka
from conro.sessionizer.identity.names import Names
from conro.sessionizer.profiles.facts import Organisation
from conro.sessionizer.sessions.cutting import SessionRules
from conro.store.state.directory import known_leavers, known_people
from conro.store.workdir import Workdir


@dataclass(frozen=True)
class Patience:
    """How long a stream waits for records."""

    allowed_lateness: timedelta = timedelta(minutes=1)  # how far the watermark trails the logs
    quiet_after: timedelta = timedelta(seconds=30)  # in real time: history is taken to be complete once nothing grows
    late_limit: timedelta = timedelta(days=30)  # A record that is later than this is kept for a backfill.


@dataclass(frozen=True)
class Learning:
    """When and how a stream refits its model."""

    every: timedelta = timedelta(days=1)  # in log time; zero for only on demand
    lockstep: bool = False  # reading waits for each refit, so that a replay always gives the same models
    timeout: timedelta = timedelta(hours=1)
    budget: float | None = None  # by default, the current model's
    first_fit_sessions: int = 300
    first_fit_days: int = 14


@dataclass(frozen=True)
class Job:
    workdir: Workdir
    model: str = ""  # if not, each session is scored by the registry's model for its time
    shards: int = 4
    rules: SessionRules = field(default_factory=SessionRules)
    organisation: Organisation = field(default_factory=Organisation)
    retention: timedelta | None = None
    alert_retention: timedelta | None = None
    kafka: Kafka | None = None  # where alerts and rejects are published
    names: Names = field(default_factory=Names)  # without the directory, which the workdir has
    origin: str = "stream"  # or "backfill", whose alerts notify nobody
    on_cluster: bool = False

    @property
    def organisation_key(self) -> int:
        """The key of the organisation's state, which follows the shards' keys."""
        return self.shards

    def organisation_now(self) -> Organisation:
        """Return the organisation with its people and leavers. The workdir has those, and the job graph must not."""
        return replace(self.organisation, people=known_people(self.workdir), leavers=known_leavers(self.workdir))
