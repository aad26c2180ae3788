"""Tells from a file's first records which log it is, and how it is laid out."""

import re

from conro.sessionizer.errors import InputError
from conro.sessionizer.files.dialect import (
    MOST_TITLE_ROWS,
    RECORD_COLUMNS,
    Dialect,
    check_line_ends,
    headerless,
    log_header,
    possible_headers,
    respelt,
)
from conro.sessionizer.files.lines import Lines
from conro.sessionizer.files.record_stream import TOP_BYTES, RecordStream
from conro.sessionizer.reading.parser import Block, Parser
from conro.sessionizer.sources.cert import MIXED
from conro.sessionizer.sources.faults import Faults
from conro.sessionizer.sources.log_format import LogFormat
from conro.sessionizer.sources.mappings import Formats

#: A shipper may put other records before the first that conro knows.
_RECORDS_TRIED = 200
#: A file with more zero bytes than this at its beginning is no text.
_MOST_STRAY_NULS = 2


def may_hold_log(formats: Formats, records: RecordStream) -> bool:
    """Say whether a file that no log claims by its name is worth reading on.

    One that is read whole, or has a very long first line, must at least mention the keys of some log. Otherwise a fault
    in an unrelated file would stop the run.
    """
    top = records.top
    if records.is_binary:
        return True
    if top[:1024].count(0) > _MOST_STRAY_NULS:
        return False
    if records.can_grow and (b"\n" in top or len(top) < TOP_BYTES // 2):
        return True
    words = set(re.findall(r"[\w@]+", top.decode(errors="replace").lower().replace("-", "_")))
    markers = (keys for log in formats.recognisable for keys in log.markers)
    return "eventid" in words or any(words.issuperset(".".join(keys).split(".")) for keys in markers)


def identify(parser: Parser, named: LogFormat | None, lines: Lines, where: str) -> tuple[LogFormat, Dialect] | None:
    """`named` is the log that the file's name or the user says it is. Its content may show it to be another."""
    if not named or named.is_mixture:
        return _by_content(parser, lines, where) or ((named, Dialect()) if named else None)
    try:
        if dialect := log_header(named, lines, where):
            return named, dialect
    except InputError:
        if not named.customised and (found := _by_content(parser, lines, where)):
            return found
        raise
    # JSON is recognised record by record, in any log's file.
    if not named.customised and not lines[:MOST_TITLE_ROWS].shapes()[1].any():
        log, dialect = _by_content(parser, lines, where) or (named, None)
        if dialect:
            return (named if log.is_mixture and not dialect.header and not named.layouts else log), dialect
    return named, headerless(named, lines, where)


def shipped_instead(parser: Parser, first: Block) -> str | None:
    """If the user's own mapping reads a file that conro would recognise by itself, name the log that it knows it as."""
    log = parser.formats[first.log]
    if not log.customised or log.recognised_by:
        return None
    plain = Parser()
    top = first.lines[:_RECORDS_TRIED]
    if first.dialect.header:
        logs = [its for its in plain.formats.recognisable if its.recognises(respelt(first.dialect, its.wanted))]
    else:
        logs = [reading.log for reading in plain.readings(Block(MIXED, first.source, top), Faults(len(top)))]
    return next((its.name for its in logs if its.kind == MIXED), None)


def _by_content(parser: Parser, lines: Lines, where: str) -> tuple[LogFormat, Dialect] | None:
    mixture = parser.formats[MIXED]
    for dialect in possible_headers(lines):
        if set(RECORD_COLUMNS).intersection(dialect.header or ()):
            check_line_ends(lines, where)
            return mixture, dialect
        for log in parser.formats.recognisable:
            if log.recognises(respelt(dialect, log.wanted)) and (found := log_header(log, lines, where)):
                return log, found
    top = lines[:_RECORDS_TRIED]
    return (mixture, Dialect()) if parser.readings(Block(MIXED, where, top), Faults(len(top))) else None
