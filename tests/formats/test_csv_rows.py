"""Which rows of a table are data, and what their cells hold."""

import csv
import io
from functools import partial

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import fastmr as mr
from tests.support import PLAIN, endings, made_of, quietly, setups

F = mr.field
PAIRS = [F(0), F(1)]


def rows_of(lines, format, select=PAIRS, **options):
    return list(mr.Job(format=format, select=select).run(iter(lines), **options))


def sales(lines, format=None, amount=2):
    job = mr.Job(format=format or mr.csv(), select=[F(0), F(amount).integer()])
    return list(job.run(iter(lines)))


@pytest.mark.parametrize(
    ("above", "kept"),
    [
        (["kim,due,", "lee,due,NA"], [("kim", None), ("lee", None)]),
        (["kim,,"], [("kim", None)]),
        (["Sales", "kim,due,"], [("kim", None)]),
        (["Sales,,", "who,state,sum", "kim,due,", "lee,,"], [("kim", None), ("lee", None)]),
        (["Sales,,by week", "who,state,sum"], []),
        ([",,sum", "kim,,"], [("kim", None)]),
    ],
)
def test_a_row_with_a_gap_is_data_unless_it_lies_above_the_header(above, kept):
    assert sales([*above, "max,paid,8"]) == [*kept, ("max", 8)]


@pytest.mark.parametrize(
    "above",
    [["who,state,sum", "kim,due,later"], ["kim,due,", "lee,due,later"], ["kim,due,", "kim,due"]],
)
def test_a_bad_row_near_the_top_does_not_vanish(above):
    with pytest.raises(mr.RecordError, match="line 2"):
        sales([*above, "max,paid,8", "ned,paid,9"])


@pytest.mark.parametrize("second", ["kim,x,y", "kim,1,2"])
def test_a_title_or_a_header_with_blank_labels_must_be_told_apart(second):
    lines = ["who,,", second, "lee,z,w"]
    with pytest.raises(mr.JobError, match=r"either of two rows.*skip_rows="):
        rows_of(lines, mr.csv(header=True))
    assert len(rows_of(lines, mr.csv(header=False, skip_rows=1))) == 2
    assert len(rows_of(lines, mr.csv(header=True, skip_rows=1))) == 1


def test_a_comment_as_wide_as_the_header_is_not_taken_for_it():
    lines = ["# north, south", "who,n", "kim,1"]
    with pytest.raises(mr.JobError, match="comment="):
        rows_of(lines, mr.csv(header=True))
    assert rows_of(lines, mr.csv(header=True, comment="#")) == [("kim", "1")]


@pytest.mark.parametrize("title", [[], ["Output"], ["Output,,"]])
def test_rising_years_may_be_a_header(title):
    lines = [*title, "mine,1999,2004", "north,5,6"]
    with pytest.raises(mr.JobError, match=r"rising years.*header=True"):
        sales(lines)
    assert sales(lines, mr.csv(header=True)) == [("north", 6)]
    assert sales(["mine,2004,1999", "north,5,6"]) == [("mine", 1999), ("north", 6)]


@pytest.mark.parametrize("digit", ["٣", "३"])
def test_a_digit_of_another_script_is_no_label(digit):
    with pytest.raises(mr.RecordError, match="line 1"):
        sales([f"kim,{digit}", "lee,4"], amount=1)


def test_two_separators_that_fit_are_settled_by_name_or_by_conversion(file):
    text = "a,b\t1\nc,d\t2\n"
    first = mr.Job(format=mr.csv(header=False), select=F(0))
    with pytest.raises(mr.JobError, match=r"two separators.*sep='\\t' or sep=','"):
        first.run(file(text, "pairs.txt"))
    assert list(first.run(file(text, "pairs.TSV"))) == [("a,b",), ("c,d",)]
    assert sales(text.splitlines(), amount=1) == [("a,b", 1), ("c,d", 2)]
    assert sales(["a|b,1", "c|d,2"], amount=1) == [("a|b", 1), ("c|d", 2)]
    assert rows_of(["a,b;c;1", "d,e;f;2"], mr.csv(), F(-1).integer()) == [(1,), (2,)]


def test_a_decimal_comma_does_not_make_the_comma_the_separator():
    with pytest.raises(mr.JobError, match="sep="):
        rows_of(["a;1,5", "b;2,5"], mr.csv(), F(1).number())
    with pytest.raises(mr.RecordError, match="decimal="):
        mr.hottest_days(iter(["2020-01-01;1,5", "2020-01-02;2,5"]))


