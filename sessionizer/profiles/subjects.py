"""Finds each event's subject: where it sent data or, for all other events, the resource that it touched."""

from collections.abc import Callable
from functools import lru_cache
from hashlib import blake2b
from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa

from conro.sessionizer.actions import ON_FILES, Action, ActionClass, is_among, of_class
from conro.sessionizer.columnar.columns import whole
from conro.sessionizer.columnar.numbering import numbered
from conro.sessionizer.events import ResourceKind
from conro.sessionizer.profiles.destinations import Destinations, Exposure, destination_of

MOST_CHARACTERS = 120
_TO_ADDRESSES = (Action.SEND, Action.SHARE, Action.FORWARD)
#: Where the log names no resource, the target of these actions is one.
_KIND_OF_TARGET = {
    Action.CONNECT: ResourceKind.DRIVE,
    Action.RUN: ResourceKind.PROGRAM,
    Action.CLONE: ResourceKind.REPOSITORY,
    Action.EXPORT: ResourceKind.RECORDS,
    Action.SIGN_IN: ResourceKind.APPLICATION,
}
#: A folder is cut to its first two levels below a site, a server or the root. A host's own disk holds no shared folder.
_SHARED_FOLDER = r"^(?:[a-z]+://|//)?((?:[^/]*/)(?:[^/]+/){1,2})"
_LOCAL_PATH = r"^(?:[a-z]:|~|/(?:home|users|tmp|var|private|device|media|volumes)/)"
_ADDRESS = r"[^\s,;<>\"'()\[\]:|]*@[\w.-]+"


class Subject(NamedTuple):
    name: str
    kind: ResourceKind
    key: int  # Profiles and the organisation's state hold this instead of the name.
    exposure: Exposure = Exposure.INSIDE
    category: str = ""  # of a personal destination


NO_SUBJECT = Subject("", ResourceKind.NONE, 0)


@lru_cache(maxsize=1 << 17)
def key_of(name: str) -> int:
    return int.from_bytes(blake2b(name.encode(), digest_size=8).digest(), "little", signed=True)


class Subjects:
    """The distinct subjects of some events. `code` gives each event's place among them, and 0 stands for none."""

    def __init__(self, events: pa.Table, action: np.ndarray, listed: Destinations, has_own_domains: bool) -> None:
        self.code = np.zeros(len(action), np.int32)
        self.recipients = np.zeros(len(action), np.int32)
        self._events = events
        self._codes = {NO_SUBJECT: 0}
        kinds = whole(events["resource_kind"]).to_numpy()
        is_named = (kinds != ResourceKind.NONE) & ~is_among(action, of_class(ActionClass.SEND_OUT))

        def unnamed(*actions: Action) -> np.ndarray:
            return np.flatnonzero(is_among(action, actions) & ~is_named)

        on_sites = np.flatnonzero(is_among(action, (Action.VISIT, Action.DOWNLOAD)) & ~is_named)
        self._note(on_sites, _authorities(self._texts("target", on_sites)), lambda host: _site(host, "", listed))
        uploads = unnamed(Action.UPLOAD)
        self._note(uploads, _authorities(self._destinations(uploads)), lambda host: _site(host, "to ", listed))
        in_place = set(ON_FILES) - {*of_class(ActionClass.SEND_OUT), Action.READ_FROM_DRIVE}
        on_files = unnamed(*in_place)
        self._note_resources(on_files, self._texts("target", on_files), ResourceKind.FOLDER)
        for one, kind in _KIND_OF_TARGET.items():
            rows = unnamed(one)
            self._note_resources(rows, self._texts("target", rows), kind)
        for number in np.unique(kinds[is_named]).tolist():
            rows = np.flatnonzero(is_named & (kinds == number))
            names = self._texts("resource", rows)
            self._note_resources(rows, names + "/" if number == ResourceKind.FOLDER else names, ResourceKind(number))
        self._note_addresses(unnamed(*_TO_ADDRESSES), listed, has_own_domains)
        self.distinct = list(self._codes)

    def each(self, field: str, dtype: type) -> np.ndarray:
        """Return one field of each event's subject."""
        return np.array([getattr(subject, field) for subject in self.distinct], dtype).take(self.code)

    def _texts(self, field: str, rows: np.ndarray) -> pl.Series:
        return pl.Series(self._events[field].take(rows).cast(pa.string()))

    def _destinations(self, rows: np.ndarray) -> pl.Series:
        named = self._texts("destination", rows)
        return named.zip_with(named != "", self._texts("target", rows))

    def _numbers(self, texts: pl.Series, subject_of: Callable[[str], Subject]) -> np.ndarray:
        places, distinct = numbered(texts.fill_null("").to_arrow().cast(pa.string()))
        subjects = (subject_of(text) if text else NO_SUBJECT for text in distinct.to_pylist())
        return np.array([self._codes.setdefault(one, len(self._codes)) for one in subjects], np.int32).take(places)

    def _note(self, rows: np.ndarray, texts: pl.Series, subject_of: Callable[[str], Subject]) -> None:
        if len(rows):
            self.code[rows] = self._numbers(texts, subject_of)

    def _note_resources(self, rows: np.ndarray, names: pl.Series, kind: ResourceKind) -> None:
        if not len(rows):
            return
        if kind == ResourceKind.FOLDER:
            names = _on_distinct(names, _shared_folders)
        elif kind == ResourceKind.PROGRAM:
            names = _on_distinct(names, lambda paths: paths.str.extract(r"([^/\\]*)$"))
        self._note(rows, names, lambda name: _resource(name, kind))

    def _note_addresses(self, rows: np.ndarray, listed: Destinations, has_own_domains: bool) -> None:
        """The subject of a mail or a share is its most exposed recipient."""
        if not len(rows):
            return
        addresses = self._destinations(rows).str.to_lowercase().str.extract_all(_ADDRESS)
        self.recipients[rows] = addresses.list.len().to_numpy()
        senders = self._texts("sender", rows)
        mails = {
            "row": rows,
            "address": addresses,
            "own_domain": _on_distinct(senders, lambda texts: texts.str.to_lowercase().str.extract(r"(@[\w.-]+)")),
            "mailbox": _on_distinct(senders, _personal_mailboxes),
        }
        each = pl.DataFrame(mails).explode("address").drop_nulls("address")
        if not has_own_domains:  # A mail then goes outside when it leaves its sender's domain, and a share never does.
            each = each.filter(~pl.col("address").str.ends_with(pl.col("own_domain")))
        codes = self._numbers(each["address"], lambda address: _recipient(address, listed))
        each = each.filter(codes != 0)
        codes = codes[codes != 0]
        bare = _on_distinct(each["address"], lambda texts: texts.str.replace_all(r"[._-]|@.*", ""))
        holds_mailbox = each.select(pl.lit(bare).str.contains(pl.col("mailbox"), literal=True).fill_null(False))
        namesakes = np.flatnonzero(holds_mailbox.to_series())
        codes[namesakes] = self._numbers(each["address"][namesakes], _own_address)
        exposure = np.array([subject.exposure for subject in self._codes])[codes]
        mail = each["row"].to_numpy()
        order = np.lexsort((-exposure, mail))
        firsts = order[np.diff(mail[order], prepend=-1) > 0]
        self.code[mail[firsts]] = codes[firsts]


