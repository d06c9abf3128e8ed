"""A command for each built-in job."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import click

import fastmr as mr
from fastmr.cli.formats import FORMAT_FLAGS, OWN_FLAGS, take_format
from fastmr.cli.launch import launch
from fastmr.cli.options import PATHS, RUN_FLAGS, Command, column, flag, given_flags, unescaped
from fastmr.formats.schema import named_format

Job: TypeAlias = Callable[..., object]

PATHS_HELP = (
    "IN is a file, a folder, a glob, a URL, or - for standard input. Without -o, rows go to "
    "standard output; but of just two paths, the second is a new output."
)


def _command(job: Job, summary: str, example: str, *flags: click.Option) -> Command:
    name = job.__name__.replace("_", "-")
    return Command(
        name,
        callback=partial(_run, job),
        params=[PATHS, *flags, *RUN_FLAGS],
        help=f"{summary}\n\n{PATHS_HELP}",
        epilog=f"\b\nExample:\n  fastmr {name} {example}",
    )


def _run(job: Job, /, **flags: Any) -> None:
    given = given_flags(flags)
    names_its_format = not given.keys().isdisjoint(["format", "sep", *OWN_FLAGS])
    if format := take_format(given):
        given["format"] = format.term().value
        if job is mr.access_count and not names_its_format:
            job = _count_visits_in_tables
    launch(job, **given)


def _count_visits_in_tables(source: mr.Source, output: mr.Output, **options: Any) -> None:
    """A flag such as `--header` must not turn a log into a CSV unnoticed."""
    files = mr.inputs(source, options["storage_options"])
    has_names = any(isinstance(options.get(name), str) for name in ("column", "weight"))
    if not (has_names or all(named_format(file) in ("csv", "tsv", "xlsx") for file in files)):
        raise click.UsageError(
            "the input may be no CSV: add --format csv, --format fields or --sep"
        )
    mr.access_count(files, output, **options)


def _column(name: str, what: str, default: int | None = None, **settings: Any) -> click.Option:
    help = f"{what}: a number from 1, or a name."
    return flag(
        name, "COLUMN", help + f"  [default: {default}]" * bool(default), type=column, **settings
    )


_TOP = flag("--top", "N", "Keep only the first N rows.", type=int)
_DATE_FORMAT = flag("--date-format", "FORMAT", "As strptime's, such as %d/%m/%Y; or epoch.")
_THOUSANDS = flag("--thousands", "CHAR", "The mark that groups digits.", type=unescaped)
_DATE_FLAGS = [_column("--column", "The date", 6), _DATE_FORMAT, *FORMAT_FLAGS]

JOB_COMMANDS = [
    _command(
        mr.word_count,
        "Count each word.",
        "books/ -o counts.tsv --lower --top 100",
        _TOP,
        flag("--delimiters", "CHARS", "Also end words at these.", type=unescaped),
        flag("--lower", None, "Ignore letter case."),
    ),
    _command(
        mr.dedupe,
        "Keep one of each line, or of each row of a table.",
        "urls.txt.gz -o unique.txt --keep-order",
        _column("--key", "Keep one row for each value of this; repeatable", multiple=True),
        flag(
            "--keep", "first|last", "Which of a key's rows; with --by, the lowest or the highest."
        ),
        _column("--by", "Rank a key's rows by this; repeatable", multiple=True),
        flag("--keep-order", None, "In order of first appearance, not sorted."),
        *FORMAT_FLAGS,
    ),
    _command(
        mr.date_count, "Count a table's rows by date.", "orders.csv --column placed", *_DATE_FLAGS
    ),
    _command(
        mr.reformat_dates,
        "Rewrite a CSV's dates as 2017-11-28.",
        "orders.csv -o new.csv --column 6",
        *_DATE_FLAGS,
    ),
    _command(
        mr.hottest_days,
        "Find each month's hottest days.",
        "weather.csv -k 3 --temperature-column temp_max",
        flag("-k --k", "N", "Days a month.  [default: 2]", type=int),
        _column("--time-column", "The time", 1),
        _column("--temperature-column", "The temperature", 2),
        flag("--unit", "TEXT", "What may follow a temperature.  [default: c]"),
        flag("--distinct-days/--no-distinct-days", None, "Rank days, as by default, or readings."),
        flag("--decimal", "CHAR", "The decimal mark: . or ,"),
        _THOUSANDS,
        _DATE_FORMAT,
        *FORMAT_FLAGS,
    ),
    _command(
        mr.access_count,
        "Rank visitors by their visits.",
        "access.log* --top 10 -o -",
        _column("--column", "The visitor, if not a log's client or the first column"),
        _column("--weight", "Sum this instead of counting lines"),
        _TOP,
        _THOUSANDS,
        *FORMAT_FLAGS,
    ),
]
