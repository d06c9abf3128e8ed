"""A job with no shuffle writes as it reads, and its limit stops the reading."""

import gzip
import io
import itertools
import json
import os
import sys
import threading
from contextlib import nullcontext

import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastmr as mr
from tests.support import on_linux, peak_growth, quietly, run_script, setups

NUMBER = mr.field(0).integer()
cells = st.integers(0, 9).map(str) | st.sampled_from(["x", '"1"'])


def first_even(rows, limit):
    """The rows of the result, and how many records were read and skipped on the way."""
    kept, read, skipped = [], 0, 0
    for cell in rows:
        if len(kept) == limit:
            break
        read, skipped = read + 1, skipped + (cell == "x")
        if cell in "02468":
            kept.append((int(cell),))
    return kept, read, skipped


def as_table(rows):
    """Each row has a line break in quotes, so that guesses at a split's end can be wrong."""
    return "".join(f'{cell},"a\nb"\n' for cell in rows).encode()


@given(
    setups,
    st.lists(cells, max_size=60),
    st.none() | st.integers(0, 12),
    st.sampled_from(["result", "stream", "file"]),
)
def test_nothing_beyond_the_limit_counts(tmp_path_factory, setup, rows, limit, target):
    job = mr.Job(
        format=mr.csv(",", False), where=NUMBER.isin([0, 2, 4, 6, 8]), select=NUMBER, limit=limit
    )
    kept, read, skipped = first_even(rows, limit)
    path = tmp_path_factory.mktemp("out") / "out.tsv"
    output = {"result": None, "stream": io.BytesIO(), "file": path}[target]
    with quietly():
        result = setup.run(job.run, as_table(rows), output=output, on_error="skip")
    counts = [result.counters[f"records_{name}"] for name in ("read", "skipped", "used")]
    assert (len(result), counts) == (len(kept), [read, skipped, len(kept)])
    if output is None:
        assert list(result) == kept
    else:
        written = path.read_bytes() if target == "file" else output.getvalue()
        assert written.decode().split() == [str(n) for [n] in kept]
    if skipped:
        with pytest.raises(mr.RecordError, match=f"line {2 * rows.index('x') + 1}:"):
            setup.run(job.run, as_table(rows))
    else:
        assert list(setup.run(job.run, as_table(rows))) == kept


@pytest.mark.parametrize("workers", [1, 3])
@pytest.mark.parametrize("size", [20, 400_000])
def test_a_mapper_is_not_blamed_for_a_record_beyond_the_limit(workers, size, file):
    def twice(line):
        yield from [(int(line), 0), (int(line), 1)]

    source = file("".join(f"{n}\n" for n in range(size)) + "x\n" * 100)
    rows = list(mr.Job(map=twice, limit=2 * size - 1).run(source, workers=workers))
    assert rows == list(itertools.product(range(size), (0, 1)))[:-1]


def test_a_limit_ends_an_endless_input():
    result = mr.Job(select=mr.record().integer(), limit=3).run(
        map(str, itertools.count()), workers=2
    )
    assert list(result) == [(0,), (1,), (2,)]


@pytest.mark.parametrize("workers", [1, 4])
def test_what_lies_beyond_the_limit_need_not_be_readable_or_writable(workers, file, tmp_path):
    file("k\n" + "a\n" * 3000 + '"line\nbreak"\n', "in/1.csv")
    file(gzip.compress(b"k\nb\n")[:-5], "in/2.csv.gz")
    job, out = mr.Job(format=mr.csv(), select=mr.field("k"), limit=3000), io.BytesIO()
    job.run(tmp_path / "in", out, workers=workers, split_size=700, memory="16MB")
    assert out.getvalue() == b"a\n" * 3000


@pytest.mark.parametrize("workers", [1, 3])
def test_an_open_file_gets_rows_before_the_input_ends(workers):
    out, written = io.BytesIO(), []

    def lines():
        for n in range(5000):
            written.append(out.tell())
            yield f"{n:04}"

    mr.Job().run(lines(), out, workers=workers, split_size=100)
    assert out.getvalue() == b"".join(b"%04d\n" % n for n in range(5000)) and written[2500] > 0


