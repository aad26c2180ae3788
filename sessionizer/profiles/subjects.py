"""Finds each event's subject: where it sent data or, for all other events, the resource that it touched."""

from collections.abc import Callable

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from conro.sessionizer.actions import ON_FILES, Action, ActionClass, is_among, of_class
from conro.sessionizer.columnar.columns import owners, whole
from conro.sessionizer.columnar.numbering import numbered, numbered_rows
from conro.sessionizer.events import ResourceKind
from conro.sessionizer.profiles.destinations import Destinations
from conro.sessionizer.profiles.path_parts import authorities_of, file_names
from conro.sessionizer.profiles.subject_names import (
    NO_SUBJECT,
    Subject,
    bare_mailbox,
    key_of,
    naming_for,
    own_address,
    resource,
    sender_of,
)
from conro.sessionizer.sources.filters import without_file_names

__all__ = ["Subject", "Subjects", "key_of"]

_TO_ADDRESSES = (Action.SEND, Action.SHARE, Action.FORWARD)
_IN_PLACE = tuple(set(ON_FILES) - {*of_class(ActionClass.SEND_OUT), Action.READ_FROM_DRIVE})
#: Where the log names no resource, the target of these actions is one.
_KIND_OF_TARGET = {
    _IN_PLACE: ResourceKind.FOLDER,
    (Action.CONNECT,): ResourceKind.DRIVE,
    (Action.RUN,): ResourceKind.PROGRAM,
    (Action.CLONE,): ResourceKind.REPOSITORY,
    (Action.EXPORT,): ResourceKind.RECORDS,
    (Action.SIGN_IN,): ResourceKind.APPLICATION,
}
#: A folder is cut to its first two levels below a site, a server or the root. A host's own disk holds no shared folder.
_SHARED_FOLDER = r"^(?:[a-z]+://|//)?((?:[^/]*/)(?:[^/]+/){1,2})"
_LOCAL_PATH = r"^(?:[a-z]:|~|/(?:home|users|tmp|var|private|device|media|volumes)/)"
_ADDRESS = r"[^\s,;<>\"'()\[\]:|]*@[\w.-]+"


