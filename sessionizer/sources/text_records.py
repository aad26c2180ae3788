"""Reads the lines that name their own fields and are not JSON: Windows' XML, CEF, and key=value pairs."""

import re

from conro.sessionizer.sources.windows_shapes import Record, of_xml

_XML_EVENT = re.compile(r"<Event[\s>]")
_CEF_HEADER = re.compile(r"CEF:\d\|((?:(?:[^|\\]|\\.)*\|){6})")
_CEF_HEADER_NAMES = ("cef_vendor", "cef_product", "cef_version", "cef_class", "cef_name", "cef_severity")
_CEF_KEY = re.compile(r" (\w+)=")
_CEF_ESCAPE = re.compile(r"\\([\\=|])")
_PAIR = re.compile(r'(?<!\S)([\w.()-]+)=(?:"([^"]*)"|(\S*))')
_SYSLOG_TIME = re.compile(r"(?:<\d+>1? ?)?(\d{4}-\d\d-\d\d[T ][\d:.]+(?:Z|[+-]\d\d:\d\d)?)")
_FEWEST_PAIRS = 4
#: A syslog header may come before the record.
_LONGEST_PREFIX = 256


def text_record(line: str) -> Record | None:
    """Return the line's fields, or None if it is of none of these forms. Raises ValueError."""
    if event := _XML_EVENT.search(line, 0, _LONGEST_PREFIX):
        return of_xml(line[event.start() : line.rfind(">") + 1])
    if (start := line.find("CEF:", 0, _LONGEST_PREFIX)) >= 0 and (header := _CEF_HEADER.match(line, start)):
        _, *parts = _CEF_KEY.split(" " + line[header.end() :])
        values = [_CEF_ESCAPE.sub(r"\1", value) if "\\" in value else value for value in parts[1::2]]
        named = zip(_CEF_HEADER_NAMES, re.split(r"(?<!\\)\|", header[1]), strict=False)
        return dict(named) | dict(zip(parts[::2], values, strict=True))
    if line.count("\t") >= _FEWEST_PAIRS:
        pairs = [pair.partition("=") for pair in line.split("\t") if "=" in pair]
        record = {key.rpartition(" ")[2]: value for key, _, value in pairs}
    else:
        record = {key: quoted or bare for key, quoted, bare in _PAIR.findall(line)}
    if len(record) < _FEWEST_PAIRS:
        return None
    time = _SYSLOG_TIME.match(line)
    return record | {"syslog_time": time[1]} if time else record