awkward = made_of('"', '""', "a", ",", ";", "|", " ", "\xa0", "\ufeff", "#", "\\", most=5)


@given(st.lists(st.lists(awkward, min_size=2, max_size=2)), st.sampled_from([1, 2]), setups)
@example([['"a', 'b"'], ["c", "d"]], 2, PLAIN)
@example([['"a', ""], ['b"', ""]], 1, PLAIN)
def test_our_tab_separated_outputs_read_back_with_every_row(tmp_path_factory, rows, width, setup):
    rows = [[f"{cell}x" if n % 2 else f"x{cell}" for cell in row] for n, row in enumerate(rows)]
    rows += [['"opens', 'closes"'], ['closes"', '"opens']]
    job = mr.Job(format=mr.fields("\t"), select=PAIRS[:width])
    for name in ("out.tsv", "parts"):
        path = tmp_path_factory.mktemp("tsv") / name
        job.run(map("\t".join, rows), path)
        back = mr.Job(format=mr.csv(header=False)).run(path, split_size=setup.split_size)
        assert [len(row) for row in back] == [width] * len(rows)


@given(st.lists(st.tuples(awkward, awkward | st.just("\0x\n\t\u3000"))))
@example([("key", "value"), ("\xa0", "")])
def test_our_csv_reads_back_exactly(tmp_path_factory, rows):
    path = tmp_path_factory.mktemp("csv") / "out.csv"
    mr.Job(map=lambda _: rows).run(iter(["x"]), path, workers=1)
    assert list(mr.Job(format=mr.csv(header=True)).run(path)) == rows


def test_quotes_that_enclose_a_cell_of_a_tsv_are_quotes():
    lines = ["k\tv", '"a ""b"""\t"c\td"', '"e" f\t"g']
    expected = [('a "b"', "c\td"), ('"e" f', '"g')]
    assert rows_of(lines, mr.csv(header=True)) == expected
    assert rows_of(lines, mr.csv(header=True), mr.record()) == expected


@pytest.mark.parametrize("row", ['a\t"two\nlines"', '"two\nlines"\tb'])
def test_a_line_break_in_a_cell_of_a_tsv_asks_for_the_quote(row, file):
    source = file(f"k\tv\nx\ty\n{row}\n", "in.tsv")
    with pytest.raises(mr.RecordError, match="quote='\"'"):
        mr.Job(format=mr.csv(), select=F("k")).run(source)
    assert len(mr.Job(format=mr.csv(quote='"'), select=F("k")).run(source)) == 2


@given(
    setups,
    st.lists(
        st.tuples(
            st.sampled_from(["", "\ufeff", "\0" * 70]),
            st.sampled_from(["who,n", '"who","n"']),
            st.lists(st.sampled_from(["who", "who,n", "kim"]), max_size=4),
            endings,
        ),
        min_size=1,
        max_size=5,
    ),
)
def test_joined_files_have_one_header(setup, files):
    text = "".join(
        debris + header + ending + "".join(f'"{who}",1{ending}' for who in names)
        for debris, header, names, ending in files
    )
    result = setup.run(mr.Job(format=mr.csv(), select=F("who")).run, text.encode())
    assert list(result) == [(who,) for _, _, names, _ in files for who in names]
    assert result.counters["header_rows"] == len(files)


def test_in_one_column_a_row_like_the_header_is_a_value():
    assert rows_of(["word", "word"], mr.csv(), F("word")) == [("word",)]


@pytest.mark.parametrize("debris", ["\ufeff", "\0" * 100, "\0\ufeff"])
@pytest.mark.parametrize(
    ("format", "line", "field"),
    [
        (mr.fields(), "::1 x", 0),
        (mr.fields(), "  ::1 x", 0),
        (mr.fields("|"), "::1|x", 0),
        (mr.csv(header=False), '"::1","x,y"', 0),
        (mr.jsonl(), '{"ip": "::1"}', "ip"),
        (mr.access_log(), '::1 - - [01/May/2021:00:00:00 +0000] "GET / HTTP/1.1" 200 1', "host"),
    ],
)
def test_debris_before_a_line_is_no_part_of_its_first_field(debris, format, line, field):
    lines = [debris + line, line, debris, debris + line]
    assert rows_of(lines, format, F(field)) == [("::1",)] * 3


def test_a_nul_may_be_the_separator():
    assert rows_of(["aaaaa\0b", "\0c"], mr.fields("\0")) == [("aaaaa", "b"), ("", "c")]


filler = st.lists(st.sampled_from(["", ",", "# a note, 'or \"two'"]), max_size=3)
cells = st.sampled_from(["a", "Total", '"b\n# c"', '"Total,\n"', "z" * 70])
tables = st.lists(st.tuples(cells, filler), max_size=12)


