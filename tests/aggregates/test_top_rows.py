"""`top(select=record())` of sources whose records are columns."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import fastmr as mr

F = mr.field
TABLE = pa.table({"shop": [*"baaab"], "price": pa.array([1, 5, 9, 7, 2], pa.int16())})
BEST = mr.top(2, by=F("price"), select=mr.record())


@pytest.mark.parametrize("memory", [None, "16KB"])
def test_the_best_rows_of_a_table_a_result_and_a_join(memory):
    job, rows = mr.Job(key=F("shop"), reduce=BEST), [("a", 9), ("a", 7), ("b", 2), ("b", 1)]
    for source in (TABLE, mr.Job().run(TABLE)):
        assert list(job.run(source, memory=memory)) == rows
    joined = job.run(mr.join(TABLE, {"shop": [*"ab"], "town": [*"AB"]}, "shop"), memory=memory)
    assert joined.columns == ["shop", "price", "town"]
    assert list(joined) == [(shop, price, shop.upper()) for shop, price in rows]


def test_they_can_be_ordered_and_keep_their_types(tmp_path):
    job = mr.Job(key=F("shop"), reduce=BEST, order_by="price")
    job.run(TABLE, tmp_path / "best.parquet")
    assert pq.read_table(tmp_path / "best.parquet") == TABLE.take([0, 4, 3, 2])
    assert list(mr.Job(reduce=BEST).run(TABLE)) == [("a", 9), ("a", 7)]
    assert list(mr.Job(reduce=BEST).run(TABLE.slice(0, 0))) == []
