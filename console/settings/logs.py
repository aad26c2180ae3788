"""The settings that say how logs are read."""

from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, Field, TypeAdapter, field_validator

from conro.console.settings.values import TOPIC_NAME, Domains, Words, plain_keys
from conro.pipeline.topics import ROLES
from conro.sessionizer.dates import zone_named
from conro.sessionizer.sources.log_format import LogFormat
from conro.sessionizer.sources.mappings import Formats, format_tables, shipped_formats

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
        return zone_named(name)

    @field_validator("logs")
    @classmethod
    def _sound_logs(cls, logs: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
        for log in _changed_formats(logs).values():
            try:
                log.check()
            except ValueError as error:
                raise ValueError(f"in logs.{log.name}, {error}") from error
            if log.name in ROLES:
                raise ValueError(f'"{log.name}" is the name of a topic that conro uses itself')
            if logs.get(log.name, {}).get("timezone") and log.timezone:
                logs[log.name]["timezone"] = cls._known_zone(log.timezone)
        return logs

    def formats(self) -> Formats:
        changed = _changed_formats(self.logs)
        return Formats(changed | {name: log for name, log in shipped_formats().items() if name not in changed})


def _changed_formats(logs: dict[str, dict[str, Any]]) -> dict[str, LogFormat]:
    tables = format_tables(logs) if logs else {}
    return _FORMATS.validate_python(
        {name: its for name, its in tables.items() if name in logs or name not in shipped_formats()}
    )
