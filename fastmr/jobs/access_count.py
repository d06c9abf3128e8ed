import re
from collections.abc import Iterable
from typing import Unpack

from fastmr import api as mr


def access_count(
    source: mr.Source,
    output: mr.Output = None,
    *,
    column: int | str = 0,
    weight: int | str | None = None,
    top: int | None = None,
    thousands: str | None = None,
    format: mr.Format | None = None,
    **options: Unpack[mr.RunOptions],
) -> mr.Result:
    """Rank visitors by their number of lines, or by the sum of the column `weight`.

    Fields are split at blanks, unless a column has a name or the files are `.csv` or `.tsv`.
    The run options, such as `memory` and `encoding`, are those of `Job.run`.
    """
    if format is None:
        source = mr.inputs(source, options.get("storage_options"))
        format = default_format((file.name for file in source), column, weight)
    visits = mr.count() if weight is None else mr.sum(mr.field(weight).integer(thousands))
    return mr.Job(
        format=format,
        key={"visitor": mr.field(column)},
        reduce={"count": visits},
        order_by=mr.desc("count"),
        limit=top,
    ).run(source, output, **options)


def default_format(files: Iterable[str], *columns: int | str | None) -> mr.Format:
    if any(isinstance(column, str) for column in columns):
        return mr.csv()
    are_tables = {bool(re.search(r"(?i)\.[ct]sv(\.\w+)?$", name)) for name in files}
    if len(are_tables) > 1:
        raise mr.JobError("only some of the files are .csv or .tsv: say which format= to read")
    return mr.csv() if True in are_tables else mr.fields()
