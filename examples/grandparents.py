"""Find each child's grandparents, from rows of `child,parent`."""

from pathlib import Path

import fastmr as mr


def grandparents(source):
    return mr.Job(
        select={"child": mr.field("child"), "grandparent": mr.field("parent_right")},
    ).run(mr.join(source, source, on={"parent": "child"}))


if __name__ == "__main__":
    print(grandparents(Path(__file__).parent / "data/parents.csv"))
