"""`columns=` names the items of the pairs that Python code yields."""

import io
from collections import namedtuple
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fastmr as mr
from tests.support import setups

Stay = namedtuple("Stay", ["day", "nights"])


def run(pairs, columns, **parts):
    job = mr.Job(map=lambda line: [pairs[int(line)]], columns=columns, **parts)
    return job.run(iter(map(str, range(len(pairs)))))


@settings(max_examples=settings().max_examples // 2)
@given(setups, st.lists(st.tuples(st.sampled_from("abc"), st.integers(-9, 9)), max_size=30))
def test_a_reducers_tuples_are_spread_and_ordered_by_name(setup, pairs):
    def summary(key, values):
        numbers = list(values)
        yield key, (len(numbers), sum(numbers) / len(numbers))

    job = mr.Job(
        format=mr.fields(),
        key=mr.field(0),
        value=mr.field(1).integer(),
        reduce=summary,
        columns=["name", "n", "mean"],
        order_by=mr.desc("mean"),
    )
    groups = {key: [n for k, n in pairs if k == key] for key, _ in sorted(pairs)}
    expected = [(key, *value) for k, ns in groups.items() for key, value in summary(k, ns)]
    result = setup.run(job.run, "".join(f"{key} {n}\n" for key, n in pairs).encode())
    assert result.columns == ["name", "n", "mean"]
    assert list(result) == sorted(expected, key=lambda row: -row[2])


def test_each_item_has_a_type_of_its_own():
    day = date(2020, 1, 2)
    result = run([(("a", 1), Stay(day, 2)), (("b", 2), None)], ["who", "room", "day", "nights"])
    assert result.to_dict() == {("a", 1): (day, 2), ("b", 2): (None, None)}
    assert result.to_numpy()["day"].dtype == "datetime64[D]"
    result.write(out := io.BytesIO(), output_format="csv")
    assert out.getvalue() == b"who,room,day,nights\na,1,2020-01-02,2\nb,2,,\n"


@pytest.mark.parametrize(
    ("pairs", "width", "rows"),
    [
        ([("a", 1)], 2, [("a", 1)]),
        ([("a", [1, 2])], 2, [("a", [1, 2])]),
        ([("a", (1,))], 2, [("a", 1)]),
        ([("a", ((1, 2), "b")), ("c", (3, None))], 3, [("a", (1, 2), "b"), ("c", 3, None)]),
        ([(None, (1, 2))], 2, [(1, 2)]),
        ([(None, (1, 2))], 3, [(None, 1, 2)]),
        ([(("a", "b"), None)], 2, [("a", "b")]),
        ([("a", None)], 3, [("a", None, None)]),
        ([(0, tuple(range(1, 50)))], 50, [tuple(range(50))]),
        ([], 1, []),
        ([], 4, []),
    ],
)
def test_shapes(pairs, width, rows):
    names = [f"c{n}" for n in range(width)]
    result = run(pairs, names)
    assert (result.columns, list(result)) == (names, rows)


def test_aggregates_after_a_mapper():
    pairs = [(("a", "b"), 1), (("a", "b"), 2), (("b", "a"), 5)]
    result = run(pairs, ["x", "y", "n"], reduce=mr.sum(), order_by=mr.desc("n"))
    assert (result.columns, list(result)) == (["x", "y", "n"], [("b", "a", 5), ("a", "b", 3)])
    hottest = run([("k", (9, "mon")), ("k", (10, "tue"))], ["k", "heat", "day"], reduce=mr.max())
    assert list(hottest) == [("k", 10, "tue")]
    assert run([], ["x", "y", "n"], reduce=mr.count()).columns == ["x", "y", "n"]


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        ([("a", 1)], "has 3 names, and the pairs fill 2 columns: 1 for the key, 1 for the value"),
        ([(("a", "b"), (1, 2))], "fill 4 columns"),
        ([("a", (1, 2)), ("a", (1, 2, 3))], "values of one shape.* tuples of 2 and tuples of 3"),
        ([("a", (1, 2)), (("a", "b"), 1)], "keys of one shape.* single values and tuples of 2"),
    ],
)
def test_pairs_that_do_not_fit_are_an_error(pairs, message):
    with pytest.raises(mr.JobError, match=message):
        run(pairs, ["a", "b", "c"])


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"columns": ["a"]}, "names the pairs of a Python mapper"),
        ({"map": print, "columns": "ab"}, "a list of different names"),
        ({"map": print, "columns": ["a", "a"]}, "a list of different names"),
        ({"map": print, "columns": ["a", "b"], "order_by": "key_0"}, "the columns are 'a', 'b'"),
    ],
)
def test_a_mistake_is_reported_at_once(parts, message):
    with pytest.raises(mr.JobError, match=message):
        mr.Job(**parts)
