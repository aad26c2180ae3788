"""Which Kafka cluster to use, how to sign in to it, and what its topics are called."""

from dataclasses import dataclass, field

#: A topic's role is the name of a log, or one of these.
ROLES = ("alerts", "labels", "rejects", "progress")
#: Brokers refuse a larger record unless they are told otherwise.
MOST_RECORD_BYTES = 1_000_000
PASSWORD_VARIABLE = "CONRO_SASL_PASSWORD"


@dataclass(frozen=True)
class Security:
    """How to connect and sign in. This travels in a job graph, so it says where a secret is and never holds one."""

    security_protocol: str = "PLAINTEXT"
    sasl_mechanism: str | None = None
    sasl_username: str | None = None
    sasl_password_file: str | None = None
    sasl_password_secret: str | None = None  # A name in Google's Secret Manager.
    sasl_oauth_token_url: str | None = None
    sasl_oauth_scope: str | None = None
    sasl_oauth_extensions: dict[str, str] = field(default_factory=dict, hash=False)
    aws_region: str | None = None
    ssl_cafile: str | None = None
    ssl_certfile: str | None = None
    ssl_keyfile: str | None = None


@dataclass(frozen=True)
class Kafka:
    brokers: str
    prefix: str = "conro."
    renamed: dict[str, str] = field(default_factory=dict, hash=False)  # From a role to its topic.
    security: Security = field(default_factory=Security)
    group: str = "conro"  # Offsets are shown to Kafka's own tools under this group, and never read back.
    compression: str = "lz4"  # Of the records that conro writes.
    readers: int = 1  # On a cluster, so many share the partitions.

    def topic(self, role: str) -> str:
        return self.renamed.get(role, self.prefix + role)
