"""Each job beside plain Python, file to file."""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from bench.answers import digest
from bench.contenders import with_fastmr, with_python
from bench.suites import WORKLOADS
from bench.task import Task

INPUTS = WORKLOADS | {"reformat_dates": WORKLOADS["date_count"]}
# fastmr's rounds last milliseconds, so it takes many for the best to be steady.
CONTENDERS = {"fastmr": (with_fastmr.run, 30), "python": (with_python.run, 3)}


@cache
def expected_digest(job: str, source: Path) -> str:
    with TemporaryDirectory() as scratch:
        target = Path(scratch, "out.tsv")
        with_python.run(Task(job, str(source), str(target)))
        return digest(target)


@pytest.mark.parametrize("contender", CONTENDERS)
@pytest.mark.parametrize("job", INPUTS)
def test_job(job, contender, benchmark, rates, pytestconfig, tmp_path):
    source = INPUTS[job].make(pytestconfig.getoption("mb"), pytestconfig.getoption("data"))
    target = tmp_path / "out.tsv"
    run, rounds = CONTENDERS[contender]
    benchmark.group = job
    benchmark.pedantic(
        run,
        args=(Task(job, str(source), str(target)),),
        setup=lambda: target.unlink(missing_ok=True),
        rounds=rounds,
    )
    assert digest(target) == expected_digest(job, source)
    if benchmark.stats:  # None under --benchmark-disable
        rates.setdefault(job, {})[contender] = source.stat().st_size / 1e6 / benchmark.stats["min"]
