"""Sort pairs by name, and each name's numbers from highest to lowest."""

from pathlib import Path

import fastmr as mr


def secondary_sort(source):
    return mr.Job(
        format=mr.fields(),
        select={"name": mr.field(0), "number": mr.field(1).integer()},
        order_by=["name", mr.desc("number")],
    ).run(source)


if __name__ == "__main__":
    print(secondary_sort(Path(__file__).parent / "data/pairs.txt"))
