"""Count the pairs of neighbouring words in each line, most used first."""

from itertools import pairwise
from pathlib import Path

import fastmr as mr


def word_pairs(line):
    for pair in pairwise(line.lower().split()):
        yield pair, 1


def bigrams(source):
    return mr.Job(map=word_pairs, reduce={"count": mr.sum()}, order_by=mr.desc("count")).run(source)


if __name__ == "__main__":
    print(bigrams(Path(__file__).parent / "data/notes"))
