import re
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
    """
    if format is None and not isinstance(source, mr.Result):
        source = mr.inputs(source, options.get("storage_options"))
        kinds = {is_named_as_table(file.name) for file in source}
        has_names = isinstance(column, str) or isinstance(weight, str)
        if len(kinds) > 1 and not has_names:
            raise mr.JobError("only some of the files are .csv or .tsv: say which format= to read")
        format = mr.csv() if has_names or True in kinds else mr.fields()
    visits = mr.count() if weight is None else mr.sum(mr.field(weight).integer(thousands))
    return mr.Job(
        format=format or mr.csv(),
        key={"visitor": mr.field(column)},
        reduce={"count": visits},
        order_by=mr.desc("count"),
        limit=top,
    ).run(source, output, **options)


def is_named_as_table(name: str) -> bool:
    return bool(re.search(r"(?i)\.[ct]sv(\.\w+)?$", name))
