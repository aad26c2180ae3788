"""Chooses sessions that did not alert for an analyst to look at, so that verdicts do not only echo the model."""

import polars as pl
import pyarrow as pa

REVIEW_COLUMNS = ["session_id", "user", "pc", "start", "end", "closed", "score", "alert"]
NEAR_MISSES = 3
RANDOM_SESSIONS = 2


def sessions_to_review(sessions: pa.Table) -> pa.Table:
    """Return a few near misses and random sessions of each week, the latest week first, with `why` each was chosen.

    A week begins on Monday, in UTC. Each of its sessions is of another person, and none is of somebody who has an
    alert that week. The choice is the same whenever it is made from the same sessions.
    """
    table = pl.DataFrame(sessions.select(REVIEW_COLUMNS))
    quiet = table.with_columns(week=pl.col("closed").dt.truncate("1w")).filter(
        ~pl.col("alert").any().over("week", "user")
    )

    def first_of_each_week(ordered: pl.DataFrame, count: int, why: str) -> pl.DataFrame:
        one_each = ordered.unique(["week", "user"], keep="first", maintain_order=True)
        return one_each.filter(pl.int_range(pl.len()).over("week") < count).with_columns(why=pl.lit(why))

    near = first_of_each_week(quiet.sort("score", "session_id", descending=True), NEAR_MISSES, "near miss")
    others = quiet.join(near, on=["week", "user"], how="anti")
    drawn = first_of_each_week(others.sort("session_id"), RANDOM_SESSIONS, "random")  # An id is a hash.
    chosen = pl.concat([near, drawn]).sort("week", descending=True, maintain_order=True).drop("week")
    return chosen.to_arrow().cast(sessions.select(REVIEW_COLUMNS).schema.append(pa.field("why", pa.string())))
