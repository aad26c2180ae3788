"""Which Kafka, and which topics."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from conro.sessionizer.errors import InputError

#: Those of the topics that are not logs.
ROLES = ("alerts", "labels", "rejects", "progress")
#: Brokers refuse a larger record unless they are told otherwise.
MOST_RECORD_BYTES = 1_000_000
PASSWORD_VARIABLE = "CONRO_SASL_PASSWORD"


@dataclass(frozen=True)
class Security:
    """Named as Kafka's clients name them. Secrets are named by their files, and read where the client is made."""

    security_protocol: str = "PLAINTEXT"
    sasl_mechanism: str | None = None
    sasl_username: str | None = None
    sasl_password_file: str | None = None
    ssl_cafile: str | None = None
    ssl_certfile: str | None = None
    ssl_keyfile: str | None = None

    def client_options(self) -> dict[str, str | None]:
        options = {name: value for name, value in vars(self).items() if not name.startswith("sasl_")}
        if not self.security_protocol.startswith("SASL"):
            return options
        file = self.sasl_password_file
        password = Path(file).read_text("utf-8").rstrip("\r\n") if file else os.environ.get(PASSWORD_VARIABLE)
        if not (self.sasl_mechanism and self.sasl_username and password):
            raise InputError(f"SASL needs sasl_mechanism, sasl_username, and sasl_password_file or {PASSWORD_VARIABLE}")
        login = {"sasl_plain_username": self.sasl_username, "sasl_plain_password": password}
        return options | login | {"sasl_mechanism": self.sasl_mechanism}


@dataclass(frozen=True)
class Kafka:
    brokers: str
    prefix: str = "conro."
    renamed: dict[str, str] = field(default_factory=dict, hash=False)  # role -> topic
    security: Security = field(default_factory=Security)
    group: str = "conro"  # where offsets are shown to Kafka's own tools; they are never read back

    def topic(self, role: str) -> str:
        return self.renamed.get(role, self.prefix + role)
