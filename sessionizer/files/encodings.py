"""Which encoding some text is in. The library chooses only among those that logs are saved in."""

from collections.abc import Iterable, Iterator

NOT_TEXT = "not UTF-8, UTF-16 or Windows-1252 text"
_NARROW = ["utf_8", "cp1252"]
_WIDE = ["utf_16", "utf_16_le", "utf_16_be"]


def encoding_of(data: bytes) -> str | None:
    import charset_normalizer

    # Left free, the library reads Danish names as Czech, and may take ASCII that is rich in punctuation for UTF-16.
    choices = _WIDE if data.count(0) * 4 > len(data) else _NARROW
    matches = charset_normalizer.from_bytes(data, cp_isolation=choices, threshold=1.0, preemptive_behaviour=False)
    best = matches.best()
    return best.encoding if best else None


def is_wide(encoding: str | None) -> bool:
    return encoding in _WIDE


def decoded(records: Iterable[bytes]) -> Iterator[str | None]:
    """Decode each record, or give None. The library is asked about the first that is not UTF-8, not about each."""
    encoding = None
    for record in records:
        try:
            yield record.decode()
        except UnicodeDecodeError:
            encoding = encoding or encoding_of(record)
            text = record.decode(encoding or "utf_8", errors="replace")
            yield None if "\ufffd" in text else text