def _on_distinct(texts: pl.Series, change: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Apply a costly change once to each distinct text."""
    places, distinct = numbered(texts.to_arrow().cast(pa.string()))
    return change(pl.Series(distinct)).gather(places)


def _personal_mailboxes(senders: pl.Series) -> pl.Series:
    """Return each sender's mailbox name without its dots. A single word, such as "info", is nobody's own name."""
    names = senders.str.to_lowercase().str.extract(r"(?:^|[\s<])([a-z]+[._-][a-z]{2,}\d*|[a-z]+\d{2,})@")
    return names.str.replace_all(r"[._-]", "")


def _authorities(urls: pl.Series) -> pl.Series:
    """Return what stands between each URL's scheme and its path."""
    parts = urls.str.splitn("/", 4).struct.unnest()
    has_scheme = pl.nth(0).str.ends_with(":") & (pl.nth(1) == "")
    return parts.select(pl.when(has_scheme).then(pl.nth(2)).otherwise(pl.nth(0))).to_series()


def _shared_folders(paths: pl.Series) -> pl.Series:
    folders = paths.str.replace_all("\\", "/", literal=True).str.replace(r"[^/]*$", "").alias("folder")
    is_local = pl.col("folder").str.contains(f"(?i){_LOCAL_PATH}")
    cut = pl.col("folder").str.extract(f"(?i){_SHARED_FOLDER}").fill_null(pl.col("folder")).str.strip_chars_end("/")
    return folders.to_frame().select(pl.when(~is_local).then(cut)).to_series()


@lru_cache(maxsize=1 << 17)
def _site(authority: str, role: str, listed: Destinations) -> Subject:
    """Sending to a site has another key than visiting it: a person may often do the one and never the other."""
    name, exposure, category = destination_of(authority, listed)
    if not name:
        return NO_SUBJECT
    return Subject(name[:MOST_CHARACTERS], ResourceKind.SITE, key_of(role + name), exposure, category)


@lru_cache(maxsize=1 << 17)
def _recipient(address: str, listed: Destinations) -> Subject:
    """A free-mail domain says nothing of who is behind an address, so there the whole address is the subject."""
    domain, exposure, category = destination_of(address.rpartition("@")[2], listed)
    if exposure == Exposure.INSIDE:
        return NO_SUBJECT
    name = address if exposure == Exposure.PERSONAL else domain
    return Subject(name[:MOST_CHARACTERS], ResourceKind.MAIL_ADDRESS, key_of(f"@{name}"), exposure, category)


def _own_address(address: str) -> Subject:
    key = key_of(f"@{address}")
    return Subject(address[:MOST_CHARACTERS], ResourceKind.MAIL_ADDRESS, key, Exposure.PERSONAL, "in their own name")


def _resource(name: str, kind: ResourceKind) -> Subject:
    return Subject(name[:MOST_CHARACTERS], kind, key_of(f"{kind.name} {name.lower()}"))
