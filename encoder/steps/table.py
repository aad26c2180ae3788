"""The steps of some sessions as arrays. A step is all of a session's events with one action and one subject."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
import pyarrow as pa

from conro.sessionizer.actions import ACTION_NAMES, Action, ActionClass, is_among, of_class
from conro.sessionizer.columnar.columns import offsets_of, owners, whole
from conro.sessionizer.columnar.numbering import numbered, numbered_keys
from conro.sessionizer.events import ResourceKind
from conro.sessionizer.profiles.destinations import Exposure
from conro.sessionizer.profiles.tokens import JOIN

#: The stored fields of a step, which context.STEP explains, and the lengths of its user's recent days and baseline.
_ROW = np.dtype(
    [
        ("subject", "i4"),  # a place in `subjects`
        *((name, "u1") for name in ("action", "kind", "exposure", "colleagues")),
        *((name, "u1") for name in ("recent_days", "baseline_days", "days_since_first")),
        *((name, "f4") for name in ("events", "failures", "amount", "team_rate")),
        ("first_event", "i4"),
        ("recent_span", "u1"),
        ("baseline_span", "u1"),
    ]
)
_SPANS = {"recent_span": "recent_days", "baseline_span": "baseline_days"}
_MOST_NAMED = 3
#: What a person does on a larger share of their baseline days than this is their habit.
_HABIT_SHARE = 0.1
_STORES = (ResourceKind.FOLDER, ResourceKind.REPOSITORY, ResourceKind.RECORDS, ResourceKind.APPLICATION)
_IS_STORE = np.isin(np.arange(len(ResourceKind)), _STORES)


@dataclass(frozen=True)
class Activity:
    """What a step did, and to what."""

    action: Action
    kind: ResourceKind
    exposure: Exposure
    subject: str

    @cached_property
    def general_word(self) -> str:
        """The activity without its subject's name, such as "upload+site+personal"."""
        return JOIN.join([ACTION_NAMES[self.action], self.kind.name.lower(), self.exposure.name.lower()])

    @cached_property
    def word(self) -> str:
        return f"{self.general_word}{JOIN}{self.subject.lower()}"

    @property
    def phrase(self) -> str:
        """The activity as an analyst reads it, such as "uploaded to mega.nz"."""
        return in_words([self])


@lru_cache(maxsize=2**16)
def _activity(action: int, kind: int, exposure: int, subject: str) -> Activity:
    """Most activities recur from batch to batch, so each is made, and spells its words, only once."""
    return Activity(Action(action), ResourceKind(kind), Exposure(exposure), subject)


def in_words(activities: Iterable[Activity]) -> str:
    """List activities by their actions, with the first few subjects of each."""
    subjects: dict[Action, list[str]] = {}
    for activity in activities:
        is_private_address = activity.kind == ResourceKind.MAIL_ADDRESS and activity.exposure == Exposure.PERSONAL
        unnamed = "a private address" if is_private_address else ""
        subjects.setdefault(activity.action, []).append(activity.subject or unnamed)
    phrases = []
    for action, names in subjects.items():
        listed = ", ".join(filter(None, names[:_MOST_NAMED]))
        if len(names) > _MOST_NAMED:
            listed += f" and {len(names) - _MOST_NAMED} more"
        is_drive = listed and action in (Action.CONNECT, Action.DISCONNECT, Action.COPY_TO_DRIVE)
        phrases.append(f"{action.verb} ({listed})" if is_drive else f"{action.verb} {listed}".strip())
    return ", then ".join(phrases)


