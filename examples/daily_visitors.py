"""Count each day's page views and unique visitors in a web server's log."""

from pathlib import Path

import fastmr as mr


def daily_visitors(source):
    return mr.Job(
        format=mr.access_log(),
        key={"day": mr.field("time").day()},
        reduce={"views": mr.count(), "visitors": mr.count_distinct(mr.field("host"))},
    ).run(source)


if __name__ == "__main__":
    print(daily_visitors(Path(__file__).parent / "data/access.log"))
