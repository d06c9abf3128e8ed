"""Whole rows of a table: as they were read in its own format, and as columns anywhere else."""

import io
import json
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastmr as mr
from tests import reference
from tests.support import run_script, setups

F = mr.field
HEADER, ROWS = "\ufeffid; note\r\n", ["3; pad \r\n", '1;"two\nlines"\r\n', '2;"""q"""\r\n']
VALUES = [("3", "pad"), ("1", "two\nlines"), ("2", '"q"')]
BEST = mr.top(2, by=F("id").integer(), select=mr.record())
JOBS = {
    "filter": (mr.Job(format=mr.csv(), where=F("id") != "2"), [0, 1]),
    "sort": (mr.Job(format=mr.csv(), order_by="id"), [1, 2, 0]),
    "top": (mr.Job(format=mr.csv(), reduce=BEST), [0, 2]),
}


@pytest.mark.parametrize("memory", [None, "16KB"])
@pytest.mark.parametrize("name", JOBS)
def test_rows_stay_as_read_or_are_spread(name, memory, file, tmp_path):
    (job, kept), empty = JOBS[name], ";\r\n" * 1000  # enough to stream
    source = file(HEADER + ROWS[0] + empty + HEADER + "".join(ROWS[1:]).strip(), "in.csv")
    for output in ("out.csv", "out.jsonl"):
        result = job.run(source, tmp_path / output, memory=memory)
    assert (tmp_path / "out.csv").read_bytes().decode() == HEADER + "".join(ROWS[i] for i in kept)
    objects = map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())
    assert list(objects) == [dict(zip(("id", "note"), VALUES[i])) for i in kept]
    assert name == "top" or list(result) == [VALUES[i] for i in kept]


@pytest.mark.parametrize(
    ("name", "text", "output", "written"),
    [
        ("in.tsv", "k\tv\na\t b\n", "out.tsv", "k\tv\na\t b\n"),
        ("in.tsv", "k\tv\na\t b\n", "out.csv", "k,v\na,b\n"),
        ("in.csv", "k,v\na, b\n", "out.tsv", "a\tb\n"),
        ("in.csv", "Report\nk|v\na| b\n", "out.csv", "k|v\na| b\n"),
        ("in.dat", "k|v\na| b\n", "out.csv", "k,v\na,b\n"),
    ],
)
def test_the_separator_or_the_name_says_which_format_is_its_own(name, text, output, written, file):
    source = file(text, name)
    mr.Job(format=mr.csv(), where=F("k") == "a").run(source, source.with_name(output))
    assert source.with_name(output).read_text() == written


