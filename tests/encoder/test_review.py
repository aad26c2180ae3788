import pyarrow as pa

from conro.encoder.review import sessions_to_review
from conro.sessionizer.events import DAY, TIME

MONDAY = 20_094 * DAY


def test_each_week_offers_near_misses_and_random_sessions_of_people_without_an_alert():
    rows = [(f"user{user}", day, user + day / 100) for user in range(10) for day in range(14)]
    times = pa.array([MONDAY + day * DAY for _, day, _ in rows], TIME)
    sessions = pa.table(
        {
            "session_id": [f"{number * 37 % 140:03}" for number in range(len(rows))],
            "user": [user for user, _, _ in rows],
            "pc": ["PC"] * len(rows),
            **dict.fromkeys(("start", "end", "closed"), times),
            "score": [score for _, _, score in rows],
            "alert": [(user, day) == ("user9", 2) for user, day, _ in rows],
        }
    )
    chosen = sessions_to_review(sessions)
    assert chosen["why"].to_pylist() == (["near miss"] * 3 + ["random"] * 2) * 2
    assert chosen["score"].to_pylist()[:3] == [9.13, 8.13, 7.13]
    assert chosen["user"].to_pylist()[5:8] == ["user8", "user7", "user6"]
    assert len(set(chosen["user"].to_pylist()[5:]) - {"user9"}) == 5
    assert sessions_to_review(sessions[::-1]).equals(chosen)
    assert not len(sessions_to_review(sessions[:0]))
