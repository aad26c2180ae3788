"""The organisation as state: it stamps each event with what the user's colleagues had done by then.

Events are taken one by one in time order, with ties in an order that their fields fix. A stamp therefore does not
depend on how the events were cut into batches, and a stream agrees with a backfill.
"""

from collections.abc import Callable, Mapping

import numpy as np
import pyarrow as pa

from conro.sessionizer.actions import Action, ActionClass
from conro.sessionizer.columnar.columns import blank_column, blank_texts
from conro.sessionizer.columnar.compact import take_rows
from conro.sessionizer.columnar.numbering import numbered
from conro.sessionizer.events import DAY, MINUTE, columns_of, with_fields
from conro.sessionizer.identity.names import are_host_users
from conro.sessionizer.profiles.directory_facts import SMALLEST_TEAM, teams_of
from conro.sessionizer.profiles.facts import Facts, Organisation
from conro.sessionizer.profiles.peers.busy_days import BusyDays
from conro.sessionizer.profiles.peers.keyed_rows import MEMORY_DAYS
from conro.sessionizer.profiles.peers.ordering import distinct_in_order
from conro.sessionizer.profiles.peers.people import People
from conro.sessionizer.profiles.peers.usage import MINUTES_A_DAY, Usage
from conro.sessionizer.profiles.signals import FLOWS
from conro.sessionizer.profiles.subjects import key_of
from conro.sessionizer.stamps import STAMPS

#: Stamps depend on this many milliseconds of history.
MEMORY = MEMORY_DAYS * DAY
#: A subject that this many people use is common in an organisation of any size.
ORGANISATION_SAMPLE = 16
TEAM_SAMPLE = 48
#: People whom neither the directory nor their writing puts in a team are compared with each other.
_EVERYONE_ELSE = key_of("everyone else")
_ANY_DATA = key_of("any data")
_FLOW_KEYS = np.array([key_of(f"signal {flow.name}") for flow in FLOWS] + [0])
_FOR_TEAMS = ("person", "day", "subject", "on_shared_data", "flow", "amount")

Columns = dict[str, np.ndarray]


