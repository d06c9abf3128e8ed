"""Find the friends that each two people share, from lines like `ann:bob,cy`."""

from itertools import combinations
from pathlib import Path

import fastmr as mr


def by_friend(line):
    person, _, friends = line.partition(":")
    for friend in filter(None, friends.split(",")):
        yield friend, person


def pair_up(friend, people):
    for pair in combinations(sorted(set(people)), 2):
        yield pair, friend


def common_friends(source):
    pairs = mr.Job(map=by_friend, reduce=pair_up).run(source)
    return mr.Job(
        key={"one": mr.field(0), "other": mr.field(1)},
        reduce={"friends": mr.collect(mr.field(2))},
    ).run(pairs)


if __name__ == "__main__":
    print(common_friends(Path(__file__).parent / "data/friends.txt"))
