"""`fastmr run` gives a field the kind of all its values, wherever they lie in the input."""

import re

import click
import pytest

from fastmr.cli import sample
from tests.cli.support import run

HUGE = 2**53 + 1
# The many values, the few others, a query, and its answer.
CASES = [
    ("1", ["0.5"], "--agg 'sum(x)'", "40.5"),
    ("1", ["0.5"], "--order-by x --top 1 --select x", "0.5"),
    ("1", ["0.5"], "--where 'x < one' --agg 'count()'", "1"),
    ("1", [HUGE], "--agg 'sum(x)'", HUGE + 40),
    ("1.00", [HUGE], "--agg 'max(x)'", HUGE),
    ("", [HUGE], "--agg 'max(x)'", HUGE),
    ("1", [HUGE], "--where 'x > x - one' --agg 'count()'", "41"),
    ("1", [HUGE], f"--where 'x == {HUGE - 1}' --agg 'count()'", "0"),
    ("NA", [HUGE, HUGE + 2], "--agg 'variance(x)'", "2"),
    ("NA", ["9", "10"], "--agg 'max(x)'", "10"),
    ("2024-03-04", ["2024-03-04 10:30"], "--agg 'max(x)'", "2024-03-04 10:30:00"),
    ("099", ["1000"], "--agg 'max(x)'", "1000"),
    ("100", ["099"], "--agg 'min(x)'", "099"),
]
pytestmark = pytest.mark.filterwarnings("ignore::fastmr.SkippedRecordsWarning")


@pytest.fixture(autouse=True)
def small_samples(monkeypatch):
    monkeypatch.setattr(sample, "RECORDS", 10)
    monkeypatch.setattr(sample, "STREAM_BYTES", 50)


def table(values):
    return "one,x\n" + "".join(f"1,{value}\n" for value in values)


@pytest.mark.parametrize(("many", "few", "query", "answer"), CASES)
def test_a_files_answer_does_not_depend_on_its_first_values(many, few, query, answer, file, capsys):
    early, late = file(table(few + [many] * 40), "a.csv"), file(table([many] * 40 + few), "b.csv")
    exec(run(query, late, "--explain"), {})
    found = [run(query, early), run(query, late), run(query, late, "--on-error", "skip")]
    assert [*found, capsys.readouterr().out] == [f"{answer}\n"] * 4


@pytest.mark.parametrize(
    ("many", "few", "flags", "said"),
    [
        ("1", "0.5", "", "it has a fraction"),
        ("1", "0.5", "--on-error skip", "with int() or float()"),
        ("099", "1000", "", "with str() or int()"),
        ("1", "ten", "", "'ten' in column 'x' is not an integer"),
    ],
)
def test_a_stream_that_refutes_its_start_is_an_error(many, few, flags, said):
    with pytest.raises(click.ClickException, match=re.escape(said)):
        run(f"- --format csv --agg 'max(x)' {flags}", input=table([many] * 40 + [few]))


@pytest.mark.parametrize(
    ("many", "few"), [("1", HUGE), ("", HUGE), ("1.00", 1.5), ("2024-03-04", "2024-03-04 10:30:00")]
)
def test_a_stream_loses_nothing_of_a_later_value(many, few):
    assert run("- --format csv --agg 'max(x)'", input=table([many] * 40 + [few])) == f"{few}\n"


def test_rows_that_were_printed_are_not_printed_again(file, tmp_path):
    late = file(table(["1"] * 40 + ["0.5"]), "late.csv")
    with pytest.raises(click.ClickException, match="it has a fraction"):
        run("--select 'x * 3'", late)
    run("--select 'x * 3' -o", out := tmp_path / "out.tsv", late)
    assert out.read_text() == "3\n" * 40 + "1.5\n"


def test_a_join_has_the_kinds_of_its_rows_and_exact_keys(file):
    left = file(table([1] * 40 + [0.5, HUGE]), "left.csv")
    right = file(f"one,y\n1,{HUGE - 1}\n", "right.csv")
    assert run("--on one --agg 'min(x)'", left, "--join", right) == "0.5\n"
    ids = file(table([HUGE]), "ids.csv")
    assert run("--on 'x + 0 == y + 0' --agg 'count()'", ids, "--join", right) == "0\n"


@pytest.mark.parametrize(
    "values",
    [
        ['"9,5"', '"10,5"'],
        ['"9,000"', '"10,000"'],
        ['"9.000,5"', '"10.000,5"'],
        ["$9", "$10"],
        ["9 ms", "10 ms"],
        ["01/02/2017", "02/01/2016"],
        [f"10:{minute}" for minute in range(10, 30)] + ["9:05"],
        ["pending"] * 20 + ["9", "10"],
    ],
)
def test_what_is_nearly_a_number_or_a_time_is_not_ranked_as_text(values, file):
    with pytest.raises(click.ClickException, match="line 2"):
        run("--agg 'max(x)' --sep ,", file(table(values), "in.csv"))


@pytest.mark.parametrize(
    "values",
    [
        ["192.168.100.5", "192.168.100.6"],
        ["1.2.10", "1.2.11"],
        ["March", "May"],
        ["09:05", "10:00"],
    ],
)
def test_what_only_has_digits_or_a_months_name_stays_text(values, file):
    assert run("--agg 'max(x)'", file(table(values), "in.csv")) == f"{values[1]}\n"