@pytest.mark.parametrize("workers", [1, 5])
def test_many_compressed_files_come_out_in_order(workers, file, tmp_path):
    texts = ["".join(f"{part} {n}\n" for n in range(part * 900)).encode() for part in range(9)]
    for part, text in enumerate(texts):
        file(gzip.compress(text), f"in/{part}.gz")
    mr.Job().run(
        tmp_path / "in", tmp_path / "out.txt", workers=workers, split_size=500, memory="10MB"
    )
    assert (tmp_path / "out.txt").read_bytes() == b"".join(texts)


def test_a_late_bad_record_leaves_no_file(tmp_path):
    with pytest.raises(mr.RecordError, match="line 5001"):
        mr.Job(select=mr.record().integer()).run(
            iter(["1"] * 5000 + ["x"]), tmp_path / "out.tsv", split_size=99
        )
    assert os.listdir(tmp_path) == []


def test_a_streamed_result_is_computed_again_to_be_read(file):
    lines = [f"{n:0100}" for n in range(3000)]
    for source, memory in ((file("\n".join(lines)), "1MB"), (iter(lines), None)):
        result = mr.Job().run(source, io.BytesIO(), memory=memory)
        assert result.counters["bytes_shuffled"] == 0
        assert [line for [line] in result] == lines
    result = mr.Job().run(iter(lines), io.BytesIO(), memory="1MB")
    assert (len(result), result.columns) == (3000, ["line"])
    with pytest.raises(mr.ResultError, match="read the output"):
        list(result)


@pytest.mark.whole_process
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("workers", [2, 16])
def test_a_large_rewrite_takes_little_memory(workers, tmp_path):
    with open(tmp_path / "in.csv", "wb") as source:
        source.writelines([b"id,day\n", *[b"%032d,20171128\n" % 7 * 100_000] * 60])
    printed = run_script(
        """
        import sys
        import fastmr as mr

        result = mr.reformat_dates(*sys.argv[1:3], column=1, workers=int(sys.argv[3]))
        peak = int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) >> 10
        print(len(result), result.counters["spills"], peak)
        """,
        tmp_path / "in.csv",
        tmp_path / "out.csv",
        workers,
    )
    rows, spills, megabytes = map(int, printed.split())
    assert (rows, spills) == (6_000_000, 0) and megabytes < 100


@pytest.mark.parametrize("wrap", [lambda pipe: pipe, mr.inputs])
@pytest.mark.parametrize("limit", [1, None])
def test_an_idle_pipe_holds_up_neither_a_limit_nor_an_error(wrap, limit):
    read, write = os.pipe()
    with open(read, "rb") as pipe, open(write, "wb", buffering=0) as writer:
        writer.write(b"1\nx\n")
        with nullcontext() if limit else pytest.raises(mr.RecordError, match="line 2"):
            job = mr.Job(select=mr.record().integer(), limit=limit)
            assert len(job.run(wrap(pipe), io.BytesIO(), workers=3)) == 1


def test_bad_records_keep_their_lines_however_many_splits_precede_them(file, tmp_path):
    lines = ["x" if n % 700 == 699 else "1" for n in range(3000)]
    source, bad = [file("\n".join(lines), name) for name in "ab"], tmp_path / "bad.txt"
    with pytest.warns(mr.SkippedRecordsWarning, match="line 700"):
        job = mr.Job(select=mr.record().integer())
        job.run(source, io.BytesIO(), on_error=bad, split_size=50, memory="32KB")
    found = [int(line.split("\t")[1]) for line in bad.read_text().splitlines()]
    assert found == [700, 1400, 2100, 2800] * 2


def test_an_open_file_is_written_only_by_the_callers_thread(file):
    class Output:
        def __init__(self):
            self.threads, self.size = set(), 0

        def write(self, data):
            self.threads.add(threading.current_thread())
            self.size += len(data)

    mr.Job().run(file("a\n" * 100_000), out := Output(), workers=3, split_size=999, memory="1MB")
    assert (out.threads, out.size) == ({threading.current_thread()}, 200_000)


def test_showing_a_streamed_result_does_not_run_it_again():
    result = mr.Job().run(iter(["a" * 100] * 3000), io.BytesIO(), memory="1MB")
    assert repr(result).endswith("(3,000 rows, in the output)")


