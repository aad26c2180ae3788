"""Text columns, and the compiled kernels that read untrusted text."""

import csv
import io
import re
from datetime import UTC, datetime

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import njit
from numba.extending import is_jitted

from conro.sessionizer import fixed_width_dates
from conro.sessionizer.columnar.compact import compact, joined, plain, take_rows, with_blanks, without_blanks
from conro.sessionizer.columnar.numbering import numbered
from conro.sessionizer.files import line_kernels
from conro.sessionizer.files.lines import Lines
from conro.sessionizer.fixed_width_dates import read_digits
from conro.sessionizer.profiles import path_parts

SPELLINGS = st.sampled_from(["%m/%d/%Y %H:%M:%S", "%d.%m.%Y %H:%M:%S", "%Y-%m-%dT%H:%M:%S", "%Y%m%d%H%M%S"])


TEXTS = st.lists(st.text("ab\0é", max_size=2)) | st.lists(st.just(""))


@pytest.fixture(scope="module", autouse=True)
def bounds_checks():
    """Compile the kernels anew, so that an index past the end of an array raises an error."""
    with pytest.MonkeyPatch.context() as patch:
        for module in (line_kernels, fixed_width_dates, path_parts):
            for name, kernel in list(vars(module).items()):
                if is_jitted(kernel):
                    patch.setattr(module, name, njit(boundscheck=True)(kernel.py_func))
        yield


def test_the_kernels_check_their_bounds_here():
    with pytest.raises(IndexError):
        Lines(np.frombuffer(b"a,b", np.uint8), np.array([0]), np.array([9]), np.array([1])).split(",", 2)


@given(TEXTS, st.sampled_from([pa.string(), pa.large_string()]), st.booleans(), st.integers(0, 3))
def test_numbering_texts(texts, kind, as_dictionary, cut):
    column = pa.array(["skipped", *texts], kind)[1:]
    column = column.dictionary_encode() if as_dictionary else column
    codes, distinct = numbered(pa.chunked_array([column[:cut], column[cut:]]))
    assert distinct.to_pylist() == list(dict.fromkeys(texts))
    assert distinct.take(codes).to_pylist() == texts


@given(st.lists(st.tuples(TEXTS, st.booleans()), min_size=1))
def test_joining_tables_of_which_some_are_compact(parts):
    tables = []
    for texts, is_compact in parts:
        table = pa.table({"text": ["", *texts]})
        tables.append((compact(table) if is_compact else table)[1:])
    expected = [text for texts, _ in parts for text in texts]
    codes, distinct = numbered(joined(tables)["text"])
    plain(joined(tables)).validate(full=True)
    assert plain(joined(tables))["text"].to_pylist() == distinct.take(codes).to_pylist() == expected
    assert len(distinct.unique()) == len(distinct)


def test_blank_columns_are_neither_copied_nor_kept():
    columns = {"country": [""] * 5000, "amount": [0] * 5000, "rate": [0.0] * 4999 + [0.5], "id": map(str, range(5000))}
    table = compact(pa.table({name: list(values) for name, values in columns.items()}))
    assert table["id"].type == pa.string()
    assert without_blanks(table).column_names == ["rate", "id"]
    assert with_blanks(without_blanks(table), table.schema) == table

    blanks = table.select(["country", "amount"])
    before = pa.total_allocated_bytes()
    copies = take_rows(joined([blanks, blanks]), np.arange(0, 10_000, 2))
    assert pa.total_allocated_bytes() <= before
    copies.validate(full=True)
    assert copies == blanks


@given(st.integers(0, 1000), st.sampled_from([3, 3000]))
def test_rows_are_taken_as_arrow_takes_them(seed, size):
    random = np.random.default_rng(seed)
    columns = {name: random.choice(values, size) for name, values in {"a": ["", "x"], "b": [""], "c": [0]}.items()}
    table = pa.concat_tables([pa.table(columns), pa.table({"a": [""], "b": ["late"], "c": [0]})])
    rows = random.integers(0, size + 1, size)
    assert take_rows(table, rows) == plain(take_rows(compact(table), rows)) == table.take(rows)
    with pytest.raises(IndexError):
        take_rows(table, np.append(rows, size + 1))


