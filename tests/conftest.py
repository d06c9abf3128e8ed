import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import fastmr as mr
from fastmr.core import _simd
from tests.support import OLD_OUTPUT

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile(
    "fuzz", settings.get_profile("quick"), derandomize=False, max_examples=500
)
settings.register_profile("brief", settings.get_profile("quick"), max_examples=24)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))

ROOT = Path(__file__).parent.parent


def pytest_make_parametrize_id(val, argname):
    """Bytes may be long, or hold the time as gzip's do, and every worker needs the same names."""
    return argname if isinstance(val, bytes) else None


@pytest.fixture
def public_data():
    """Public files with known answers, which are not part of the project."""
    folder = Path(os.environ.get("FASTMR_TEST_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("set FASTMR_TEST_DATA to a folder of public data")
    return folder


@pytest.fixture
def file(tmp_path):
    """Writes a file, and returns its path."""

    def write(content, name="input.txt"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture(autouse=True)
def fastest_instruction_set():
    yield
    _simd.use_instruction_set(_simd.instruction_sets()[-1])


@pytest.fixture
def source(file):
    return file("".join(f"{n:040}\n" for n in range(100_000)), "in/words")


@pytest.fixture(params=["out.tsv", "folder"])
def output(request, tmp_path):
    """An old output, which must be all that its folder holds when the test ends."""
    path = tmp_path / "outputs" / request.param
    mr.word_count(iter(["old"]), path)
    yield path
    assert os.listdir(path.parent) == [path.name]
    assert list(mr.Job().run(path)) == [(OLD_OUTPUT.strip(),)]
