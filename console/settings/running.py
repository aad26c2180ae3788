"""The settings that say how a run cuts sessions, waits for records and keeps its results."""

from datetime import timedelta
from typing import Annotated

from pydantic import BaseModel, Field

from conro.console.settings.values import Duration, LongDuration

#: A workdir remembers these, so that later commands need not be given them again.
RECORDED = ("shards", "idle_timeout", "implicit_timeout", "longest_session")


class RunSettings(BaseModel):
    implicit_timeout: Annotated[Duration, Field(ge=timedelta(seconds=1))] = timedelta(hours=4)
    idle_timeout: Annotated[Duration, Field(ge=timedelta(seconds=1))] = timedelta(hours=16)
    longest_session: Annotated[Duration, Field(ge=timedelta(seconds=1), le=timedelta(days=7))] = timedelta(hours=24)
    retention: Annotated[LongDuration, Field(ge=timedelta(days=1))] | None = None
    shards: int = Field(4, ge=1, le=512)
    allowed_lateness: Duration = timedelta(minutes=15)
    late_limit: Duration = timedelta(days=30)
    quiet_after: Duration = timedelta(seconds=30)