class OrganisationHistory:
    def __init__(self, entries: Mapping[str, bytes], organisation: Organisation) -> None:
        self._organisation = organisation
        self._teams = teams_of(organisation)
        self._people = People(entries)
        self._subjects = Usage("subjects", ORGANISATION_SAMPLE, entries)
        self._owning_teams = Usage("owners", ORGANISATION_SAMPLE, entries)
        self._places = Usage("places", ORGANISATION_SAMPLE, entries)
        self._in_teams = Usage("teams", TEAM_SAMPLE, entries)
        self._busy_days = BusyDays(entries)
        self._tables = (self._people, self._subjects, self._owning_teams, self._places, self._in_teams, self._busy_days)
        self._expired_on = 0

    def stamp(self, events: pa.Table) -> pa.Table:
        """Return the events, in their order, with their STAMPS filled in. The state learns from them.

        What a host does by itself is nobody's habit, so its events teach nothing and get blank stamps.
        """
        by_people = np.flatnonzero(~are_host_users(events["user"]))
        if not len(by_people):
            return events
        columns, names = self._columns(Facts(events, self._organisation))
        distinct, place = distinct_in_order(events, columns, by_people)
        seen = {name: column.take(distinct) for name, column in columns.items()}
        seen["day"] = seen["time"] // DAY
        seen["minute"] = seen["time"] // MINUTE
        self._expire(int(seen["day"][0]))
        seen["row"] = self._people.enter(seen["person"], seen["day"], names)
        stamps = self._subject_stamps(seen) | self._team_stamps(seen) | self._place_stamps(seen)
        # One more row, which is blank, is for the events of hosts.
        filled = [_with_blank_row(stamps[field.name], field.type) for field in STAMPS]
        return with_fields(events, **columns_of(take_rows(pa.table(filled, STAMPS.names), place)))

    def take_changes(self) -> dict[str, bytes]:
        """Return the entries that changed since the last call. An empty value deletes its entry."""
        return {name: page for table in self._tables for name, page in table.take_changes().items()}

    def forget(self, user: str) -> None:
        """Remove the person's name and whereabouts. Their key stays in the samples of users until it expires."""
        if (place := self._people.find(key_of(f"user {user}"))) is not None:
            self._people.remove(np.array([place]))

    def _expire(self, today: int) -> None:
        if today != self._expired_on:
            self._expired_on = today
            for table in self._tables:
                table.expire(today)

    def _columns(self, facts: Facts) -> tuple[Columns, dict[int, str]]:
        """Return all that the stamps depend on, as numbers, and the name behind each person's key."""
        user, distinct = numbered(facts.events["user"])
        names = {key_of(f"user {name}"): name for name in distinct.to_pylist()}
        teams = np.array([self._teams.get(name, (0, 0)) for name in names.values()], np.int64)
        department, since = teams[:, 0], teams[:, 1]
        flow = np.full(len(facts), -1, np.int8)
        amount = np.zeros(len(facts), np.int64)
        for number, signal in enumerate(FLOWS):
            rows = np.flatnonzero(signal.select(facts))
            flow[rows] = number
            amount[rows] = signal.amounts(facts, rows)
        country, letters = numbered(facts.events["country"])
        countries = np.array([code.encode() for code in letters.to_pylist()], "S2").view(np.uint16).take(country)
        subject = facts.subjects.each("key", np.int64)
        # A failed attempt does not show where a person is: anybody can make one in their name.
        columns = {
            "time": facts.time,
            "person": np.array(list(names), np.int64).take(user),
            "action": facts.action,
            "subject": subject,
            "succeeded": facts.succeeded,
            "on_shared_data": facts.on_shared_data,
            "address": np.where(facts.succeeded, facts.keys("address"), 0),
            "written": np.where(facts.in_class(ActionClass.WRITE) & facts.on_shared_data, subject, 0),
            "host": np.where(facts.succeeded, facts.keys("pc"), 0),
            "country": np.where(facts.succeeded, countries, 0),
            "department": np.where(facts.time >= since.take(user), department.take(user), 0),
            "flow": flow,
            "amount": amount,
        }
        return columns, names

    def _subject_stamps(self, seen: Columns) -> Columns:
        others = self._subjects.record(seen["subject"], seen["person"], seen["day"] * MINUTES_A_DAY)
        return {"colleagues": others.people, "colleagues_lately": others.people_lately}

    def _team_stamps(self, seen: Columns) -> Columns:
        homes = self._people.homes(seen["row"], seen["written"], seen["day"])
        own_team = np.where(seen["department"] != 0, seen["department"], np.where(homes != 0, homes, _EVERYONE_ELSE))
        # Visits are most of all events, and no signal sets them against a team.
        rows = np.flatnonzero(seen["action"] != Action.VISIT.value)
        compared = {name: seen[name].take(rows) for name in _FOR_TEAMS}
        stamps = {"team": own_team}
        for name, values in self._against_team(compared, own_team.take(rows)).items():
            stamps[name] = np.zeros(len(own_team), STAMPS.field(name).type.to_pandas_dtype())
            stamps[name][rows] = values
        return stamps

    def _against_team(self, seen: Columns, team: np.ndarray) -> Columns:
        midnight = seen["day"] * MINUTES_A_DAY
        at_work = self._in_teams.record(team, seen["person"], midnight)
        pairs = np.where(seen["subject"] != 0, _pair(team, seen["subject"]), 0)
        users = self._in_teams.record(pairs, seen["person"], midnight)
        # One teammate alone does not make a thing the team's: they may be an accomplice.
        adopted = np.maximum(users.people_lately - 1, 0) / np.maximum(at_work.people_lately, 1)
        rate = np.minimum(np.maximum(users.days / np.maximum(at_work.days, 1), adopted), 1)
        by_team = self._owning_teams.record(np.where(seen["on_shared_data"], seen["subject"], 0), team, midnight)
        teams_at_work = self._owning_teams.record(np.where(seen["on_shared_data"], _ANY_DATA, 0), team, midnight)

        counted = np.flatnonzero(seen["flow"] >= 0)
        keys = _pair(team[counted], _FLOW_KEYS[seen["flow"][counted]])
        levels = np.zeros((len(team), 2), np.float32)
        levels[counted] = self._busy_days.record(keys, *(seen[name][counted] for name in ("person", "day", "amount")))
        return {
            "other_teams_own": by_team.owner != 0,
            "other_teams": by_team.people,
            "other_teams_rate": by_team.days / np.maximum(teams_at_work.days, 1),
            "team_days": np.where(at_work.people >= SMALLEST_TEAM - 1, at_work.days, 0),
            "team_rate": rate,
            "team_count": levels[:, 0],
            "team_amount": levels[:, 1],
        }

    def _place_stamps(self, seen: Columns) -> dict[str, np.ndarray | pa.Array]:
        on_host = self._places.record(seen["host"], seen["person"], seen["minute"])
        in_country = self._places.record(seen["country"].astype(np.int64), seen["person"], seen["day"] * MINUTES_A_DAY)
        previous, elapsed = self._people.travel(seen["row"], seen["country"], seen["address"], seen["minute"])
        since_owner = np.minimum(np.abs(seen["minute"] - on_host.owner_minute), np.iinfo(np.uint16).max)
        return {
            "host_colleagues": on_host.people,
            "host_owner": _in_words(on_host.owner, self._people.name_of),
            "host_owner_minutes": np.where(on_host.owner != 0, since_owner, 0),
            "country_colleagues": in_country.people,
            "previous_country": _in_words(previous, _letters_of),
            "previous_country_minutes": elapsed,
        }


def _pair(team: np.ndarray, thing: np.ndarray) -> np.ndarray:
    """Return one key for each pair of keys. The product wraps around."""
    return team * 1_000_003 ^ thing


def _letters_of(country: int) -> str:
    return country.to_bytes(2, "little").rstrip(b"\0").decode(errors="ignore")


def _in_words(keys: np.ndarray, text_of: Callable[[int], str]) -> pa.Array:
    """Return the text of each key. A key of 0 has an empty one."""
    if not keys.any():
        return blank_texts(len(keys))
    encoded = pa.array(keys).dictionary_encode()
    return pa.array(map(text_of, encoded.dictionary.to_pylist()), pa.string()).take(encoded.indices)


def _with_blank_row(values: np.ndarray | pa.Array, kind: pa.DataType) -> pa.Array:
    column = values if isinstance(values, pa.Array) else pa.array(values.astype(kind.to_pandas_dtype(), copy=False))
    return pa.concat_arrays([column, blank_column(kind, 1)])