class Subjects:
    """The distinct subjects of some events. `code` gives each event's place among them, and 0 stands for none."""

    def __init__(self, events: pa.Table, action: np.ndarray, listed: Destinations, has_own_domains: bool) -> None:
        self.code = np.zeros(len(action), np.int32)
        self.recipients = np.zeros(len(action), np.int32)
        self._events = events
        self._codes = {NO_SUBJECT: 0}
        self._naming = naming_for(listed)
        kinds = whole(events["resource_kind"]).to_numpy()
        is_named = kinds.astype(bool) & ~is_among(action, of_class(ActionClass.SEND_OUT))

        def unnamed(*actions: Action) -> np.ndarray:
            return np.flatnonzero(is_among(action, actions) & ~is_named)

        if len(rows := unnamed(Action.VISIT, Action.DOWNLOAD)):
            self.code[rows] = self._numbers(authorities_of(whole(events["target"]), rows), self._naming.visited)
        if len(rows := unnamed(Action.UPLOAD)):
            sites = authorities_of(self._destinations(rows), np.arange(len(rows)))
            self.code[rows] = self._numbers(sites, self._naming.uploaded_to)
        for actions, kind in _KIND_OF_TARGET.items():
            self._note_resources("target", unnamed(*actions), kind)
        for kind in list(ResourceKind)[1:]:
            self._note_resources("resource", np.flatnonzero(is_named & (kinds == kind.value)), kind)
        if len(rows := unnamed(*_TO_ADDRESSES)):
            self._note_addresses(rows, has_own_domains)
        self.distinct = list(self._codes)

    def each(self, field: str, dtype: type) -> np.ndarray:
        """Return one field of each event's subject."""
        return np.array([getattr(subject, field) for subject in self.distinct], dtype).take(self.code)

    def _destinations(self, rows: np.ndarray) -> pa.Array:
        named, targets = (whole(self._events[name]).take(rows).cast(pa.string()) for name in ("destination", "target"))
        return pc.if_else(pc.equal(named, ""), targets, named)

    def _numbers(self, texts: pa.Array, subject_of: Callable[[str], Subject]) -> np.ndarray:
        """Return the code of each text's subject."""
        places, distinct = numbered(texts)
        subjects = (subject_of(text) if text else NO_SUBJECT for text in distinct.to_pylist())
        return np.array([self._codes.setdefault(one, len(self._codes)) for one in subjects], np.int32).take(places)

    def _note_resources(self, field: str, rows: np.ndarray, kind: ResourceKind) -> None:
        if not len(rows):
            return
        places, names = numbered_rows(self._events[field], rows)
        if kind == ResourceKind.FOLDER:
            names = _shared_folders(names, are_folders=field == "resource")
        elif kind == ResourceKind.PROGRAM:
            names = file_names(names)
        self.code[rows] = self._numbers(names, lambda name: resource(name, kind)).take(places)

    def _note_addresses(self, rows: np.ndarray, has_own_domains: bool) -> None:
        """The subject of a mail or a share is its most exposed recipient."""
        list_of_row, lists = numbered(self._destinations(rows))
        extracted = pl.Series(lists).str.to_lowercase().str.extract_all(_ADDRESS).to_arrow()
        listed, addresses = numbered(extracted.flatten().cast(pa.string()))
        recipients = pa.LargeListArray.from_arrays(extracted.offsets, listed).take(list_of_row)
        self.recipients[rows] = recipients.value_lengths().to_numpy()
        sender_of_row, senders = numbered_rows(self._events["sender"], rows)
        own_domains, own_names = (pa.array(its) for its in zip(*map(sender_of, senders.to_pylist()), strict=True))

        # From here on, an array has one value for each recipient of each mail.
        mail = owners(recipients.offsets.to_numpy())
        address = recipients.flatten().to_numpy()
        codes = self._numbers(addresses, self._naming.recipient).take(address)
        sender = sender_of_row.take(mail)
        if not has_own_domains:  # A mail then goes outside when it leaves its sender's domain, and a share never does.
            domains = pc.replace_substring_regex(addresses, ".*@", "")
            domain_codes, _ = numbered(pa.concat_arrays([domains, own_domains]))
            is_inside = domain_codes[address] == domain_codes[len(domains) + sender]
            codes[is_inside | (pc.binary_length(own_domains).to_numpy() == 0)[sender]] = 0
        outside = np.flatnonzero(codes)
        mail, address, sender, codes = mail[outside], address[outside], sender[outside], codes[outside]
        namesakes = _holding(bare_mailbox(addresses).take(address), own_names.take(sender))
        codes[namesakes] = self._numbers(addresses.take(address[namesakes]), own_address)
        exposure = np.array([subject.exposure for subject in self._codes], np.int8)[codes]
        order = np.lexsort((-exposure, mail))
        firsts = order[np.diff(mail[order], prepend=-1) > 0]
        self.code[rows[mail[firsts]]] = codes[firsts]


def _holding(texts: pa.Array, parts: pa.Array) -> np.ndarray:
    """Return the rows whose text holds the part beside it. An empty part is held by none."""
    pairs = pl.DataFrame({"text": texts, "part": parts})
    holds = (pl.col("part") != "") & pl.col("text").str.contains(pl.col("part"), literal=True)
    return np.flatnonzero(pairs.select(holds).to_series())


def _shared_folders(paths: pa.Array, are_folders: bool) -> pa.Array:
    """Return the shared folder of each file or folder, or an empty text."""
    places, distinct = numbered(
        pc.binary_join_element_wise(paths, "/", "") if are_folders else without_file_names(paths)
    )
    distinct = pc.replace_substring(distinct, "\\", "/")
    folder = pl.col("folder")
    cut = folder.str.extract(f"(?i){_SHARED_FOLDER}").fill_null(folder).str.strip_chars_end("/")
    shared = pl.when(folder.str.contains(f"(?i){_LOCAL_PATH}")).then(pl.lit("")).otherwise(cut)
    names = pl.DataFrame({"folder": distinct}).select(shared).to_series().to_arrow().cast(pa.string())
    return pa.DictionaryArray.from_arrays(places, names)
