"""The kernels that stand in for a library's give what the library gives."""

from datetime import UTC, datetime

import numpy as np
import polars as pl
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from conro.sessionizer.columnar.compact import joined, plain
from conro.sessionizer.columnar.numbering import numbered
from conro.sessionizer.columnar.texts import taken
from conro.sessionizer.fixed_width_dates import read_digits
from conro.sessionizer.profiles.mail import read_mail

SPELLINGS = st.sampled_from(["%m/%d/%Y %H:%M:%S", "%d.%m.%Y %H:%M:%S", "%Y-%m-%dT%H:%M:%S", "%Y%m%d%H%M%S"])


@given(st.lists(st.text(max_size=50) | st.none(), min_size=2), st.integers(0, 1), st.data())
def test_taking_rows(texts, skipped, data):
    table = pa.table({"text": [text or "" for text in texts], "maybe": pa.array(texts, pa.string())})[skipped:]
    rows = np.array(data.draw(st.lists(st.integers(0, len(table) - 1))), np.int64)
    taken(table, rows).validate(full=True)
    assert taken(table, rows).equals(table.take(rows))


@given(st.lists(st.text("ab\0é", max_size=3) | st.text("ab", min_size=38, max_size=40)), st.integers(0, 40))
def test_numbering_texts(texts, margin):
    # With the same bytes on both sides, only their middles tell long ones apart.
    column = pa.array(["skipped", *("x" * margin + text + "x" * margin for text in texts * 2)])[1:]
    (codes, distinct), expected = numbered(column), column.dictionary_encode()
    assert codes.tolist() == expected.indices.to_pylist()
    assert distinct.equals(expected.dictionary)


def test_numbering_more_texts_than_there_was_room_for():
    column = pa.array(np.random.default_rng(0).integers(30_000, size=100_000) ** 4).cast(pa.string())
    assert numbered(column)[0].tolist() == column.dictionary_encode().indices.to_pylist()


@given(st.lists(st.tuples(st.lists(st.text("ab", max_size=2)), st.booleans()), min_size=1))
def test_joining_texts_of_which_some_are_by_number(parts):
    columns = [pa.array(["unused", *texts]) for texts, _ in parts]
    tables = [
        pa.table({"text": column.dictionary_encode() if by_number else column})[1:]
        for column, (_, by_number) in zip(columns, parts, strict=True)
    ]
    expected, (codes, distinct) = [text for texts, _ in parts for text in texts], numbered(joined(tables)["text"])
    assert plain(joined(tables))["text"].to_pylist() == distinct.take(codes).to_pylist() == expected
    assert len(distinct.unique()) == len(distinct)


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


def test_where_mail_went():
    mails = [
        ("1", "A@Own.example;Bö <b@Bücher.example>;c@third.example", "a@own.example"),
        ("2", "b@own.example，c@third.example", "a@OWN.example"),  # noqa: RUF001
        ("5", "b@डाक.example", "a@डाक.भारत"),
        ("3", "nobody @ all", "a@own.example"),
        ("4", "b@own.example", ""),
        ("4", "c@own.example", "a@own.example"),
    ]
    sent = pa.table(dict(zip(("id", "target", "sender"), map(list, zip(*mails, strict=True)), strict=True)))
    mail = read_mail(sent.append_column("attachments", [["0", "", "", "None", "2", "a.pdf"]]), np.zeros(6, int), ())
    outside = [mail.domains[code].as_py() if code >= 0 else None for code in mail.outside]
    assert outside == ["@bücher.example", "@third.example", "@डाक.example", None, "@own.example", None]
    assert mail.recipients.tolist() == [3, 2, 1, 0, 2, 2]
    assert mail.attached.tolist() == [False, False, False, False, True, True]
