from collections.abc import Sequence
from typing import Literal, TypeAlias, Unpack

from fastmr import api as mr
from fastmr.errors import bad_option
from fastmr.expr.expr import Order, listed
from fastmr.formats.schema import named_format

Term: TypeAlias = int | str | mr.Expr


def dedupe(
    source: mr.Source,
    output: mr.Output = None,
    *,
    key: Term | Sequence[Term] | None = None,
    keep: Literal["first", "last"] = "first",
    by: Term | Sequence[Term] | None = None,
    keep_order: bool = False,
    format: mr.Format | None = None,
    **options: Unpack[mr.RunOptions],
) -> mr.Result:
    """Keep one of each record, or one whole record for each `key`.

    key:        a field's name or index, an expression, or a list of them.
    keep:       a key's "first" record or its "last"; with `by`, the lowest or the highest.
    by:         as `key`. A field of text is ranked by the number or the time that it spells.
    keep_order: in the order in which the keys first appear, and not sorted by them.

    A record is a line, or a row if all the files are `.csv`, `.parquet` or `.xlsx`, or if the key
    is a field. A header stays first.
    The run options, such as `memory` and `encoding`, are those of `Job.run`.
    """
    if keep not in ("first", "last"):
        raise bad_option("keep", "'first' or 'last'", keep)
    if key is None and by is not None:
        raise mr.JobError("by= chooses among the records of a key, so it needs key=")
    if any(isinstance(term, Order) for term in listed(by)):
        raise mr.JobError("by= takes no desc() or asc(): keep='last' keeps the highest")
    if format is None:
        source = mr.inputs(source, options.get("storage_options"))
        format = mr.csv() if set(map(named_format, source)) == {"csv"} else None
    record, choose = mr.record(raw=True), mr.first if keep == "first" else mr.last
    ranks = [] if by is None else _expressions(by)
    return mr.Job(
        format=format,
        key={"line": record} if key is None else _expressions(key),
        reduce=None if key is None else choose(record, by=ranks, keep_key=False),
        order_by=mr.first_seen() if keep_order else None,
    ).run(source, output, **options)


def _expressions(terms: Term | Sequence[Term]) -> list[mr.Expr]:
    return [term if isinstance(term, mr.Expr) else mr.field(term) for term in listed(terms)]
