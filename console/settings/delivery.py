"""The settings that say where alerts are sent."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from conro.console.settings.kafka import IN_LOWER_CASE
from conro.console.settings.values import plain_keys

_OVER_HTTP = ("webhook", "splunk", "elasticsearch")
#: The settings that only some kinds of destination have.
_KINDS_WITH = {
    **dict.fromkeys(["token_file", "token_variable", "allow_http"], _OVER_HTTP),
    **dict.fromkeys(["ca_file", "cert_file", "key_file"], (*_OVER_HTTP, "syslog")),
    "index": ("splunk", "elasticsearch"),
    "show_names": ("apprise",),
}


class DestinationSettings(BaseModel):
    model_config = ConfigDict(extra="forbid")

    kind: Annotated[Literal["webhook", "splunk", "elasticsearch", "syslog", "apprise"], IN_LOWER_CASE]
    url: str | None = None
    url_file: str | None = None
    url_variable: str | None = None
    token_file: str | None = None
    token_variable: str | None = None
    least_severity: Annotated[Literal["informational", "low", "medium", "high", "critical"], IN_LOWER_CASE] = "low"
    backfill: bool = False
    show_names: bool = False
    index: str | None = None
    allow_http: bool = False
    ca_file: str | None = None
    cert_file: str | None = None
    key_file: str | None = None

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if len([given for given in (self.url, self.url_file, self.url_variable) if given]) != 1:
            raise ValueError("give one of url, url_file and url_variable")
        if self.url and (self.kind == "apprise" or re.match(r"[^/]*//[^/]*@", self.url)):
            raise ValueError("this URL is a secret: put it in a file or a variable, and use url_file or url_variable")
        if self.token_file and self.token_variable:
            raise ValueError("give token_file or token_variable, not both")
        if self.kind == "splunk" and not (self.token_file or self.token_variable):
            raise ValueError("Splunk needs token_file or token_variable")
        for name in sorted(self.model_fields_set & _KINDS_WITH.keys()):
            if self.kind not in _KINDS_WITH[name]:
                raise ValueError(f"{name} is only for the kinds {', '.join(_KINDS_WITH[name])}")
        return self


def _with_plain_keys(table: Any) -> Any:
    return plain_keys(table) if isinstance(table, dict) else table


class DeliverySettings(BaseModel):
    desk_url: str = Field("http://127.0.0.1:8470", pattern=r"^https?://[^\s<>]+$")
    destinations: dict[
        Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,60}$")],  # A name becomes a folder's.
        Annotated[DestinationSettings, BeforeValidator(_with_plain_keys)],
    ] = Field(default_factory=dict)