def test_a_bad_record_comes_before_a_later_files_fault(file):
    source = [file("1\n" * 300_000 + "x\n", "a.txt"), file(b"not gzip", "b.gz")]
    with pytest.raises(mr.RecordError, match="line 300001"):
        mr.Job(reduce=mr.sum(mr.record().integer())).run(source, workers=3, split_size=10**6)


scalars = (
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False)
    | st.dates()
    | st.text("aé ")
)


def cell(value):
    if isinstance(value, bool | list):
        return json.dumps(value, separators=(",", ":"))
    return (
        ""
        if value is None
        else repr(value).removesuffix(".0")
        if type(value) is float
        else str(value)
    )


@given(
    setups,
    st.lists(st.tuples(scalars | st.tuples(scalars, scalars), scalars | st.lists(st.integers()))),
)
def test_a_mappers_pairs_are_the_same_lines_streamed_or_stored(setup, pairs):
    job = mr.Job(map=lambda line: [pairs[int(line)]])
    rows = [(*key, value) if isinstance(key, tuple) else (key, value) for key, value in pairs]
    content = "".join(f"{n}\n" for n in range(len(pairs))).encode()
    lines = setup.output(job.run, content).decode().splitlines()
    assert lines == ["\t".join(map(cell, row)) for row in rows]


@pytest.mark.parametrize("workers", [1, 2])
def test_a_mapper_streams(workers, file, tmp_path):
    job = mr.Job(map=lambda line: [((line[:2], len(line)), line)])
    source = file("".join(f"{n:0100}\n" for n in range(30_000)))
    result = job.run(source, tmp_path / "out.tsv", workers=workers, memory="8MB")
    assert (result.columns, result.counters["bytes_shuffled"]) == (["key_0", "key_1", "value"], 0)
    expected = [("00", 100, f"{n:0100}") for n in range(30_000)]
    assert (tmp_path / "out.tsv").read_text() == "".join(f"00\t100\t{row[2]}\n" for row in expected)
    assert list(result) == expected
    with pytest.raises(mr.OutputError, match="a tab"):
        mr.Job(map=lambda line: [("a\tb", 1)]).run(iter(["x"]), io.BytesIO())


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
@given(setup=setups, limit=st.sampled_from([None, 2500]))
def test_an_output_far_larger_than_its_input_is_whole_and_in_order(
    tmp_path_factory, name, setup, limit
):
    lines = [f"{number}" * 1500 for number in range(3)]
    job = mr.Job(select={"c": mr.record().chars().explode() + "x" * 40}, limit=limit)
    path = tmp_path_factory.mktemp("swollen") / name
    setup.run(job.run, "\n".join(lines).encode(), output=path)
    expected = [(char + "x" * 40,) for char in "".join(lines)][:limit]
    assert list(mr.Job(select=mr.field("c")).run(path)) == expected


@pytest.mark.whole_process
@on_linux
@pytest.mark.parametrize(
    "job",
    [
        "select=mr.record().chars().explode() + 'x' * 200",
        "select=mr.record().chars().explode() + 'x' * 200, limit=10**9",
        "select=mr.record()[0].lookup({'a': 'x' * 20_000})",
        "select=mr.record()[0].lookup({'a': 'x' * 200_000}).upper()[:9]",
        "select=mr.record()[0].lookup(mr.Job().run({'k': ['a'], 'v': ['x' * 99_999]})).upper()[:9]",
        "map=lambda line: [(line, 'x' * 1000)] * 20",
    ],
)
def test_an_output_far_larger_than_a_pipe_holds_the_budget(job, tmp_path):
    run = "source, output=os.devnull, memory='32MB', workers=2"
    code = (
        f"import io; source = io.BytesIO((b'a' * 99 + b'\\n') * 12_000); mr.Job({job}).run({run})"
    )
    assert peak_growth(code, tmp_path) < 60


def test_more_workers_do_not_cut_the_input_finer(file, tmp_path):
    """Each split costs some Python, which no two workers can run at once."""
    source, splits = file(b"0123456789abcde\n" * (2 << 20)), []
    job = mr.Job(where=mr.record().contains("x"))
    job.run(source, tmp_path / "out.txt", workers=64, progress=lambda *_: splits.append(1))
    assert 16 < len(splits) < 64
