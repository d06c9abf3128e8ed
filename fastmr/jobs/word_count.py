from typing import Unpack

from fastmr import api as mr


def word_count(
    source: mr.Source,
    output: mr.Output = None,
    *,
    top: int | None = None,
    delimiters: str = "",
    lower: bool = False,
    **options: Unpack[mr.RunOptions],
) -> mr.Result:
    """Count each word, in order of word; or only the `top` most used, most used first.

    Words end at white space and at each character of `delimiters`.
    The run options, such as `memory` and `encoding`, are those of `Job.run`.
    """
    return mr.Job(
        format=mr.words(delimiters),
        key={"word": mr.record().lower() if lower else mr.record()},
        reduce=mr.count(),
        order_by=None if top is None else mr.desc("count"),
        limit=top,
    ).run(source, output, **options)
