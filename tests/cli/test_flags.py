"""Whatever a job takes, and whatever its errors advise, can be typed."""

import ast
import inspect
import re
import shlex
from functools import cache
from pathlib import Path

import pytest

import fastmr as mr
from fastmr.cli import commands
from fastmr.cli.formats import FORMAT_FLAGS
from fastmr.cli.options import column, unescaped
from fastmr.errors import Option

each_job = pytest.mark.parametrize("job", mr.jobs.__all__)

# The options of what a job does not use, which its errors therefore cannot name.
TABLE = {name for flag in FORMAT_FLAGS for name in (*flag.opts, *flag.secondary_opts)}
FRACTION, DATE = {"--decimal", "--unit"}, {"--date-format"}
NUMBER, RANKING = {"--thousands", *FRACTION}, {"--top", "--k"}
WORDS, VISITS = {"--delimiters"}, {"--column", "--weight"}
UNUSED = {
    "word_count": TABLE | NUMBER | DATE | VISITS | {"--k"},
    "dedupe": NUMBER | DATE | RANKING | WORDS | VISITS,
    "date_count": NUMBER | RANKING | WORDS | {"--weight"},
    "reformat_dates": NUMBER | RANKING | WORDS | {"--weight"},
    "hottest_days": WORDS | VISITS | {"--top"},
    "access_count": FRACTION | DATE | WORDS | {"--k"},
}
UNUSED |= {
    job: flags | {"--key", "--keep", "--by"} for job, flags in UNUSED.items() if job != "dedupe"
}
# The arguments of jobs, expressions and joins that no built-in job passes.
ONLY_IN_PYTHON = {
    "--year",
    "--default",
    "--count",
    "--errors",
    "--formats",
    "--how",
    "--on",
    "--seed",
    "--order-by",
    "--columns",
    "--fraction",
    "--n",
    "--name",
    "--q",
    "--translate",
}


def command_of(job):
    return commands.commands[job.replace("_", "-")]


def flags_of(job):
    return {name for flag in command_of(job).params for name in (*flag.opts, *flag.secondary_opts)}


def flags_in(text):
    return set(re.findall(r"(?<!\S)--[a-z-]+", text))


def hint_as_flags(call):
    """What a call in the source would show in a shell, if it makes a hint."""
    texts = [a.value if isinstance(a, ast.Constant) else ... for a in call.args]
    match getattr(call.func, "id", None), texts:
        case "Option", [str(), *_]:
            return Option(*texts).as_flag()
        case "bad_option" | "require", [str(name), *_]:
            return Option(name).as_flag()
        case "Advice", [_, str(shell)]:
            return shell
    return ""


@cache
def hinted_flags():
    package = Path(mr.__file__).parent
    files = [path for path in package.rglob("*.py") if path.parent.name != "hadoop"]
    nodes = [node for path in files for node in ast.walk(ast.parse(path.read_bytes()))]
    return flags_in(" ".join(hint_as_flags(node) for node in nodes if isinstance(node, ast.Call)))


@each_job
def test_each_option_that_a_hint_names_has_a_flag(job):
    assert {"--overwrite", "--no-quote", "--sep", "--thousands", "--top"} <= hinted_flags()
    assert hinted_flags() - UNUSED[job] - ONLY_IN_PYTHON <= flags_of(job)


AWKWARD_CELLS = [
    "1,5",
    "1 234",
    "1.234",
    "0.250",
    "5kg",
    "many",
    "01/02/2017",
    "1511658000",
    "Mar 4 09:00:00",
    "2024-03-04 09:00 CST",
    '"a"b',
    '"a',
    "\udcff",
]


@each_job
def test_errors_advise_only_flags_of_their_command(job, file):
    columns = {"column": 1} if "date" in job else {"weight": 1} if job == "access_count" else {}
    advised = set()
    for cell in AWKWARD_CELLS:
        for row in (f"20200101;{cell}", f"{cell};20200101"):
            text = f"20200101;20200101\n{row}\n".encode(errors="surrogateescape")
            try:
                list(getattr(mr, job)(file(text, "in.csv"), **columns))
            except mr.FastMRError as error:
                advised |= flags_in(error.message.with_flags())
    assert advised and advised <= flags_of(job)


@each_job
def test_each_option_has_a_flag_and_each_help_an_example(job):
    options = {*inspect.signature(getattr(mr, job)).parameters, *mr.RunOptions.__annotations__}
    if "format" in options:
        options |= {*inspect.signature(mr.csv).parameters, *inspect.signature(mr.fields).parameters}
    renamed = {"source", "client", "storage_options", "options", "translate"}
    assert {Option(name).as_flag() for name in options - renamed} <= flags_of(job)
    assert f"fastmr {command_of(job).name} " in command_of(job).epilog


@pytest.mark.parametrize("job", ["date_count", "reformat_dates", "hottest_days"])
def test_the_help_shows_the_jobs_defaults(job):
    helps = {flag.name: getattr(flag, "help", "") for flag in command_of(job).params}
    shown = {
        n: found[1]
        for n, text in helps.items()
        if (found := re.search(r"\[default: (.+)\]", text or ""))
    }
    assert shown
    for name, text in shown.items():
        value = column(text) if "column" in name else text
        assert str(value) == str(getattr(mr, job).__kwdefaults__[name])


@pytest.mark.parametrize("value", ["\t", "\1", "\\", "'", "|", " ", "¦"])
def test_a_hints_value_can_be_pasted_into_a_shell(value):
    _, typed = shlex.split(Option("sep", value).as_flag())
    assert unescaped(typed) == value
