"""From a request of `fastmr run` and a look at its inputs, to a job and its source."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import fastmr as mr
from fastmr.cli import terms
from fastmr.cli.expressions import Reader
from fastmr.cli.formats import FormatCall
from fastmr.cli.launch import opened
from fastmr.cli.query import Query, job_parts, join_keys
from fastmr.cli.sample import (
    Sample,
    is_empty,
    no_sample,
    sample_of,
    sample_of_join,
    starts_with_labels,
)
from fastmr.cli.syntax import Syntax
from fastmr.cli.terms import Term
from fastmr.formats.by_name import format_by_name
from fastmr.formats.join import KINDS
from fastmr.formats.schema import named_format
from fastmr.formats.text.format import TextFormat
from fastmr.storage.sources import ByteSource


class Request(NamedTuple):
    """All that the flags say, but for the options of the run."""

    query: Query
    format: FormatCall | None
    join: str | None
    on: Sequence[Syntax]
    how: str | None


class Draft(NamedTuple):
    parts: dict[str, Term]  # of the job
    source: Term
    is_live: bool  # whether its rows come as those of a stream do
    is_guess: bool  # whether a scan of the inputs could give it other conversions
    probes: Sequence[tuple[Reader, Sample]]  # what was read, and what to try it on

    def place_of(self, error: mr.JobError) -> Syntax | None:
        """The part of an expression with which the source has found this fault."""
        places = (reader.place_of(error, sample) for reader, sample in self.probes)
        return next(filter(None, places), None)


def draft_job(
    request: Request, sources: list[object], options: Any, keeps_text: bool, is_thorough: bool
) -> Draft:
    """`keeps_text` gives whole records as they were read. `is_thorough` guesses no file's kinds."""
    sides = [sources] if request.join is None else [sources, opened([request.join])]
    inputs = [_inputs(side, request.query, options) for side in sides]
    format, sampled = _formats(request, [input for side in inputs for input in side.value], options)
    skips_errors = options.get("on_error", "raise") != "raise"
    samples = [sample_of(side.value, sampled, options) for side in inputs]
    source, sample, probes = inputs[0], samples[0], []
    if request.join is not None:
        key_reader = Reader(no_sample(options), skips_errors)
        how = {"how": terms.constant(request.how)} if request.how else {}
        source = terms.api(mr.join, *inputs, on=join_keys(request.on, key_reader), **how)
        sample = sample_of_join(source.value, sampled, options)
        probes = [(key_reader, side) for side in samples]
    reader = Reader(sample, skips_errors, is_thorough)
    parts = ({"format": format} if format else {}) | job_parts(request.query, reader)
    if keeps_text and _gives_text_records(request, parts, inputs[0].value):
        parts["select"] = terms.api(mr.record, raw=terms.constant(True))
    is_live = any(input.is_live for input in inputs[0].value)
    is_guess = reader.inference.has_guessed and sample.can_read_all
    return Draft(parts, source, is_live, is_guess, [*probes, (reader, sample)])


def path_term(given: object, stream: str) -> Term:
    return terms.constant(given) if isinstance(given, str) else terms.named(stream, given)


def _inputs(sources: Sequence[object], query: Query, options: Any) -> Term:
    """A stream is made live before the look at its start, which must not wait for more."""
    inputs = mr.inputs(sources, options["storage_options"])
    for input in inputs:
        if input.is_one_shot and query.streams:
            input.make_live()
    paths = [path_term(source, "sys.stdin.buffer") for source in sources]
    return Term(inputs, (terms.listed(paths) if paths[1:] else paths[0]).code)


def _formats(
    request: Request, inputs: Sequence[ByteSource], options: Any
) -> tuple[Term | None, mr.Format | None]:
    """The job's format, and its sample's.

    A job that names no field may have no way to find a header, so it is told of a plain one.
    A doubtful one is left to the job, and to the sample it is one more row.
    """
    names_a_field = any(s.names_a_field for s in (*request.query.of_records, *request.on))
    call = request.format or _table_format(inputs)
    if call is None and names_a_field and all(is_empty(input, options) for input in inputs):
        call = FormatCall("csv", {})  # a log that has just been rotated has no line to tell by
    if call is None:
        return None, None
    format = call.term()
    if call.name != "csv" or "header" in call.options or names_a_field:
        return format, format.value
    has_header = all(starts_with_labels(input, format.value, options) for input in inputs)
    told = call.term(header=has_header)
    return told if has_header else format, told.value


def _table_format(inputs: Sequence[ByteSource]) -> FormatCall | None:
    """Files that are named as tables have rows and a header, even if the job reads no field."""
    are_tables = inputs and all(named_format(input) in ("csv", "tsv") for input in inputs)
    return FormatCall("csv", {}) if are_tables else None


def _gives_text_records(
    request: Request, parts: dict[str, Term], inputs: Sequence[ByteSource]
) -> bool:
    select = parts["select"].value if "select" in parts else mr.record()
    is_whole = "reduce" not in parts and isinstance(select, mr.Expr) and select.op == "record"
    if not is_whole or (request.join is not None and KINDS[request.how or "inner"].takes_all):
        return False
    given = request.format and request.format.term().value
    return isinstance(given or format_by_name(inputs, reads_fields=False), TextFormat | None)
