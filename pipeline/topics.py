"""Which Kafka, and which topics."""

from dataclasses import dataclass, field

from conro.sessionizer.logs import LOGS

ROLES = (*LOGS, "alerts", "labels", "rejects", "progress")


@dataclass(frozen=True)
class Kafka:
    brokers: str
    prefix: str = "conro."
    renamed: dict[str, str] = field(default_factory=dict, hash=False)  # role -> topic

    def topic(self, role: str) -> str:
        return self.renamed.get(role, self.prefix + role)
