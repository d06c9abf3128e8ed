"""A job with no shuffle is ordered by any field or expression."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastmr as mr
from tests.support import setups

F = mr.field
SALES = 'item,price\r\n"tea, black",10\r\njam,9\r\nink,\r\n"a\nb",9.0\r\n'
rows = st.lists(st.tuples(st.text("abé", min_size=1, max_size=2), st.integers(-9, 30)), max_size=40)


@given(setups, rows, st.none() | st.integers(0, 9))
def test_terms_need_not_be_selected_and_ties_keep_their_order(setup, rows, limit):
    content = "id,name,n\n" + "".join(f"{i},{name},{n}\n" for i, (name, n) in enumerate(rows))
    order = [mr.desc(F("n").integer() % 4), "name"]
    job = mr.Job(format=mr.csv(), select=F("id").integer(), order_by=order, limit=limit)
    expected = sorted(range(len(rows)), key=lambda i: (-(rows[i][1] % 4), rows[i][0]))
    assert list(setup.run(job.run, content.encode())) == [(i,) for i in expected[:limit]]


def test_a_total_sort_writes_whole_records(file, tmp_path):
    source, out = file(SALES, "sales.csv"), tmp_path / "out.csv"
    result = mr.Job(order_by=mr.desc(F("price").number())).run(source, out)
    assert out.read_bytes() == b'item,price\r\n"tea, black",10\r\njam,9\r\n"a\nb",9.0\r\nink,\r\n'
    assert result.columns == ["item", "price"]
    assert [item for item, _ in mr.Job(order_by="item").run(source)][:2] == ["a\nb", "ink"]


def test_a_name_is_a_result_column_first_and_otherwise_a_field(file):
    source = file(SALES, "sales.csv")
    job = mr.Job(select={"price": F("item")}, order_by="price")
    assert list(job.run(source)) == [("a\nb",), ("ink",), ("jam",), ("tea, black",)]
    job = mr.Job(select={"name": F("item")}, order_by="price")
    assert list(job.run(source)) == [("ink",), ("tea, black",), ("jam",), ("a\nb",)]
    assert list(mr.Job(order_by=mr.desc("line")).run(iter("ab"))) == [("b",), ("a",)]
    assert list(mr.Job(order_by=mr.record().integer()).run(iter(["10", "9"]))) == [("9",), ("10",)]


def test_the_fields_of_other_sources(file, tmp_path):
    lines = [json.dumps({"a": {"n": n}}) for n in (10, 9, 1e2)]
    found = mr.Job(order_by="a.n").run(file("\n".join(lines), "a.jsonl"))
    assert list(found) == [(lines[1],), (lines[0],), (lines[2],)]
    table = {"name": np.array(["x", "y"]), "n": np.array([10, 9])}
    stored = mr.Job().run(table, sheet := tmp_path / "a.xlsx")
    for source in (table, stored, sheet):
        assert list(mr.Job(select=F("name"), order_by="n").run(source)) == [("y",), ("x",)]
        assert list(mr.Job(order_by="n").run(source)) == [("y", 9), ("x", 10)]


def test_groups_are_ordered_by_an_expression_of_their_keys():
    key = mr.record()
    job = mr.Job(key=key, reduce=mr.count(), order_by=mr.desc(key.number()))
    found = list(job.run(iter(["9", "1.10", "10", "1.1", "9"])))
    assert found == [("10", 1), ("9", 2), ("1.1", 1), ("1.10", 1)]
    with pytest.raises(mr.JobError, match="expressions of the keys"):
        mr.Job(key=key.lower(), reduce=mr.count(), order_by=key.number())


def test_mistakes(file):
    with pytest.raises(mr.JobError, match="the columns are 'n'; nor is it a field"):
        mr.Job(format=mr.fields(), select={"n": F(0)}, order_by="m")
    with pytest.raises(mr.JobError, match="no column 'cost'; the columns are 'item', 'price'"):
        mr.Job(order_by="cost").run(file(SALES, "sales.csv"))
    with pytest.raises(mr.JobError, match="takes names of result columns"):
        mr.Job(map=lambda line: [], order_by=mr.desc(mr.record()))
    with pytest.raises(mr.RecordError, match=r"line 2: 'tea, black'.* is not a number"):
        mr.Job(order_by=F("item").number()).run(file(SALES, "sales.csv"))
