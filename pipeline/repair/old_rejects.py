"""Removes the text from rejects of format 1, which held each record whole."""

from typing import Any

from conro.pipeline.elements import TooLate
from conro.pipeline.job import Job
from conro.pipeline.rejects import write_rejects
from conro.sessionizer.files.lines import Lines
from conro.sessionizer.reading.parser import Block, Parser
from conro.sessionizer.reading.rejects import outline, without_quotations
from conro.store.files.json_lines import as_json_lines, read_json_lines
from conro.store.files.locations import put
from conro.store.files.notes import FORMAT
from conro.store.rejects import reject_files


def convert_rejects(job: Job, parser: Parser, watermark: int) -> None:
    """Replace each record's text by its outline. A late record that can still be read becomes its event."""
    for path in reject_files(job.workdir):
        records = read_json_lines(path)
        if records[0]["format"] == FORMAT:
            continue
        late = [record for record in records if record["reason"].startswith("late:")]
        readable = _store_late_events(job, parser, late) if late else set()
        scrubbed = [
            record
            | {"format": FORMAT, "log_time": watermark}
            | {"reason": without_quotations(record["reason"]), "record": outline(record["record"])}
            for record in records
            if _position(record) not in readable
        ]
        if scrubbed:
            put(path, as_json_lines(scrubbed))
        else:
            path.unlink()


def _store_late_events(job: Job, parser: Parser, late: list[dict[str, Any]]) -> set[int]:
    """Parse the late records of one file or partition, and return the lines or offsets of those that gave an event."""
    source = late[0].get("file") or late[0]["topic"]
    formats = parser.formats
    log = formats.of_file(source) or formats.by_name.get(source.rpartition(".")[2]) or formats["events"]
    positions = [_position(record) for record in late]
    lines = Lines.of_records([record["record"].encode() for record in late], positions)
    parsed = parser.parse(Block(log.name, source, lines))
    read = lines.positions[parsed.rows]
    if len(read):
        write_rejects(job, [], [TooLate(parsed.events, source, late[0].get("partition"), read)])
    return set(read.tolist())


def _position(record: dict[str, Any]) -> int:
    return record["line"] if "line" in record else record["offset"]