@given(st.lists(st.text("a:/é", max_size=12), min_size=1), st.booleans())
def test_the_authority_of_a_url(urls, as_dictionary):
    column = pa.array(["skipped", *urls])
    column = (column.dictionary_encode() if as_dictionary else column)[1:]
    expected = [re.match(r"(?:[^/]*://)?([^/]*)", url)[1] for url in urls]
    assert path_parts.authorities_of(column, np.arange(len(urls))).to_pylist() == expected


@given(st.lists(st.text("a/\\é", max_size=6)))
def test_the_name_of_a_file(paths):
    column = pa.array(["skipped/", *paths])[1:]
    assert path_parts.file_names(column).to_pylist() == [re.split(r"[/\\]", path)[-1] for path in paths]


@given(st.lists(st.integers(0, 200), max_size=8), st.sampled_from([b"", b"\n"]))
def test_lines_of_any_length_are_found(lengths, ending):
    text = b"\n".join(b"x" * length for length in lengths) + ending
    assert [Lines.of_text(text).raw(row) for row in range(len(Lines.of_text(text)))] == text.splitlines()


@given(st.lists(st.lists(st.text('a,"é;', max_size=70), min_size=3, max_size=3), min_size=1), st.booleans())
def test_fields_are_read_as_the_csv_module_wrote_them(records, quote_all):
    written = io.StringIO()
    csv.writer(written, quoting=csv.QUOTE_ALL if quote_all else csv.QUOTE_MINIMAL).writerows(records)
    lines = Lines.of_text(written.getvalue().encode())
    fields = lines.split(",", 3)
    columns = [column.cast(pa.string()).to_pylist() for column in fields.columns([0, 1, 2], np.arange(len(lines)))]
    assert fields.counts.tolist() == [3] * len(records)
    assert list(map(list, zip(*columns, strict=True))) == records
    assert lines.all_raw().to_pylist() == written.getvalue().encode().splitlines()


@given(st.lists(st.text('a,"{ \r', max_size=8)), st.integers(1, 3), st.booleans())
def test_any_line_is_split_alone_and_within_its_bounds(records, most, rest_is_free):
    def read(lines):
        fields = lines.split(",", most, rest_is_free)
        columns = [column.to_pylist() for column in fields.columns(range(most), np.arange(len(lines)))]
        return list(zip(fields.counts, *lines.shapes(), *columns, strict=True))

    together = read(Lines.of_text("".join(f"{record}\n" for record in records).encode()))
    assert together == [read(Lines.of_records([record.encode()], [0]))[0] for record in records]


@given(SPELLINGS, st.datetimes(datetime(1970, 1, 1), datetime(2269, 12, 31)))
def test_every_date_is_read_by_its_digits(spelling, moment):
    expected = moment.replace(microsecond=0, tzinfo=UTC).timestamp() * 1000
    assert read_digits(pa.array([moment.strftime(spelling)]), spelling).tolist() == [expected]


@given(
    SPELLINGS,
    st.datetimes(datetime(1960, 1, 1), datetime(2400, 1, 1)),
    st.integers(0, 18),
    st.text("0123469 /", max_size=2),
)
def test_a_spoilt_date_is_read_as_the_full_parser_reads_it_or_is_left_to_that(spelling, moment, place, spoilt):
    text = (sound := moment.strftime(spelling))[:place] + spoilt + sound[place + len(spoilt) :]
    full = pl.Series([text]).str.to_datetime(spelling, time_unit="ms", strict=False).cast(pl.Int64)[0]
    assert read_digits(pa.array([text]), spelling)[0] in (full, -1)
