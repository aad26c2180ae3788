"""What each event and session plainly shows, before any comparison with the past."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from hashlib import blake2b

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numba import njit

from conro.sessionizer.actions import ON_FILES, WEB, Action, is_among
from conro.sessionizer.columnar.columns import millis, owners
from conro.sessionizer.columnar.numbering import numbered
from conro.sessionizer.columnar.texts import Spans, taken
from conro.sessionizer.dates import Calendar
from conro.sessionizer.events import HOUR
from conro.sessionizer.profiles import mail
from conro.sessionizer.sessions.table import timeline_of

FILE_TYPES = {
    "document": "doc docx pdf rtf odt ppt pptx xls xlsx csv",
    "text": "txt md log",
    "picture": "jpg jpeg png gif bmp tif tiff",
    "archive": "zip 7z rar tar gz tgz",
    "program": "exe dll msi bat ps1 sh",
}
_ENDINGS = pa.array(" ".join(FILE_TYPES.values()).split())
_TYPE_OF_ENDING = np.array([k for k, known in enumerate(FILE_TYPES.values(), 1) for _ in known.split()] + [0])
_ENDS_AUTHORITY = np.isin(np.arange(256), list(b"/?#"))


@dataclass(frozen=True)
class Organisation:
    calendar: Calendar = field(default_factory=Calendar)
    mail_domains: tuple[str, ...] = ()  # with none, a mail is outside when it leaves its sender's domain
    people: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # the directory's rows, by user
    leavers: Mapping[str, tuple[int | None, int | None]] = field(default_factory=dict)  # (notice given, last day)


@dataclass(frozen=True)
class Facts:
    """One value for each event of a table of sessions."""

    bounds: np.ndarray  # where each session's events begin
    action: np.ndarray
    day: np.ndarray  # local days since 1970
    hour: np.ndarray
    site: np.ndarray  # index into `sites`, or -1: the web host, or the first outside domain that a mail went to
    sites: list[str]  # a mail domain starts with "@"
    recipients: np.ndarray
    attached: np.ndarray
    file_type: np.ndarray  # 1 + index into FILE_TYPES, or 0

    @property
    def session(self) -> np.ndarray:
        return owners(self.bounds)

    @cached_property
    def mailed_outside(self) -> np.ndarray:
        return (self.action == Action.SEND) & (self.site >= 0)

    @property
    def on_web(self) -> np.ndarray:
        return _on_web(self.action)

    def on_weekend(self, events: np.ndarray) -> np.ndarray:
        return (self.day[events] + 3) % 7 >= 5  # 1970 began on a Thursday


def _on_web(action: np.ndarray) -> np.ndarray:
    return (action >= int(min(WEB))) & (action <= int(max(WEB)))


@lru_cache(maxsize=1 << 16)
def key_of(name: str) -> int:
    """Profiles and models hold this instead of a site's or a host's name."""
    return int.from_bytes(blake2b(name.encode(), digest_size=8).digest(), "little", signed=True)


def facts_of(sessions: pa.Table, organisation: Organisation) -> Facts:
    timeline, bounds = timeline_of(sessions)
    action, target = timeline.field("action").to_numpy(), timeline.field("target")
    local = organisation.calendar.local(millis(timeline.field("time")))
    web = np.flatnonzero(_on_web(action))
    sent, files = np.flatnonzero(action == Action.SEND), np.flatnonzero(is_among(action, ON_FILES))

    visited, authorities = numbered(_authorities(target, web))
    hosts = pc.replace_substring_regex(pc.utf8_lower(authorities), r"^(.*@)?(www\.)?|\.?(:\d+)?$", "")
    letters = taken(pa.Table.from_struct_array(timeline).select(mail.FIELDS), sent)
    sending = mail.read_mail(letters, np.searchsorted(bounds, sent, "right"), organisation.mail_domains)
    names = pc.dictionary_encode(pa.concat_arrays([pc.if_else(pc.equal(hosts, ""), None, hosts), sending.domains]))
    codes = names.indices.fill_null(-1).to_numpy()

    site, counted = np.full(len(action), -1, np.int32), np.zeros(len(action), np.int32)
    attached, file_type = np.zeros(len(action), bool), np.zeros(len(action), np.uint8)
    site[web], site[sent] = codes.take(visited), np.append(codes[len(hosts) :], -1)[sending.outside]
    counted[sent], attached[sent] = sending.recipients, sending.attached
    endings = pc.utf8_lower(pc.struct_field(pc.extract_regex(target.take(files), r"\.(?P<ending>\w+)$"), 0))
    file_type[files] = _TYPE_OF_ENDING[pc.index_in(endings, _ENDINGS).fill_null(-1).to_numpy()]
    hours = (local // HOUR).astype(np.int32)
    day = hours // 24
    hour = (hours - 24 * day).astype(np.uint8)
    return Facts(bounds, action, day, hour, site, names.dictionary.to_pylist(), counted, attached, file_type)


def _authorities(urls: pa.Array, rows: np.ndarray) -> Spans:
    """What stands between each URL's scheme and its path."""
    spans = Spans.of(urls)
    return Spans(spans.data, *_authority_spans(*spans, rows))


@njit(cache=True, nogil=True)
def _authority_spans(
    text: np.ndarray, starts: np.ndarray, ends: np.ndarray, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    firsts, lasts = np.empty(len(rows), np.int32), np.empty(len(rows), np.int32)
    for i, row in enumerate(rows):
        first, end = starts[row], ends[row]
        at = _path_at(text, first, end)
        if first < at < end - 1 and text[at - 1] == 58 and text[at] == text[at + 1] == 47:  # past ://
            first = at + 2
            at = _path_at(text, first, end)
        firsts[i], lasts[i] = first, at
    return firsts, lasts


@njit(inline="always")
def _path_at(text: np.ndarray, at: int, end: int) -> int:
    while at < end and not _ENDS_AUTHORITY[text[np.uint64(at)]]:  # unsigned: no check for a negative index
        at += 1
    return at
