"""The command `fastmr run`, which makes a job of its flags."""

from __future__ import annotations

from collections.abc import Container, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import click

import fastmr as mr
from fastmr.cli import terms
from fastmr.cli.formats import FORMAT_FLAGS, take_format
from fastmr.cli.launch import launch, opened
from fastmr.cli.options import PATHS, RUN_FLAGS, Command, flag, given_flags, worded
from fastmr.cli.paths import STANDARD, is_stream
from fastmr.cli.query import Query
from fastmr.cli.request import Draft, Request, draft_job, path_term
from fastmr.cli.script import keywords, script
from fastmr.cli.streams import Terminal, standard_output
from fastmr.cli.syntax import parse
from fastmr.cli.table import Table
from fastmr.formats.join import KINDS

HELP = """Filter, group, sort or join records, by expressions.

IN is a file, a folder, a glob, a URL, or - for standard input. Its name or its first line gives the
format. Without -o, a terminal gets a table, and a pipe gets tab-separated rows or whole records.

An expression has Python's syntax, and the methods and aggregates of fastmr's. A name is a field,
a.b is a key inside JSON, field(3) is the third field and field("unit price") any other, and line is
the whole record. A field that is used as a number or a time is converted. name= before an
expression names its column. The first six options may be repeated.
"""
EXAMPLES = r"""Examples:
  fastmr run access.log* --where 'status >= 500' --by 'time.hour()' --by path --top 20
  fastmr run sales.csv --by city --agg 'revenue=round(sum(price * qty), 2)' -o out.xlsx
  fastmr run sales.csv --where 'city in ("Oslo", "Rome")' --order-by -price --top 5
  fastmr run - --format jsonl --by actor.login < events.jsonl.gz
  fastmr run app.log --regex 'took (?P<ms>\d+)' --agg 'quantile(ms, 0.99)'
  fastmr run access.log --by 'time.floor(timedelta(minutes=5))'
  fastmr run orders.csv --join customers.csv --on customer=id --by segment
  tail -f app.log | fastmr run - --where '"ERROR" in line'
"""
FLAGS = [
    flag("--where", "EXPR", "Keep the records for which this is true.", multiple=True),
    flag("--by", "EXPR", "Group by this. Without --agg, count.", multiple=True),
    flag("--agg", "EXPR", "A value of each group, such as sum(x) or mean(x).", multiple=True),
    flag("--select", "EXPR", "A column, where there are no groups.", multiple=True),
    flag("--order-by", "[-]NAME", "Sort by this; with -, highest first.", multiple=True),
    flag("--on", "KEY", "What --join matches: a field, or LEFT=RIGHT.", multiple=True),
    flag("--top", "N", "Keep N rows. Groups rank by their first aggregate.", type=int),
    flag("--join", "IN", "Add the columns of this input's matching rows."),
    flag("--how", "KIND", f"Of --join: {', '.join(KINDS)}.", type=click.Choice(KINDS)),
    flag("--explain", None, "Print the job as Python, and do not run it."),
]


def _command(**flags: Any) -> None:
    given = given_flags(flags)
    query = Query.of(**{name: given.pop(name) for name in Query._fields if name in given})
    on = parse("--on", given.pop("on", ()), takes_names=True)
    format, join = take_format(given), given.pop("join", None)
    request = Request(query, format, join, on, given.pop("how", None))
    if (join is None) == bool(on) or (request.how and join is None):
        raise click.UsageError("--join and --on go together, and --how needs them")
    opened([*given["paths"], *given.get("input", ()), *filter(None, [join])])  # or refused
    given.setdefault("output", STANDARD)  # so that every path is an input
    if given.pop("explain", False):
        scheduler, given["progress"] = given.pop("scheduler", None), False
        launch(partial(_explain, request, scheduler), **given)
    else:
        prints_early = query.streams and is_stream(given["output"])
        launch(partial(_run, request, prints_early), **given)


def _run(
    request: Request, prints_early: bool, sources: list[object], output: Any, **options: Any
) -> None:
    """A job that a value has stopped runs again if the scan of its inputs changes it."""
    is_table = isinstance(output, Terminal) and _is_bare(output, options)
    is_table &= options.get("encoding") != "bytes"
    keeps_text = _is_bare(output, options) and not is_table
    draft = partial(draft_job, request, sources, options, keeps_text)
    guess = draft(is_thorough=False)
    try:
        _execute(guess, None if is_table else output, options)
    except (mr.RecordError, mr.ResultError):
        if prints_early or not guess.is_guess:
            raise
        settled = draft(is_thorough=True)
        if keywords(settled.parts) == keywords(guess.parts):
            raise
        _execute(settled, None if is_table else output, options)


def _execute(draft: Draft, output: Any, options: Any) -> None:
    """With no output, it prints a table."""
    with _placing_mistakes(draft):
        job = terms.api(mr.Job, **draft.parts).value
        if output is None:
            table = Table(draft.is_live)
            result = job.run(draft.source.value, table, output_format="jsonl", **options)
            table.finish(result.columns, len(result))
        else:
            job.run(draft.source.value, output, **options)


def _explain(
    request: Request, scheduler: str | None, sources: list[object], output: Any, **options: Any
) -> None:
    draft = draft_job(request, sources, options, _is_bare(output, options), is_thorough=True)
    with _placing_mistakes(draft):
        terms.api(mr.Job, **draft.parts)
    given = {name: terms.constant(v) for name, v in options.items() if v not in (None, {})}
    if scheduler:
        given["client"] = terms.named(f"distributed.Client({scheduler!r})", None)
    text = script(draft.parts, draft.source, path_term(output, "sys.stdout.buffer"), given)
    standard_output().write(memoryview(text.encode()))


@contextmanager
def _placing_mistakes(draft: Draft) -> Iterator[None]:
    try:
        yield
    except mr.JobError as error:
        if place := draft.place_of(error):
            raise place.mistake(worded(error.message)) from None
        raise


def _is_bare(output: object, options: Container[str]) -> bool:
    """Whether it is standard output, and no format has been asked for."""
    return not isinstance(output, str) and "output_format" not in options


run = Command(
    "run",
    callback=_command,
    params=[PATHS, *FLAGS, *FORMAT_FLAGS, *RUN_FLAGS],
    help=HELP,
    epilog="\b\n" + EXAMPLES,
)
