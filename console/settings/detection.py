"""The settings that say what is detected, and how models are fitted."""

from datetime import timedelta
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from conro.console.settings.logs import LogSettings
from conro.console.settings.values import Domains, Duration

if TYPE_CHECKING:
    from conro.sessionizer.profiles.facts import Organisation

#: A workdir remembers these, so that later commands need not be given them again.
RECORDED = ("sanctioned_destinations", "personal_destinations")
TEXT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"


class DetectionSettings(LogSettings):
    alert_budget: float | None = Field(None, gt=0, le=0.5)
    refit_every: Duration = timedelta(days=1)
    refit_timeout: Annotated[Duration, Field(gt=timedelta(0))] = timedelta(hours=1)
    first_fit_sessions: int = Field(300, ge=50)
    first_fit_days: int = Field(14, ge=0)
    sanctioned_destinations: Domains = Field(default_factory=list)
    personal_destinations: Domains = Field(default_factory=list)
    watchlist: str | None = None
    text_model: str = TEXT_MODEL

    def organisation(self) -> "Organisation":
        """Return what detection needs to know of the organisation."""
        from conro.sessionizer.dates import Calendar
        from conro.sessionizer.profiles.destinations import Destinations
        from conro.sessionizer.profiles.facts import Organisation  # It loads numba, which light commands do without.

        destinations = Destinations(tuple(self.sanctioned_destinations), tuple(self.personal_destinations))
        return Organisation(Calendar(self.timezone, self.day_first), tuple(self.mail_domains), destinations)
