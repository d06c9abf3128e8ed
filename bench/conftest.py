from pathlib import Path

import pytest

from bench.inputs import DEFAULT_FOLDER

RATES = pytest.StashKey[dict[str, dict[str, float]]]()


def pytest_addoption(parser):
    parser.addoption("--mb", type=int, default=100, help="size of each input")
    parser.addoption("--data", type=Path, default=DEFAULT_FOLDER, help="where inputs are kept")


@pytest.fixture
def rates(pytestconfig):
    """MB/s by job and contender, for the summary."""
    return pytestconfig.stash.setdefault(RATES, {})


@pytest.hookimpl(trylast=True)  # below pytest-benchmark's tables
def pytest_terminal_summary(terminalreporter, config):
    if not (jobs := config.stash.get(RATES, None)):
        return
    terminalreporter.section("throughput, best round")
    for job, rates in jobs.items():
        cells = [f"{name} {rate:6.0f} MB/s" for name, rate in sorted(rates.items())]
        if len(rates) == 2:
            cells.append(f"{rates['fastmr'] / rates['python']:6.1f}x")
        terminalreporter.line(f"{job:26}" + "    ".join(cells))
