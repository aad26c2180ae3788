"""Typed settings. A flag beats a CONRO_* variable, which beats the TOML file, which beats what the workdir recorded."""

import re
import tomllib
from contextlib import suppress
from dataclasses import fields
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    field_validator,
)
from pydantic_settings import BaseSettings, EnvSettingsSource, NoDecode, SettingsConfigDict, SettingsError

from conro.pipeline.topics import ROLES, Kafka, Security
from conro.sessionizer.errors import InputError
from conro.sessionizer.formats import Formats, LogFormat, format_tables

#: What a workdir remembers, so that later commands need not be told again; and of those, what it can never change.
FIXED = ("timezone", "shards", "idle_timeout", "implicit_timeout", "longest_session")
RECORDED = (*FIXED, "day_first", "mail_domains", "logon_domains", "service_accounts", "drop_sites", "logs")
TEXT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
_FORMATS = TypeAdapter(dict[str, LogFormat])
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}
_TOPIC = r"^[A-Za-z0-9._-]*$"


def _duration(value: Any) -> Any:
    if isinstance(value, str) and (
        found := re.fullmatch(r"(\d+(?:\.\d+)?) *(?:([smhd])[a-z]*)?", value.strip().lower())
    ):
        if re.search(r"ms|mil|mo", value.lower()):
            raise ValueError("the units are s, m, h and d")
        return timedelta(**{_UNITS[found[2] or "s"]: float(found[1])})
    return value


def _names(value: Any) -> Any:
    return re.findall(r"[^\s,;\[\]\"']+", value) if isinstance(value, str) else value


def _domain(value: str) -> str:
    """As people paste one: @corp.example, *.clinic.example, https://www.union.example/"""
    if not (
        found := re.fullmatch(r"(?:https?://)?(?:@|\*?\.|www\.)?([\w-]+(?:\.[\w-]+)*)[./]?", value.strip().lower())
    ):
        raise ValueError(f'"{value}" is not a domain')
    return found[1]


def _plain_keys(table: dict[str, Any]) -> dict[str, Any]:
    return {name.lower().replace("-", "_"): value for name, value in table.items()}


Duration = Annotated[timedelta, BeforeValidator(_duration), Field(ge=timedelta(0), le=timedelta(days=366))]
Domains = Annotated[list[Annotated[str, AfterValidator(_domain)]], NoDecode, BeforeValidator(_names)]
_UPPER = BeforeValidator(lambda value: value.upper() if isinstance(value, str) else value)


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="CONRO_", extra="forbid")

    timezone: str = "UTC"
    day_first: bool | None = None
    mail_domains: Domains = []
    logon_domains: Domains = []
    service_accounts: Annotated[list[str], NoDecode, BeforeValidator(_names)] = []
    directory: str | None = None
    drop_sites: Domains = []
    logs: dict[Annotated[str, Field(pattern=_TOPIC)], Annotated[dict[str, Any], AfterValidator(_plain_keys)]] = {}
    implicit_timeout: Annotated[Duration, Field(ge=timedelta(seconds=1))] = timedelta(hours=4)
    idle_timeout: Annotated[Duration, Field(ge=timedelta(seconds=1))] = timedelta(hours=16)
    longest_session: Annotated[Duration, Field(ge=timedelta(seconds=1), le=timedelta(days=7))] = timedelta(hours=24)
    retention: Annotated[timedelta, BeforeValidator(_duration), Field(ge=timedelta(days=1))] | None = None
    shards: int = Field(4, ge=1, le=512)
    alert_budget: float | None = Field(None, gt=0, le=0.5)
    refit_every: Duration = timedelta(days=1)
    refit_timeout: Annotated[Duration, Field(gt=timedelta(0))] = timedelta(hours=1)
    first_fit_sessions: int = Field(300, ge=50)
    first_fit_days: int = Field(14, ge=0)
    allowed_lateness: Duration = timedelta(minutes=15)
    quiet_after: Duration = timedelta(seconds=30)
    watchlist: str | None = None
    mask_names: bool = False
    text_model: str = TEXT_MODEL
    brokers: str | None = None
    security_protocol: Annotated[Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"], _UPPER] = "PLAINTEXT"
    sasl_mechanism: Annotated[Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"], _UPPER] | None = None
    sasl_username: str | None = None
    sasl_password_file: str | None = None
    ssl_cafile: str | None = None
    ssl_certfile: str | None = None
    ssl_keyfile: str | None = None
    consumer_group: str | None = None
    topic_prefix: str = Field("conro.", pattern=_TOPIC)
    topics: dict[str, Annotated[str, Field(pattern=_TOPIC, min_length=1)]] = {}

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        with suppress(ZoneInfoNotFoundError, ValueError, OSError):
            return ZoneInfo(name).key
        if found := [zone for zone in available_timezones() if zone.lower() == name.strip().lower()]:
            return found[0]
        raise ValueError(f'no time zone is called "{name}"; write it as in Europe/Berlin')

    @field_validator("logs")
    @classmethod
    def _sound_logs(cls, logs: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
        for log in _FORMATS.validate_python(format_tables(logs)).values():
            if log.name in ROLES:
                raise ValueError(f'"{log.name}" is the name of a topic that conro uses itself')
            if log.timezone and log.name in logs:
                logs[log.name]["timezone"] = cls._known_zone(log.timezone)
        return logs

    @field_validator("topics")
    @classmethod
    def _known_roles(cls, topics: dict[str, str], checked: ValidationInfo) -> dict[str, str]:
        roles = [*format_tables(checked.data.get("logs", {})), *ROLES]
        if unknown := topics.keys() - set(roles):
            raise ValueError(f'"{min(unknown)}" is not one of {", ".join(roles)}')
        return topics

    def formats(self) -> Formats:
        return Formats(_FORMATS.validate_python(format_tables(self.logs)))

    def kafka(self) -> Kafka:
        if not self.brokers:
            raise InputError("name a broker with --brokers HOST:PORT")
        security = Security(**self.model_dump(include={part.name for part in fields(Security)}))
        group = self.consumer_group or self.topic_prefix.rstrip("._-") or "conro"
        return Kafka(self.brokers, self.topic_prefix, self.topics, security, group)

    def to_record(self) -> dict[str, Any]:
        return self.model_dump(mode="json", include=set(RECORDED))


def load_settings(config: Path | None, recorded: dict[str, Any] | None = None, **flags: Any) -> Settings:
    try:
        in_file = tomllib.loads(config.read_text("utf-8-sig")) if config else {}
    except (OSError, ValueError) as error:
        raise InputError(f"{config}: {error}") from error
    in_file = _plain_keys(in_file)
    for name in "directory", "watchlist":
        if config and isinstance(named := in_file.get(name), str) and "://" not in named:
            in_file[name] = str(config.parent / named)
    given = {name: value for name, value in flags.items() if value is not None}
    try:
        return Settings(**{**(recorded or {}), **in_file, **EnvSettingsSource(Settings)(), **given})
    except ValidationError as error:
        fault = error.errors()[0]
        reason = (
            "there is no such setting"
            if fault["type"] in ("extra_forbidden", "unexpected_keyword_argument")
            else fault["msg"]
        )
        raise InputError(
            f"setting {'.'.join(map(str, fault['loc']))}: {reason.removeprefix('Value error, ')}"
        ) from error
    except SettingsError as error:
        raise InputError(str(error)) from error
