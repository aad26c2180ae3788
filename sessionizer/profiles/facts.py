"""What each event plainly shows, before any comparison with its user's past."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from conro.sessionizer.actions import ON_FILES, Action, ActionClass, is_among, of_class
from conro.sessionizer.columnar.columns import has_text, marked, millis, whole
from conro.sessionizer.columnar.numbering import numbered
from conro.sessionizer.dates import Calendar
from conro.sessionizer.events import HOUR, Outcome, ResourceKind, Unit
from conro.sessionizer.profiles.destinations import Destinations
from conro.sessionizer.profiles.subjects import Subjects, key_of

FILE_TYPES = {
    "document": "doc docx pdf rtf odt ppt pptx xls xlsx csv",
    "text": "txt md log",
    "picture": "jpg jpeg png gif bmp tif tiff",
    "archive": "zip 7z rar tar gz tgz",
    "program": "exe dll msi bat ps1 sh",
}
#: A smaller request or mail is taken to hold no file, unless the log says that it does.
LEAST_FILE_BYTES = 100_000
_ENDINGS = pa.array(" ".join(FILE_TYPES.values()).split())
_TYPE_OF_ENDING = np.array([k for k, known in enumerate(FILE_TYPES.values(), 1) for _ in known.split()] + [0])
_NO_ATTACHMENT = r"(?i)^(0*([.,]0*)?|-|false|no|none|n/a|nan|null|\[\])$"


@dataclass(frozen=True)
class Organisation:
    """What detection is told of the organisation. People's names are added at run time, outside the job graph."""

    calendar: Calendar = field(default_factory=Calendar)
    mail_domains: tuple[str, ...] = ()  # With none, a mail goes outside when it leaves its sender's domain.
    destinations: Destinations = field(default_factory=Destinations)
    people: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # the directory's rows, by user
    leavers: Mapping[str, tuple[int | None, int | None]] = field(default_factory=dict)  # (notice given, last day)


class Facts:
    """A table of events as arrays with one value for each event. Each array is made when it is first used."""

    def __init__(self, events: pa.Table, organisation: Organisation) -> None:
        self.events = events
        self.organisation = organisation
        self.action = self.numbers("action")
        self.time = millis(events["time"])
        self._marks: dict[tuple[Action, ...], np.ndarray] = {}

    def __len__(self) -> int:
        return len(self.action)

    def numbers(self, name: str) -> np.ndarray:
        """Return a numeric field or stamp."""
        return whole(self.events[name]).to_numpy(zero_copy_only=False)

    def keys(self, name: str) -> np.ndarray:
        """Return the key of a text field or stamp, or 0 where the text is empty."""
        return keys_of(self.events[name], name.removeprefix("previous_"))

    def has(self, name: str) -> np.ndarray:
        """Mark the events in which a text field or stamp is not empty."""
        return has_text(self.events[name])

    def did(self, *actions: Action) -> np.ndarray:
        if actions not in self._marks:
            self._marks[actions] = is_among(self.action, actions)
            self._marks[actions].flags.writeable = False  # Many signals share it.
        return self._marks[actions]

    def in_class(self, *classes: ActionClass) -> np.ndarray:
        return self.did(*of_class(*classes))

    @cached_property
    def size(self) -> np.ndarray:
        """The amount where it is in bytes, or else 0."""
        return np.where(self.numbers("unit") == Unit.BYTES.value, self.numbers("amount"), 0)

    @cached_property
    def succeeded(self) -> np.ndarray:
        return self.numbers("outcome") == Outcome.SUCCESS.value

    @cached_property
    def subjects(self) -> Subjects:
        own = tuple(domain.lower() for domain in self.organisation.mail_domains)
        listed = self.organisation.destinations
        return Subjects(self.events, self.action, replace(listed, sanctioned=listed.sanctioned + own), bool(own))

    @cached_property
    def kind(self) -> np.ndarray:
        """The ResourceKind of the subject."""
        return self.subjects.each("kind", np.uint8)

    @cached_property
    def exposure(self) -> np.ndarray:
        """The Exposure of the subject."""
        return self.subjects.each("exposure", np.uint8)

    @cached_property
    def on_shared_data(self) -> np.ndarray:
        """Whether the subject is a place in which the organisation keeps data."""
        stores = (ResourceKind.FOLDER, ResourceKind.REPOSITORY, ResourceKind.RECORDS, ResourceKind.APPLICATION)
        uses = self.in_class(ActionClass.READ, ActionClass.WRITE, ActionClass.TAKE, ActionClass.DESTROY)
        return uses & is_among(self.kind, stores)

    @cached_property
    def carries_file(self) -> np.ndarray:
        """Whether the event moves a file by a route that can leave the organisation."""
        size = self.size
        carries = self.in_class(ActionClass.SEND_OUT) & ~self.did(Action.FORWARD)
        uploads = np.flatnonzero(self.did(Action.UPLOAD))
        carries[uploads] = (size[uploads] == 0) | (size[uploads] >= LEAST_FILE_BYTES)
        mails = np.flatnonzero(self.did(Action.SEND))
        listed = self.events["attachments"].take(mails).cast(pa.string())
        is_large = marked(pc.equal(listed, "")) & (size[mails] >= LEAST_FILE_BYTES)
        places, distinct = numbered(listed)
        carries[mails] = is_large | ~marked(pc.match_substring_regex(distinct, _NO_ATTACHMENT))[places]
        return carries

    @cached_property
    def file_type(self) -> np.ndarray:
        """1 + the file's place in FILE_TYPES, or 0."""
        files = np.flatnonzero(self.did(*ON_FILES))
        tails = pc.utf8_slice_codeunits(self.events["target"].take(files).cast(pa.string()), -5)
        places, distinct = numbered(tails)
        endings = pc.utf8_lower(pc.struct_field(pc.extract_regex(distinct, r"\.(?P<ending>\w+)$"), 0))
        types = np.zeros(len(self), np.uint8)
        types[files] = _TYPE_OF_ENDING[pc.index_in(endings, _ENDINGS).fill_null(-1).to_numpy()][places]
        return types

    @cached_property
    def day(self) -> np.ndarray:
        """The local day, counted from 1970."""
        return self._local_hours // 24

    @cached_property
    def hour(self) -> np.ndarray:
        """The local hour of the day."""
        return self._local_hours - 24 * self.day

    @cached_property
    def _local_hours(self) -> np.ndarray:
        return (self.organisation.calendar.local(self.time) // HOUR).astype(np.int32)


def keys_of(texts: pa.Array | pa.ChunkedArray, field_name: str) -> np.ndarray:
    """Return the key of each text of a field, or 0 where the text is empty."""
    places, distinct = numbered(texts)
    keys = [key_of(f"{field_name} {text}") if text else 0 for text in distinct.to_pylist()]
    return np.array(keys, np.int64).take(places)


def is_weekend(days: np.ndarray) -> np.ndarray:
    return (days + 3) % 7 >= 5  # 1970 began on a Thursday.