@dataclass(frozen=True)
class Steps:
    """Session i has the steps `rows[bounds[i]:bounds[i + 1]]`, and at least one."""

    subjects: list[str]
    rows: np.ndarray
    bounds: np.ndarray

    @classmethod
    def of(cls, sessions: pa.Table) -> "Steps":
        lists = whole(sessions["steps"])
        stored = lists.flatten()
        lengths = lists.value_lengths().to_numpy()
        rows = np.empty(len(stored), _ROW)
        rows["subject"], subjects = numbered(stored.field("subject"))
        for name in _ROW.names or ():
            if name in _SPANS:
                rows[name] = np.repeat(whole(sessions[_SPANS[name]]).to_numpy(), lengths)
            elif name != "subject":
                rows[name] = stored.field(name).to_numpy()
        return cls(subjects.to_pylist(), rows, offsets_of(lengths))

    def __len__(self) -> int:
        return len(self.bounds) - 1

    @cached_property
    def session(self) -> np.ndarray:
        """The session of each step."""
        return owners(self.bounds)

    def places(self, sessions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the places of these sessions' steps, and for each place its index in `sessions`."""
        bounds = offsets_of(np.diff(self.bounds)[sessions])
        owner = owners(bounds)
        return self.bounds[sessions][owner] + np.arange(len(owner)) - bounds[owner], owner

    def regrouped(self, rows: np.ndarray, session: np.ndarray) -> "Steps":
        """Return other sessions over the same subjects. `session` numbers each row's session, and skips no number."""
        order = np.argsort(session, kind="stable")
        return replace(self, rows=rows.take(order), bounds=offsets_of(np.bincount(session)))

    def take(self, sessions: np.ndarray) -> "Steps":
        bounds = offsets_of(np.diff(self.bounds)[sessions])
        return replace(self, rows=self.rows.take(self.places(sessions)[0]), bounds=bounds)

    def only(self, places: np.ndarray) -> "Steps":
        """Return the sessions that have any of these steps, with those alone. `places` must ascend."""
        if len(places) == len(self.rows):
            return self
        lengths = np.bincount(self.session[places])
        return replace(self, rows=self.rows.take(places), bounds=offsets_of(lengths[lengths > 0]))

    @cached_property
    def activities(self) -> tuple[np.ndarray, list[Activity]]:
        """Each step's place among the distinct activities, and those activities."""
        return self._distinct(self.rows["subject"])

    @cached_property
    def general_activities(self) -> tuple[np.ndarray, list[Activity]]:
        """The same as `activities`, but one activity stands for all that differ only in their subjects."""
        return self._distinct(np.zeros(len(self.rows), np.int64))

    def _distinct(self, subjects: np.ndarray) -> tuple[np.ndarray, list[Activity]]:
        keys = subjects.astype(np.int64)
        for name in ("action", "kind", "exposure"):
            keys = keys * 256 + self.rows[name]
        codes, firsts = numbered_keys(keys)
        fields = self.rows[firsts][["action", "kind", "exposure", "subject"]].tolist()
        return codes, [
            _activity(action, kind, exposure, self.subjects[subject]) for action, kind, exposure, subject in fields
        ]

    def having(self, words: Collection[str]) -> np.ndarray:
        """Mark the steps whose activity has one of these words."""
        wanted = set(words)
        codes, activities = self.activities
        return np.array([activity.word in wanted for activity in activities], bool)[codes]

    def total(self, values: np.ndarray) -> np.ndarray:
        """Sum a value for each step over each session."""
        return np.bincount(self.session, values, len(self))

    def any(self, marks: np.ndarray) -> np.ndarray:
        """Mark the sessions that have a marked step."""
        return np.bincount(self.session[marks], minlength=len(self)) > 0

    @cached_property
    def has_subject(self) -> np.ndarray:
        return np.array([bool(name) for name in self.subjects], bool).take(self.rows["subject"])

    @cached_property
    def is_habit(self) -> np.ndarray:
        return self.rows["baseline_days"] > _HABIT_SHARE * self.rows["baseline_span"]

    def in_class(self, *classes: ActionClass) -> np.ndarray:
        return is_among(self.rows["action"], of_class(*classes))

    @cached_property
    def gathers(self) -> np.ndarray:
        """Whether each step reads or takes data from a place in which the organisation keeps it."""
        return self.in_class(ActionClass.READ, ActionClass.TAKE) & _IS_STORE.take(self.rows["kind"])

    @cached_property
    def is_way_out(self) -> np.ndarray:
        """Whether each step moves data to a place that the organisation does not control."""
        always = (Action.COPY_TO_DRIVE, Action.PRINT, Action.SHARE_LINK)
        is_outside = self.rows["exposure"] != Exposure.INSIDE
        return self.in_class(ActionClass.SEND_OUT) & (is_outside | is_among(self.rows["action"], always))
