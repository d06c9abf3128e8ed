"""Rank pages by the links to them, from lines like `ann:bob,cy`."""

from pathlib import Path

import fastmr as mr

DAMPING = 0.85


def page_rank(source, steps=10):
    """Every page starts at 1. One that nothing links to has no row, and the least rank."""
    page, targets = mr.field(0), mr.field(1).split(",")
    rank = mr.value(1.0)
    for _ in range(steps):
        ranks = mr.Job(
            format=mr.fields(":"),
            key={"page": targets.explode()},
            reduce={"rank": 1 - DAMPING + DAMPING * mr.sum(rank / targets.len())},
            order_by=mr.desc("rank"),
        ).run(source)
        rank = page.lookup(ranks).fill_missing(1 - DAMPING)
    return ranks


if __name__ == "__main__":
    print(page_rank(Path(__file__).parent / "data/friends.txt"))