def table_text(rows):
    lines = (line for n, (cell, after) in enumerate(rows) for line in (f"{cell},{n}", *after))
    return "\n".join(["# made, by hand", "name,n", *lines]).encode()


@given(setups, tables, st.integers(0, 4))
def test_comments_and_the_footer_are_passed_over(setup, rows, footer):
    job = mr.Job(format=mr.csv(",", footer=footer, comment="#"), select=[F("name"), F("n")])
    expected = [(cell.strip('"'), str(n)) for n, (cell, _) in enumerate(rows)]
    if footer <= len(rows):
        assert list(setup.run(job.run, table_text(rows))) == expected[: len(rows) - footer]


@given(setups, tables)
def test_only_a_last_row_is_taken_for_a_total(setup, rows):
    job = mr.Job(format=mr.csv(comment="#"), select=F("n").integer())
    has_total = bool(rows) and rows[-1][0] == "Total"
    with quietly():
        result = setup.run(job.run, table_text(rows), on_error="skip")
    assert list(result) == [(n,) for n in range(len(rows) - has_total)]
    assert result.counters["records_skipped"] == has_total


@pytest.mark.parametrize(
    "last",
    ["SUM,3", '"Grand Total",3', " 合计：,3", ",总计", "Total: 1 row", "合\u3000计,3", "sum (1),3"],
)
def test_a_total_asks_for_footer(last, file):
    files = [file(f"who,n\nkim,3\n{last}\n\n", name) for name in ("a.csv", "b.csv")]
    with pytest.raises(mr.RecordError, match=r"a.csv, line 3: .*footer=1.*footer=0"):
        mr.access_count(files, column="who")
    assert list(mr.access_count(files, column="who", format=mr.csv(footer=1))) == [("kim", 2)]
    assert len(mr.access_count(files, column="who", format=mr.csv(footer=0))) == 2


@given(setups)
def test_a_footer_does_not_hide_the_totals_of_joined_files(setup):
    job = mr.Job(format=mr.csv(footer=1), reduce=mr.sum(mr.field("n").integer()))
    with pytest.raises(mr.RecordError, match=r"line 4: the header comes again.*footer=0"):
        setup.run(job.run, b"who,n\nkim,2\nTotal,2\n" * 2)


@given(setups, st.integers(1, 40), st.lists(st.sampled_from(["Source: us,", "x", ""]), max_size=8))
def test_notes_do_not_hide_a_total(setup, count, notes):
    text = "\n".join(["who,n", *["kim,1"] * count, f"Total,{count}", *notes]).encode()
    options = {"column": "who", "weight": "n"}
    with pytest.raises(mr.RecordError, match=rf"line {count + 2}: .*footer=1.*each note"):
        setup.run(mr.access_count, text, **options)
    format = mr.csv(footer=1 + sum(map(bool, notes)))
    assert list(setup.run(mr.access_count, text, format=format, **options)) == [("kim", count)]


@pytest.mark.parametrize("sep", ["\t", " "])
def test_a_total_is_no_visitor_under_any_name(sep, file):
    with pytest.raises(mr.RecordError, match="footer=1"):
        mr.access_count(file(f"kim{sep}3\nTotal{sep}3\n"), weight=1)


@pytest.mark.parametrize("name", ["counts", "counts.tsv", "counts.txt"])
def test_our_last_word_is_no_total(name, tmp_path):
    mr.word_count(iter(["a sum"]), tmp_path / name)
    assert mr.access_count(tmp_path / name, weight=1).to_dict() == {"a": 1, "sum": 1}


@given(setups, st.sampled_from(["Visits", "Visits,", "Visits\nin May,"]), st.integers(1, 9))
def test_joined_files_may_repeat_their_title(setup, title, count):
    text = f"{title}\nwho,n\nkim,1\nlee,2\n".encode() * count
    assert setup.run(mr.access_count, text, column="who").to_dict() == {"kim": count, "lee": count}


@pytest.mark.parametrize("word", ["TBD", "?", "n.a.", "待定"])
def test_a_stand_in_for_a_value_is_no_label(word):
    with pytest.raises(mr.RecordError, match="line 3"):
        mr.access_count(iter(["a,", "b,", f"c,{word}", "d,3"]), weight=1, format=mr.csv())


@pytest.mark.parametrize("years", ["2023,2024", "2024,2023"])
@pytest.mark.parametrize("job", [mr.dedupe, partial(mr.access_count, weight=1)])
def test_a_run_of_years_asks_for_header(job, years, file):
    with pytest.raises(mr.JobError, match="header=True"):
        job(file(f"land,{years}\nChad,1,2\n", "in.csv"))