def test_later_files_take_the_layout_of_the_first(file, tmp_path):
    files = [file("k,v\na, 1\n", "a.csv"), file("", "b.csv"), file('V\tK\n2,5\t"b\n', "c.csv")]
    result = mr.Job(format=mr.csv(header=True)).run(files, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == 'k,v\na, 1\n"""b","2,5"\n'
    assert list(result) == [("a", "1"), ('"b', "2,5")]
    pairs = mr.Job(format=mr.csv(header=True), map=lambda row: [(row["k"], row["v"])])
    assert list(pairs.run(files)) == list(result)
    with pytest.raises(mr.InputError, match="other columns"):
        pairs.run([*files, file("k,w\nc,3\n", "d.csv")])


def test_a_whole_record_must_have_every_column():
    job = mr.Job(format=mr.csv(), where=F("k") != "x")
    with pytest.raises(mr.RecordError, match=r"line 5: .*lacks"):
        job.run(iter(["k,v", "a,1", "x", "b,2", "c", "d,3"]), io.BytesIO())


cells = st.sampled_from(["a", "b", " a", '"a\nb"', '"b\na"', '"x,""y"""', ""])
rows = st.lists(st.builds("{},{}".format, st.integers(1, 3), cells), min_size=1, max_size=30)


@given(setups, rows, st.sampled_from(["", "id,note\n"]), st.booleans())
def test_dedupe_compares_rows(setup, rows, header, keep_order):
    content = (header + "\n".join(rows)).encode()
    unique = list(dict.fromkeys(rows)) if keep_order else sorted(set(rows))
    expected = (header + "".join(f"{row}\n" for row in unique)).encode()
    options = {"format": mr.csv(), "keep_order": keep_order}
    assert setup.output(mr.dedupe, content, **options) == expected
    table = reference.table(expected)[bool(header) :]
    assert list(setup.run(mr.dedupe, content, **options)) == [(n, c.strip(" ")) for n, c in table]


@pytest.mark.parametrize(
    ("name", "text", "format", "written"),
    [
        ("a.csv", "z,y\nb,c\nz,y\na,c\n", None, "z,y\na,c\nb,c\n"),
        ("a.tsv", "z\ty\nb\tc\na\tc\n", mr.csv(), "z\ty\na\tc\nb\tc\n"),
        ("a.tsv", "z\ty\na\tc\n", None, "a\tc\nz\ty\n"),
        ("a.csv", "z\nb\nz\na\n", None, "z\na\nb\n"),
        ("a.csv", "z,1 May 2020\na,x\n", None, "a,x\nz,1 May 2020\n"),
        ("a.csv", "z,y\na,c\n", mr.csv(header=False), "a,c\nz,y\n"),
        ("a.csv", "z,y\na,c\n", mr.lines(), "a,c\nz,y\n"),
        ("a.csv", "z,9\na,1\n", mr.csv(header=True), "z,9\na,1\n"),
        ("a.csv", "Title\nz,y\nb,1\na,2\n", None, "Title\nz,y\na,2\nb,1\n"),
        ("a.csv", "z,y\nb\na,2,3\nb\n", None, "z,y\na,2,3\nb\n"),
        ("a.csv", "x,,y\nz,y,x\nb,b,1\na,a,2\n", None, "x,,y\nz,y,x\na,a,2\nb,b,1\n"),
        ("a.csv", "T,,\nz,y,x\nb,b,b\na,a,a\n", None, "T,,\nz,y,x\na,a,a\nb,b,b\n"),
        ("a.csv", "T,2024\nz,y,x\nb,b,b\na,a,a\n", None, "T,2024\nz,y,x\na,a,a\nb,b,b\n"),
        ("a.txt", "z,y\na,c\n", None, "a,c\nz,y\n"),
    ],
)
def test_the_first_row_that_dedupe_writes(name, text, format, written, file, tmp_path):
    mr.dedupe(file(text, name), tmp_path / f"out-{name}", format=format)
    assert (tmp_path / f"out-{name}").read_text() == written


def test_no_cell_is_lost_when_a_wide_row_is_spread(file):
    with pytest.raises(mr.ResultError, match="more fields"):
        list(mr.dedupe(file("k,v\na,1\nb,2\nc,3,4\n", "in.csv")))


@pytest.mark.parametrize(
    ("cell", "format", "written"),
    [
        ("２０２１０３０４", None, "2021-03-04"),
        ("2021/3/4\xa0９:05", None, "2021-03-04 9:05"),
        ("０４.03.2021 09:05", "%d.%m.%Y %H:%M", "2021-03-04 09:05"),
    ],
)
def test_a_rewritten_date_may_have_wide_digits_and_blanks(cell, format, written):
    result = mr.reformat_dates(iter([f"a,{cell}"]), column=1, date_format=format)
    assert list(result) == [(f"a,{written}",)]


def test_a_rewrite_keeps_comments_and_footers_and_drops_joined_headers(file, tmp_path):
    text = "n,day\n# x\n1,20200102\nn,day\n2,20200103\nTotal,2"
    files, format = [file(text, "a.csv"), file(text, "b.csv")], mr.csv(footer=1, comment="#")
    for name in ("out.csv", "out.tsv"):
        assert len(mr.reformat_dates(files, tmp_path / name, column=1, format=format)) == 4
    body = "# x\n1,2020-01-02\n2,2020-01-03\nTotal,2"
    assert (tmp_path / "out.csv").read_text() == f"n,day\n{body}\n{body}"
    assert (tmp_path / "out.tsv").read_text() == "1\t2020-01-02\n2\t2020-01-03\n" * 2


@pytest.mark.parametrize("encoding", ["utf-8", "bytes"])
@pytest.mark.parametrize("copies", [1, 60])
def test_python_gets_the_same_row_of_any_width(copies, encoding, file):
    lines = [("é, b ," * copies)[:-1], ('"c,""d""\n",,' * copies)[:-1]]
    values = [("é", "b") * copies, ('c,"d"\n', "") * copies]
    if encoding == "bytes":
        values = [tuple(value.encode() for value in row) for row in values]
    source, format = file("\n".join(lines)), mr.csv(header=False)
    mapped = mr.Job(format=format, map=lambda row: [(row["field_1"], tuple(row))])
    assert [row for _, row in mapped.run(source, encoding=encoding)] == values
    reduced = mr.Job(format=format, reduce=lambda _, rows: ((0, tuple(row)) for row in rows))
    assert [row for _, row in reduced.run(source, encoding=encoding)] == values


def wide_table(columns, rows):
    return ",".join(f"c{n}" for n in range(columns)) + "\n" + ("17," * columns + "\n") * rows


@pytest.mark.whole_process
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_mapper_over_a_wide_table_keeps_the_budget(file):
    code = """
        import sys, fastmr as mr
        def peak():
            with open("/proc/self/status") as status:
                return next(int(line.split()[1]) for line in status if "VmHWM" in line)
        def mapper(row):
            yield row["c19999"], peak()
        before, job = peak(), mr.Job(format=mr.csv(header=True), map=mapper, reduce=mr.max())
        [(value, most)] = job.run(sys.argv[1], memory="64MB", workers=1)
        print(value, (max(most, peak()) - before) // 1024)
    """
    value, megabytes = run_script(code, file(wide_table(20_000, 300))).split()
    assert value == "17" and int(megabytes) < 64


def test_the_work_of_planning_grows_with_the_columns(file):
    def calls(columns):
        source, count = file(wide_table(columns, 2)), 0

        def note(*_):
            nonlocal count
            count += 1

        sys.setprofile(note)
        try:
            rows = list(mr.Job(format=mr.csv(header=True), order_by="c1").run(source, workers=1))
        finally:
            sys.setprofile(None)
        assert rows == [("17",) * columns] * 2
        return count

    assert calls(2000) < 5 * calls(500)


@pytest.mark.parametrize("name", ["out.jsonl", "out.tsv", "out.parquet"])
def test_a_row_that_an_output_cannot_spread_is_never_dropped(name, file, tmp_path):
    with pytest.raises(mr.ResultError, match="more fields"):
        mr.dedupe(file("k,v\na,1\nb,2\nc,3,4\n", "in.csv"), tmp_path / name, on_error="skip")


def test_only_delimited_text_has_its_dates_rewritten(file):
    with pytest.raises(mr.JobError, match="JSON Lines"):
        mr.reformat_dates(file('{"day": "20170102"}', "in.jsonl"), column="day")


@pytest.mark.parametrize(
    ("job", "rows"),
    [
        (mr.Job(where=mr.record().contains("x")), '2,"a\nx"\n'),
        (mr.Job(order_by=mr.record()), '1,b\n2,"a\nx"\n'),
        (mr.Job(limit=1), '2,"a\nx"\n'),
    ],
)
def test_a_job_that_reads_no_field_keeps_a_table_whole(job, rows, file, tmp_path):
    job.run(file('id,note\n2,"a\nx"\n1,b\n', "in.csv"), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == "id,note\n" + rows
    with pytest.raises(mr.JobError, match="header=True"):
        job.run(file("ann,x\nbo,y\n", "words.csv"), tmp_path / "words.jsonl")


def test_a_title_with_a_number_is_not_taken_for_the_header(file):
    job = mr.Job(format=mr.csv(header=True), select=mr.field(0))
    with pytest.raises(mr.JobError, match="skip_rows"):
        job.run(file("Report,2024\nname,n\nann,3\nbo,4\n"))
