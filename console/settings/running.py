"""The settings that say how a run cuts sessions, waits for records and keeps its results."""

from datetime import timedelta
from typing import Annotated, Any

from pydantic import BaseModel, Field, ValidationInfo, field_validator

from conro.console.settings.values import Duration, LongDuration

#: A workdir remembers these, so that later commands need not be given them again.
RECORDED = ("shards", "idle_timeout", "implicit_timeout", "longest_session")


class RunSettings(BaseModel):
    implicit_timeout: Annotated[Duration, Field(ge=timedelta(seconds=1))] = timedelta(hours=4)
    idle_timeout: Annotated[Duration, Field(ge=timedelta(seconds=1))] = timedelta(hours=16)
    longest_session: Annotated[Duration, Field(ge=timedelta(seconds=1), le=timedelta(days=7))] = timedelta(hours=24)
    retention: Annotated[LongDuration, Field(ge=timedelta(days=1))] | None = None
    alert_retention: Annotated[LongDuration, Field(ge=timedelta(days=1))] | None = None
    shards: int = Field(4, ge=1, le=512)
    allowed_lateness: Duration = timedelta(minutes=1)
    late_limit: Duration = timedelta(days=30)
    quiet_after: Duration = timedelta(seconds=30)
    rules: dict[str, Any] | None = None  # They are checked where their lines are known. None leaves the workdir's.

    @field_validator("alert_retention")
    @classmethod
    def _outlasts_the_sessions(cls, kept_for: timedelta | None, checked: ValidationInfo) -> timedelta | None:
        sessions_for = checked.data.get("retention")
        if kept_for and (not sessions_for or kept_for < sessions_for):
            raise ValueError("an alert stays as long as its session, so set a retention that is no longer than this")
        return kept_for
