"""Mappers that use `csv.reader` must be native, and give CPython's pairs for any line."""

import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fastmr as mr
from tests.support import made_of, setups
from tests.translate.support import check, is_native

USUAL = ['ann,12,"Oslo, Norway"', '"bob ""b""",7,', "cy,-1, 'x;y';\t\"z\""]
MAPPERS = []
pytestmark = pytest.mark.filterwarnings("ignore::fastmr.SkippedRecordsWarning")


def mapper(function):
    MAPPERS.append(function)
    return function


@mapper
def unpacked(line):
    name, count, town = next(csv.reader([line]))
    yield (name, town), int(count)


@mapper
def listed(line):
    row = list(csv.reader([line], skipinitialspace=True))[0]  # noqa: RUF015
    yield (row[0], row[-1]), len(row)


@mapper
def looped(line):
    for row in csv.reader([line]):
        for cell in row:
            yield cell, 1


@mapper
def from_file(line):
    reader = csv.reader(io.StringIO(line), delimiter=";", quotechar="'", skipinitialspace=True)
    for row in reader:
        yield "|".join(row), len(row)


@mapper
def several_lines(line):
    yield next(csv.reader(io.StringIO(line.replace("|", "\n"))))[-1], 1


@mapper
def other_dialects(line):
    yield next(csv.reader([line], "excel-tab"))[-1], 1
    yield next(csv.reader([line], quoting=csv.QUOTE_NONE))[0], 2


@mapper
def numbered(line):
    for place, cell in enumerate(next(csv.reader([line]))[1:]):
        yield cell, place


@pytest.mark.parametrize("function", MAPPERS)
def test_usual_lines_stay_native(function):
    job = mr.Job(map=function)
    assert is_native(job), job.explain()
    assert check(job, USUAL)["records_in_python"] == 0


@pytest.mark.parametrize("function", MAPPERS)
@settings(max_examples=settings.default.max_examples // 10)
@given(st.lists(made_of(*"\",;' \t|1é\0", '""', '","', "x" * 17, most=12), max_size=20), setups)
def test_any_line_gives_what_python_does(function, lines, setup):
    check(mr.Job(map=function), lines, setup, on_error="skip")


def test_python_gets_a_cell_over_its_limit():
    assert check(mr.Job(map=looped), ["x" * (csv.field_size_limit() + 1)]) is None


def cells(row):
    yield (row["c1"], row[-1], len(row)), int(row[0])


@pytest.mark.parametrize("width", [2, 120])
@settings(max_examples=settings.default.max_examples // 5)
@given(
    st.lists(made_of(*'1, "é', '"a,""b"', "\udcff", most=5), max_size=8),
    st.sampled_from(["skip", "raise"]),
)
def test_a_row_has_the_same_cells_and_checks(width, endings, on_error):
    lines = [",".join(f"c{number}" for number in range(width))]
    lines += ["1," * (width - 1) + "x", *("2," * (width - 2) + ending for ending in endings)]
    content = "\n".join(lines).encode(errors="surrogateescape")
    job = mr.Job(format=mr.csv(sep=",", header=True), map=cells)
    check(job, content, on_error=on_error)
    assert check(job, lines[:2])["records_in_python"] == 0
