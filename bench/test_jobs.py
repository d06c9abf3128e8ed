"""Every kind of job beside plain Python, which must give the same rows."""

import shutil
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from timeit import timeit

import pytest

from bench.lap import save
from bench.measure import task_of
from bench.suites import SUITES
from bench.task import Task

CASES = {case.name: case for case in (*SUITES["jobs"], *SUITES["wide"])}
SECONDS = 4  # of fastmr's rounds, so that their median is steady
LEAST_ROUNDS = 5


def remove(target: Path) -> None:
    shutil.rmtree(target) if target.is_dir() else target.unlink(missing_ok=True)


def prepared(task: Task, contender: str):
    module = import_module(f"{task.package}.with_{contender}")
    return partial(module.run, task, *[module.load(task.source)] if task.is_loaded else [])


# All of fastmr's come first, so that they meet the same heap whether or not Python's are run.
@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("contender", ["fastmr", "python"])
def test_job(name, contender, benchmark, rates, pytestconfig, tmp_path_factory):
    case = replace(CASES[name], mb=min(pytestconfig.getoption("mb"), CASES[name].mb))
    sources = case.sources(pytestconfig.getoption("data"))
    folders = [tmp_path_factory.mktemp("out") for _ in range(2)]
    target, other = (folder / case.output for folder in folders)
    task = Task(**task_of(case, case.contenders[0], sources, target))
    run, clear = prepared(task, contender), partial(remove, target)
    benchmark.group = name
    if contender == "fastmr":
        benchmark.pedantic(run, setup=clear, rounds=rounds_of(run))
    else:
        save(benchmark.pedantic(run), task)
        ours = replace(task, target=str(other))
        save(prepared(ours, "fastmr")(), ours)
        assert case.answer(other) == case.answer(target)
    for folder in folders:
        shutil.rmtree(folder)
    if benchmark.stats:  # None under --benchmark-disable
        rates.setdefault(name, {})[contender] = case.mb / benchmark.stats["min"]


def rounds_of(run) -> int:
    return max(int(SECONDS / timeit(run, number=1)), LEAST_ROUNDS)
