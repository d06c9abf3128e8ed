"""Rank the URLs that most often fail, without their query strings."""

from pathlib import Path

import fastmr as mr


def top_error_urls(source, top=10):
    return mr.Job(
        format=mr.access_log(),
        where=mr.field("status") >= 400,
        key={"url": mr.field("path").split("?")[0]},
        reduce={"errors": mr.count()},
        order_by=mr.desc("errors"),
        limit=top,
    ).run(source)


if __name__ == "__main__":
    print(top_error_urls(Path(__file__).parent / "data/access.log"))
