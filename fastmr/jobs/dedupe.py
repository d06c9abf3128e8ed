from typing import Unpack

from fastmr import api as mr


def dedupe(
    source: mr.Source,
    output: mr.Output = None,
    *,
    keep_order: bool = False,
    **options: Unpack[mr.RunOptions],
) -> mr.Result:
    """Keep one of each line: sorted, or with `keep_order` in order of first appearance.

    The run options, such as `memory` and `encoding`, are those of `Job.run`.
    """
    return mr.Job(
        key={"line": mr.record(raw=True)},
        order_by=mr.first_seen() if keep_order else None,
    ).run(source, output, **options)
