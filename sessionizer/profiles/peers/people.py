"""What the organisation's state keeps of each person: their name, where they last were, and where they write."""

from collections.abc import Mapping

import numpy as np
from numba import njit

from conro.sessionizer.profiles.peers.keyed_rows import MEMORY_DAYS, KeyedRows
from conro.sessionizer.profiles.peers.usage import MINUTES_A_DAY

_NAME_BYTES = 200
#: A person's home can lead by at most this many writes, so it follows them within days when they change teams.
MOST_VOTES = 30
#: A person who is away does not sign in every day, so their last country is remembered for this long.
WHEREABOUTS_DAYS = 3


class People(KeyedRows):
    def __init__(self, entries: Mapping[str, bytes]) -> None:
        places = [("country", "<u2", 2), ("address", "<i8", 2), ("minute", "<i4", 2)]  # the latest, and the one before
        home = [("home", "<i8"), ("votes", "<i4"), ("voted", "<i4")]
        super().__init__("people", [("name", f"S{_NAME_BYTES}"), *places, *home], entries)

    def enter(self, keys: np.ndarray, days: np.ndarray, names: Mapping[int, str]) -> np.ndarray:
        """Return each person's row. `names` gives the name for each of the keys."""
        places = self.places(keys, days)
        distinct = np.flatnonzero(np.bincount(places))
        for place in distinct[self.rows["name"][distinct] == b""]:
            self.rows["name"][place] = names[self.rows["key"][place]].encode()[:_NAME_BYTES]
        return places

    def name_of(self, key: int) -> str:
        place = self.find(key)
        return "" if place is None else self.rows["name"][place].decode(errors="ignore")

    def travel(
        self, places: np.ndarray, countries: np.ndarray, addresses: np.ndarray, minutes: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the last other country from which each event's user acted lately, and the minutes since.

        A country is its two letters as one number, and 0 where the event names none. Such an event still counts if it
        comes from the address that the person last had in a country.
        """
        self.changed[places[(countries != 0) | (addresses != 0)]] = True
        return _travel(
            self.rows["country"], self.rows["address"], self.rows["minute"], places, countries, addresses, minutes
        )

    def homes(self, places: np.ndarray, written: np.ndarray, days: np.ndarray) -> np.ndarray:
        """Return the key of the resource in which each event's user mostly writes, or 0 if there is none."""
        self.changed[places[written != 0]] = True
        return _vote(self.rows["home"], self.rows["votes"], self.rows["voted"], places, written, days)


@njit(cache=True, nogil=True)
def _travel(
    seen_in: np.ndarray,
    seen_from: np.ndarray,
    seen_at: np.ndarray,
    places: np.ndarray,
    countries: np.ndarray,
    addresses: np.ndarray,
    minutes: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    previous = np.zeros(len(places), np.uint16)
    elapsed = np.zeros(len(places), np.uint16)
    for event, row in enumerate(places):
        country = countries[event]
        for place in range(2):
            if not country and addresses[event] and addresses[event] == seen_from[row, place]:
                country = seen_in[row, place]
        other = 1 if country == seen_in[row, 0] else 0
        since = abs(minutes[event] - seen_at[row, other])  # A late event may lie before the other one.
        if seen_in[row, other] and since < WHEREABOUTS_DAYS * MINUTES_A_DAY:
            previous[event] = seen_in[row, other]
            elapsed[event] = since
        if country and minutes[event] >= seen_at[row, 0]:
            if country != seen_in[row, 0]:
                seen_in[row, 1] = seen_in[row, 0]
                seen_from[row, 1] = seen_from[row, 0]
                seen_at[row, 1] = seen_at[row, 0]
            seen_in[row, 0] = country
            seen_from[row, 0] = addresses[event]
            seen_at[row, 0] = minutes[event]
    return previous, elapsed


@njit(cache=True, nogil=True)
def _vote(
    home: np.ndarray, votes: np.ndarray, voted: np.ndarray, places: np.ndarray, written: np.ndarray, days: np.ndarray
) -> np.ndarray:
    """This is Boyer and Moore's majority vote, with a limit on the lead."""
    homes = np.zeros(len(places), np.int64)
    for event, row in enumerate(places):
        is_current = days[event] - voted[row] < MEMORY_DAYS
        if written[event]:
            if not is_current or votes[row] == 0:
                home[row] = written[event]
                votes[row] = 0
            votes[row] = min(votes[row] + (1 if written[event] == home[row] else -1), MOST_VOTES)
            voted[row] = max(voted[row], days[event])
        if is_current or written[event]:
            homes[event] = home[row]
    return homes
