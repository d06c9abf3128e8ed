"""How a job's parts fit together, and the names of its columns."""

import functools
import io
import json
import pickle

import pytest

import fastmr as mr

A, B, N = mr.field(0), mr.field(1), mr.field(2)
PIPES = mr.fields("|")


def test_with_field_keeps_the_other_bytes(file):
    record = mr.record().with_field("b", mr.field("b").number() * 2).with_field("a", "x;y")
    out = io.BytesIO()
    mr.Job(format=mr.csv(), select=record).run(file('a;b;c\r\n1; "2" ;"z"\r\n3;NA;\n'), out)
    assert out.getvalue() == b'a;b;c\r\n"x;y"; "4" ;"z"\r\n"x;y";NA;\n'


def test_columns_are_named(file):
    source, city = file("City,n,m,m\nOslo,1,2,3\n"), mr.field("city")

    def columns(**parts):
        return mr.Job(format=mr.csv(header=True), **parts).run(source).columns

    assert columns() == ["City", "n", "m", "m_3"]
    assert columns(key=city.lower(), reduce=mr.count()) == ["city", "count"]
    assert columns(key=A, reduce=mr.top(1, mr.field("n"))) == ["key", "n"]
    assert columns(key=(A, B), reduce={"best": mr.top(1, mr.field("n"))}) == [
        "key_0",
        "key_1",
        "best",
    ]
    assert list(mr.Job(key=mr.filename()).run(source)) == [(str(source),)]


@pytest.mark.parametrize("memory", [None, "16KB"])
def test_a_result_is_the_next_source(memory):
    counts = mr.word_count((f"w{n % 1000} w{n % 7}" for n in range(3000)), memory=memory)
    job = mr.Job(where=mr.field("count") > 3, reduce=mr.collect(mr.field("word")))
    assert list(job.run(counts, workers=3, memory=memory)) == [([f"w{n}" for n in range(7)],)]
    with pytest.raises(mr.JobError, match="'word', 'count'"):
        mr.Job(key=mr.field("n")).run(counts)


@pytest.mark.parametrize(
    ("header", "columns"),
    [("a_2,a,a", "a_2 a a_2_"), ("a,a,a_1", "a a_1_ a_1"), ("field_1,,b", "field_1 field_1_ b")],
)
def test_a_generated_name_takes_no_other_columns(header, columns):
    result = mr.Job(format=mr.csv(header=True)).run(iter([header, "1,2,3"]))
    assert (result.columns, list(result)) == (columns.split(), [("1", "2", "3")])


def test_a_generated_name_takes_no_other_expressions():
    job = mr.Job(format=mr.csv(), select=[mr.field("a"), mr.field("a"), mr.field("value_0")])
    result = job.run(iter(["a,value_0", "1,2"]))
    assert (result.columns, list(result)) == (["value_0_", "value_1", "value_0"], [("1", "1", "2")])


def test_a_job_is_frozen():
    for name in ("limit", "limt"):
        with pytest.raises(AttributeError):
            setattr(mr.Job(), name, 3)


def test_a_result_is_one_input():
    inputs = mr.inputs(mr.word_count(iter(["a b a"])))
    assert [input.name for input in inputs] == ["<table>"]
    assert mr.access_count(inputs, weight=1).to_dict() == {"a": 2, "b": 1}
    with pytest.raises(mr.JobError, match="cannot be mixed"):
        mr.dedupe([*inputs, __file__])


