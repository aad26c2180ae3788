"""Typed settings. A flag beats a CONRO_* variable, which beats the TOML file, which beats what the workdir recorded."""

import tomllib
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict, SettingsError

from conro.console.settings import detection, logs, running
from conro.console.settings.delivery import DeliverySettings
from conro.console.settings.desk import DeskSettings
from conro.console.settings.detection import DetectionSettings
from conro.console.settings.kafka import KafkaSettings
from conro.console.settings.running import RunSettings
from conro.console.settings.values import plain_keys
from conro.sessionizer.errors import InputError

#: These cannot change once a workdir holds sessions.
FIXED = ("timezone", "idle_timeout", "implicit_timeout", "longest_session")
RECORDED = (*logs.RECORDED, *running.RECORDED, *detection.RECORDED)


class Settings(BaseSettings, KafkaSettings, DetectionSettings, RunSettings, DeskSettings, DeliverySettings):
    model_config = SettingsConfigDict(env_prefix="CONRO_", extra="forbid")

    def to_record(self) -> dict[str, Any]:
        """Return the settings that a workdir remembers."""
        return self.model_dump(mode="json", include=set(RECORDED))


def load_settings(config: Path | None, recorded: dict[str, Any] | None = None, **flags: Any) -> Settings:
    """Merge the settings from all their sources. A flag whose value is None was not given."""
    try:
        in_file = tomllib.loads(config.read_text("utf-8-sig")) if config else {}
    except (OSError, ValueError) as error:
        raise InputError(f"{config}: {error}") from error
    in_file = plain_keys(in_file)
    for name in "directory", "watchlist":
        if config and isinstance(named := in_file.get(name), str) and "://" not in named:
            in_file[name] = str(config.parent / named)
    given = {name: value for name, value in flags.items() if value is not None}
    try:
        return Settings(**{**(recorded or {}), **in_file, **EnvSettingsSource(Settings)(), **given})
    except ValidationError as error:
        fault = error.errors()[0]
        is_unknown = fault["type"] in ("extra_forbidden", "unexpected_keyword_argument")
        reason = "there is no such setting" if is_unknown else fault["msg"].removeprefix("Value error, ")
        # The original error is dropped because it quotes the value, which may be a misplaced secret.
        raise InputError(f"setting {'.'.join(map(str, fault['loc']))}: {reason}") from None
    except SettingsError as error:
        raise InputError(str(error)) from error
