"""The settings that say how logs are read."""

from contextlib import suppress
from typing import Annotated, Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

from pydantic import AfterValidator, BaseModel, Field, TypeAdapter, field_validator

from conro.console.settings.values import TOPIC_NAME, Domains, Words, plain_keys
from conro.pipeline.topics import ROLES
from conro.sessionizer.sources.mappings import Formats, LogFormat, format_tables

#: A workdir remembers these, so that later commands need not be given them again.
RECORDED = ("timezone", "day_first", "mail_domains", "logon_domains", "service_accounts", "drop_sites", "logs")
_FORMATS = TypeAdapter(dict[str, LogFormat])


class LogSettings(BaseModel):
    timezone: str = "UTC"
    day_first: bool | None = None
    mail_domains: Domains = []
    logon_domains: Domains = []
    service_accounts: Words = []
    directory: str | None = None
    drop_sites: Domains = []
    logs: dict[Annotated[str, Field(pattern=TOPIC_NAME)], Annotated[dict[str, Any], AfterValidator(plain_keys)]] = {}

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

    def formats(self) -> Formats:
        return Formats(_FORMATS.validate_python(format_tables(self.logs)))