def test_what_only_resembles_a_total_is_data():
    assert len(rows_of(["a,1", "Total Energies,2"], mr.csv(header=False))) == 2
    assert len(rows_of(["word", "total"], mr.csv(), F("word"))) == 1


def test_plain_splits_have_comments_and_footers_too():
    format = mr.fields(comment="//", footer=1)
    assert rows_of(["// x", "a b", "/ c", "(2 rows)", "//"], format) == [("a", "b"), ("/", "c")]


values = made_of("a", ",", "\t", '"', "\\", "\n", "\r\n", " ", "z" * 31, most=6).map("<{}>".format)


@given(
    setups,
    st.lists(st.tuples(values, values), min_size=1),
    st.sampled_from([",", "\t"]),
    st.sampled_from([csv.QUOTE_NONE, csv.QUOTE_ALL]),
    st.sampled_from([PAIRS, mr.record()]),
)
def test_escapes_undo_what_python_writes(setup, rows, sep, quoting, select):
    text = io.StringIO(newline="")
    writer = csv.writer(text, delimiter=sep, quoting=quoting, escapechar="\\", doublequote=False)
    writer.writerows(rows)
    job = mr.Job(format=mr.csv(sep, False, '"', escape="\\"), select=select)
    assert list(setup.run(job.run, text.getvalue().encode())) == rows


def test_the_escapes_of_mysql():
    lines = ["a\\tb\\0\t\\N", "c\\ \t5"]
    select = [F(0), F(1).integer()]
    assert rows_of(lines, mr.csv(escape="\\"), select) == [("a\tb\0", None), ("c ", 5)]


@pytest.mark.parametrize(
    ("line", "hint"),
    [("# the end", "comment='#'"), ('"6\\" nail",2', "escape="), ("End,here", "footer=")],
)
def test_an_error_names_the_option_that_would_help(line, hint):
    with pytest.raises(mr.RecordError, match=hint):
        sales(["who,n", "kim,1", "lee,2", line], amount=1)


@pytest.mark.parametrize(
    ("format", "index"), [(mr.fields(","), 2), (mr.fields(","), -3), (mr.csv(",", False), 2)]
)
def test_a_short_row_is_bad_only_where_its_field_is_needed(format, index):
    text = b"x,1,x\nnote\nx,2,x\nx,3\n"
    short = F(1) == "3"
    kept = mr.Job(format=format, where=(F(0) == "x") & ~short, select=F(index))
    assert list(PLAIN.run(kept.run, text)) == [("x",), ("x",)]
    either = mr.Job(format=format, where=(F(0) == "note") | short | (F(index) == "y"), select=F(0))
    assert list(PLAIN.run(either.run, text)) == [("note",), ("x",)]
    with pytest.raises(mr.RecordError, match=r"line 4: .*lacks.*3rd column.*'x,3'"):
        PLAIN.run(mr.Job(format=format, where=F(0) == "x", select=F(index)).run, text)


blanks = made_of(" ", "\xa0", "\u202f", "\u3000", "\u2009", most=2)


@given(setups, st.lists(st.tuples(blanks, st.sampled_from(["à", "、", '"a,\xa0"', "€"]), blanks)))
def test_wide_blanks_are_trimmed(setup, rows):
    text = "".join(f"{a}{cell}{b},{b}{cell}{a}\n{a},{b}\n" for a, cell, b in rows).encode()
    for select in (PAIRS, mr.record()):
        job = mr.Job(format=mr.csv(",", False), select=select)
        assert list(setup.run(job.run, text)) == [(cell.strip('"'),) * 2 for _, cell, _ in rows]


def test_bytes_that_resemble_a_wide_blank_stay(file):
    job = mr.Job(format=mr.csv(header=False), select=F(0))
    assert list(job.run(file(b"\xc2\xa0,1\n"), encoding="bytes")) == [(b"\xc2\xa0",)]


@pytest.mark.parametrize(
    "n", [mr.field(1).integer(errors="missing"), mr.when(mr.field(0) == "b", mr.field(1).integer())]
)
def test_a_first_row_that_need_not_convert_is_not_taken_for_a_header(n):
    with pytest.raises(mr.JobError, match="header="):
        mr.Job(format=mr.csv(), select=n).run(iter(["a,x", "b,2"]))
    assert list(mr.Job(format=mr.csv(), select=n).run(iter(["b,1", "b,2"]))) == [(1,), (2,)]
