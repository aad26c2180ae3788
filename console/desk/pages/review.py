"""The weekly sample of sessions that did not alert, so that the verdicts do not only echo the model."""

from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.compute as pc
from starlette.responses import Response

from conro.console.desk.view import View
from conro.encoder.review import REVIEW_COLUMNS, sessions_to_review
from conro.sessionizer.events import DAY, TIME
from conro.sessionizer.identity.names import are_host_users

WEEK = 7 * DAY
_FIRST_MONDAY = 4 * DAY  # of 1970


def review(view: View) -> Response:
    """Show one week a page. The newest week is left out until it is over, since its sample would still change."""
    span = view.desk.index.span
    if not span:
        return view.html("review.html", monday=None)
    monday = (span[1] - _FIRST_MONDAY) // WEEK * WEEK + _FIRST_MONDAY - (view.page + 1) * WEEK
    if monday + WEEK <= span[0]:
        return view.html("review.html", monday=None)
    sessions = view.desk.index.between(monday, monday + WEEK).select(REVIEW_COLUMNS)
    sessions = sessions.filter((pc.field("closed") >= monday) & (pc.field("closed") < monday + WEEK))
    sessions = sessions.filter(pa.array(~are_host_users(sessions["user"])))
    sessions = sessions.set_column(REVIEW_COLUMNS.index("closed"), "closed", sessions["closed"].cast(TIME))
    return view.html(
        "review.html",
        monday=monday,
        first_day=datetime.fromtimestamp(monday / 1000, UTC),
        chosen=sessions_to_review(sessions).drop_columns("closed").to_pylist(),
        verdicts=view.desk.verdicts(),
        has_more=monday > span[0],
    )
