"""The command `fastmr run`, which makes a job of its flags."""

from __future__ import annotations

from collections.abc import Container, Sequence
from functools import partial
from typing import Any, NamedTuple

import click

import fastmr as mr
from fastmr.cli import terms
from fastmr.cli.expressions import Reader
from fastmr.cli.formats import FORMAT_FLAGS, take_format
from fastmr.cli.launch import launch, opened
from fastmr.cli.options import PATHS, RUN_FLAGS, Command, flag, given_flags, worded
from fastmr.cli.paths import STANDARD
from fastmr.cli.query import Query, job_parts, join_keys
from fastmr.cli.sample import Sample, sample_of, sample_of_join
from fastmr.cli.script import script
from fastmr.cli.streams import Terminal, standard_output
from fastmr.cli.table import Table
from fastmr.cli.terms import Term
from fastmr.formats.by_name import format_by_name
from fastmr.formats.join import KINDS
from fastmr.formats.schema import named_format
from fastmr.formats.text.format import TextFormat
from fastmr.storage.sources import ByteSource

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


class Request(NamedTuple):
    """All that the flags say, but for the options of the run."""

    query: Query
    format: Term | None
    join: str | None
    on: Sequence[str]
    how: str | None


class Plan(NamedTuple):
    parts: dict[str, Term]  # of the job
    source: Term
    reader: Reader
    is_live: bool  # whether its rows come as those of a stream do


def _command(**flags: Any) -> None:
    given = given_flags(flags)
    query = Query.of(**{name: given.pop(name) for name in Query._fields if name in given})
    format, join = take_format(given), given.pop("join", None)
    request = Request(query, format, join, given.pop("on", ()), given.pop("how", None))
    if (join is None) == bool(request.on) or (request.how and join is None):
        raise click.UsageError("--join and --on go together, and --how needs them")
    opened([*given["paths"], *given.get("input", ()), *filter(None, [join])])  # or refused
    given.setdefault("output", STANDARD)  # so that every path is an input
    if given.pop("explain", False):
        scheduler, given["progress"] = given.pop("scheduler", None), False
        launch(partial(_explain, request, scheduler), **given)
    else:
        launch(partial(_run, request), **given)


def _run(request: Request, sources: list[object], output: Any, **options: Any) -> None:
    is_table = isinstance(output, Terminal) and _is_bare(output, options)
    is_table &= options.get("encoding") != "bytes"
    plan = _plan(request, sources, _is_bare(output, options) and not is_table, options)
    try:
        job = terms.api(mr.Job, **plan.parts).value
        if is_table:
            table = Table(plan.is_live)
            result = job.run(plan.source.value, table, output_format="jsonl", **options)
            table.finish(result.columns, len(result))
        else:
            job.run(plan.source.value, output, **options)
    except mr.JobError as error:
        if place := plan.reader.place_of(error):
            raise place.mistake(worded(error.message)) from None
        raise


def _explain(
    request: Request, scheduler: str | None, sources: list[object], output: Any, **options: Any
) -> None:
    plan = _plan(request, sources, _is_bare(output, options), options)
    terms.api(mr.Job, **plan.parts)  # which refuses its mistakes
    given = {name: terms.constant(v) for name, v in options.items() if v not in (None, {})}
    if scheduler:
        given["client"] = terms.named(f"distributed.Client({scheduler!r})", None)
    text = script(plan.parts, plan.source, _path(output, "sys.stdout.buffer"), given)
    standard_output().write(memoryview(text.encode()))


def _is_bare(output: object, options: Container[str]) -> bool:
    """Whether it is standard output, and no format has been asked for."""
    return not isinstance(output, str) and "output_format" not in options


def _plan(request: Request, sources: list[object], is_bare: bool, options: Any) -> Plan:
    sides = [sources] if request.join is None else [sources, opened([request.join])]
    inputs = [_inputs(side, request.query, options) for side in sides]
    format = request.format or _table_format(inputs)
    if request.join is None:
        source, sample = inputs[0], sample_of(inputs[0].value, format and format.value, options)
    else:
        on = join_keys(request.on, Reader(Sample(list, mr.csv(), options)))
        how = {"how": terms.constant(request.how)} if request.how else {}
        source = terms.api(mr.join, *inputs, on=on, **how)
        files = [side.value for side in inputs]
        sample = sample_of_join(files, on.value, format and format.value, options)
    reader = Reader(sample)
    parts = ({"format": format} if format else {}) | job_parts(request.query, reader)
    if is_bare and _gives_text_records(request, parts, inputs[0].value):
        parts["select"] = terms.api(mr.record, raw=terms.constant(True))  # as they were read
    return Plan(parts, source, reader, any(input.is_live for input in inputs[0].value))


def _gives_text_records(
    request: Request, parts: dict[str, Term], inputs: Sequence[ByteSource]
) -> bool:
    select = parts["select"].value if "select" in parts else mr.record()
    is_whole = "reduce" not in parts and isinstance(select, mr.Expr) and select.op == "record"
    if not is_whole or (request.join is not None and KINDS[request.how or "inner"].takes_all):
        return False
    format = request.format.value if request.format else format_by_name(inputs, reads_fields=False)
    return isinstance(format, TextFormat | None)


def _inputs(sources: Sequence[object], query: Query, options: Any) -> Term:
    """A stream is made live before the look at its start, which must not wait for more."""
    inputs = mr.inputs(sources, options["storage_options"])
    for input in inputs:
        if input.is_one_shot and query.streams:
            input.make_live()
    paths = [_path(source, "sys.stdin.buffer") for source in sources]
    return Term(inputs, (terms.listed(paths) if paths[1:] else paths[0]).code)


def _table_format(sides: Sequence[Term]) -> Term | None:
    """Files that are named as tables have rows and a header, even if the job reads no field."""
    inputs: list[ByteSource] = [input for side in sides for input in side.value]
    are_tables = inputs and all(named_format(input) in ("csv", "tsv") for input in inputs)
    return terms.api(mr.csv) if are_tables else None


def _path(given: object, stream: str) -> Term:
    return terms.constant(given) if isinstance(given, str) else terms.named(stream, given)


run = Command(
    "run",
    callback=_command,
    params=[PATHS, *FLAGS, *FORMAT_FLAGS, *RUN_FLAGS],
    help=HELP,
    epilog="\b\n" + EXAMPLES,
)