def test_every_public_name_is_listed():
    assert {*mr.__all__, "Order", "Row"} <= set(dir(mr))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: mr.Job(format=mr.csv(), where=A > 5), "compares text with an integer"),
        (lambda: mr.Job(format=mr.csv(header=True), where=A > 5, order_by="x"), "compares text"),
        (lambda: A == "a" and B == "b", "&"),
        (lambda: mr.Job(format=PIPES, reduce=mr.sum(A)), "needs numbers"),
        (lambda: mr.Job(format=PIPES, key=A.month()), r"\.date\(\)"),
        (lambda: mr.Job(format=PIPES, key="name"), r"field\('name'\)"),
        (lambda: mr.Job(format=PIPES, key=A, order_by="n"), "the columns are 'key'"),
        (lambda: mr.Job(format=mr.access_log(), key=mr.field("ip")), "'host', 'user'"),
        (lambda: mr.Job(key=mr.record(), reduce=mr.count), "parentheses"),
        (lambda: mr.Job(key=mr.record(), select=mr.record()), "select="),
        (lambda: mr.Job(key=A).run(iter([])), "format="),
        (lambda: A.lookup([1]), "mapping"),
        (lambda: A["a":], "sliced"),
        (lambda: A[:1.5], "sliced"),
        (lambda: A.split(1), "separator"),
        (lambda: A.isin(1), "collection"),
        (lambda: A.number(unit=1), "unit="),
        (lambda: A.integer(thousands=1), "thousands="),
        (lambda: A.date(1), "format"),
        (lambda: mr.csv(quote=1), "quote="),
        (lambda: mr.Job(format=PIPES, reduce=mr.top(1, by=1)), r"field\(1\)"),
        (lambda: mr.Job(order_by=1), "order_by="),
        (lambda: mr.Job(format=PIPES, key=A, order_by=A), "order_by="),
        (lambda: mr.Job(key=mr.record(), combine=zip, reduce=mr.count()), "map="),
        (lambda: mr.dedupe(3), "a source is"),
        (lambda: A.date("%Q"), "%Q"),
        (lambda: mr.dedupe(iter([]), worker=2), "no option 'worker'"),
        (lambda: mr.dedupe(iter([]), memory="lots"), "memory="),
        (lambda: mr.dedupe(iter([]), on_error="ignore"), "on_error="),
        (lambda: mr.dedupe(iter([]), encoding="klingon"), "encoding="),
        (lambda: mr.dedupe(iter([]), partitions=2), "folder"),
    ],
)
def test_a_mistake_is_reported_before_any_data_is_read(make, message):
    with pytest.raises(mr.JobError, match=message):
        make()


def test_an_expression_that_reuses_itself_is_planned_once():
    """Walked as a tree, this would have 2**200 nodes."""

    def root(x):
        for _ in range(200):
            x = (x + 2 / x) / 2
        return x

    one, other = root(mr.record().number()), root(mr.record().number())
    job = mr.Job(where=one == other, key={"root": one}, reduce=mr.count())
    assert list(job.run(iter(["1", "1"]))) == [(root(1.0), 2)]
    with pytest.raises(mr.JobError, match="not text"):
        mr.Job(select=one.lower())


def test_what_a_branch_shares_with_all_rows_is_computed_once():
    x, expected = mr.record().number(), [1.0, -1.0]
    for _ in range(100):
        x = mr.when(mr.record() != "-1", x / 2, 0) + x
        expected[0] += expected[0] / 2
    assert [value for (value,) in mr.Job(select=x).run(iter(["1", "-1"]))] == expected


@pytest.mark.parametrize("is_left_deep", [True, False])
def test_a_chain_of_conditions_may_be_longer_than_the_stack(is_left_deep):
    tests = [mr.record().integer() == 2 * n for n in range(2000)]
    condition = functools.reduce(lambda a, b: a | b if is_left_deep else b | a, tests)
    job = pickle.loads(pickle.dumps(mr.Job(where=condition, map=keyed, reduce=mr.count())))
    lines = (f"{n:01000}" for n in range(2000))  # enough for worker processes
    assert list(job.run(lines, workers=2)) == [("even", 1000)]


def keyed(line):
    yield "even", line


def test_a_list_of_lists(tmp_path):
    inner = mr.Job(format=mr.fields(), key=mr.field(0), reduce=mr.collect(mr.field(1)))
    lists = inner.run(iter(["a \x01", 'a "', "b é"]))
    result, expected = mr.Job(reduce=mr.collect(mr.field(1))).run(lists), [["\x01", '"'], ["é"]]
    result.write(tmp_path / "out.jsonl")
    assert list(result) == [(expected,)] and result.to_polars().rows() == [(expected,)]
    assert json.loads((tmp_path / "out.jsonl").read_text()) == {"collect": expected}
