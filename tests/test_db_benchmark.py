"""The race's ten group-by questions, against DuckDB."""

import pytest

from bench.contenders import with_duckdb, with_fastmr
from bench.suites import SUITES
from bench.task import Task


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    return SUITES["groupby"][0].input.make(2, tmp_path_factory.mktemp("groupby"))


@pytest.mark.parametrize("case", SUITES["groupby"], ids=lambda case: case.name)
def test_the_answer_is_duckdbs(case, table, tmp_path):
    def answer(contender, name, **settings):
        contender.run(Task(case.job, str(table), str(tmp_path / name), True, **settings))
        return case.answer(tmp_path / name)

    expected = answer(with_duckdb, "duckdb.tsv")
    assert answer(with_fastmr, "usual.tsv") == expected
    assert answer(with_fastmr, "spilled.tsv", memory="1MB") == expected
