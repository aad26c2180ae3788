"""The settings that say which Kafka and which topics to use."""

from dataclasses import fields
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator

from conro.console.settings.logs import LogSettings
from conro.console.settings.values import IN_UPPER_CASE, TOPIC_NAME
from conro.pipeline.topics import ROLES, Kafka, Security
from conro.sessionizer.errors import InputError
from conro.sessionizer.sources.mappings import format_tables

Mechanism = Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER", "AWS_MSK_IAM"]
IN_LOWER_CASE = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)


class KafkaSettings(LogSettings):
    brokers: str | None = None
    security_protocol: Annotated[Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"], IN_UPPER_CASE] = "PLAINTEXT"
    sasl_mechanism: Annotated[Mechanism, IN_UPPER_CASE] | None = None
    sasl_username: str | None = None
    sasl_password_file: str | None = None
    sasl_password_secret: str | None = Field(None, pattern=r"^projects/[^/]+/secrets/[^/]+(/versions/[^/]+)?$")
    sasl_oauth_token_url: str | None = Field(None, pattern=r"^https://")
    sasl_oauth_scope: str | None = None
    sasl_oauth_extensions: dict[str, str] = Field(default_factory=dict)
    aws_region: str | None = None
    ssl_cafile: str | None = None
    ssl_certfile: str | None = None
    ssl_keyfile: str | None = None
    compression: Annotated[Literal["none", "gzip", "snappy", "lz4", "zstd"], IN_LOWER_CASE] = "lz4"
    readers: int = Field(1, ge=1, le=64)
    consumer_group: str | None = None
    topic_prefix: str = Field("conro.", pattern=TOPIC_NAME)
    topics: dict[str, Annotated[str, Field(pattern=TOPIC_NAME, min_length=1)]] = Field(default_factory=dict)

    @field_validator("topics")
    @classmethod
    def _known_roles(cls, topics: dict[str, str], checked: ValidationInfo) -> dict[str, str]:
        roles = [*format_tables(checked.data.get("logs", {})), *ROLES]
        if unknown := topics.keys() - set(roles):
            raise ValueError(f'"{min(unknown)}" is not one of {", ".join(roles)}')
        return topics

    def kafka(self) -> Kafka:
        if not self.brokers:
            raise InputError("name a broker with --brokers HOST:PORT")
        security = Security(**self.model_dump(include={part.name for part in fields(Security)}))
        group = self.consumer_group or self.topic_prefix.rstrip("._-") or "conro"
        return Kafka(self.brokers, self.topic_prefix, self.topics, security, group, self.compression, self.readers)
