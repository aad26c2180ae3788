"""The settings of the triage page, and of signing in to it."""

from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from conro.console.settings.values import Words, plain_keys


def _listed(value: Any) -> Any:
    """A group's name may hold spaces and commas, so one text is one name."""
    return [value] if isinstance(value, str) else value


Groups = Annotated[list[str], BeforeValidator(_listed)]


class SignInSettings(BaseModel):
    """An OpenID Connect provider, and the groups that hold each role."""

    model_config = ConfigDict(extra="forbid")

    issuer: str = Field(pattern=r"^https?://[^\s<>]+$")
    client_id: str = Field(min_length=1)
    client_secret_file: str | None = None
    client_secret_variable: str | None = None
    scopes: Words = ["email", "profile"]
    name_claim: str = "email"
    groups_claim: str = "groups"
    analysts: Groups = []
    investigators: Groups = []
    administrators: Groups = []

    @model_validator(mode="before")
    @classmethod
    def _with_plain_keys(cls, table: Any) -> Any:
        return plain_keys(table) if isinstance(table, dict) else table

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.client_secret_file and self.client_secret_variable:
            raise ValueError("give client_secret_file or client_secret_variable, not both")
        if not (self.analysts or self.investigators or self.administrators):
            raise ValueError("nobody could sign in; name the groups of analysts, investigators or administrators")
        return self


class DeskSettings(BaseModel):
    mask_names: bool = False
    desk_host: str = "127.0.0.1"
    desk_tls_cert: str | None = None
    desk_tls_key: str | None = None
    desk_behind_proxy: bool = False
    sign_in: SignInSettings | None = None
