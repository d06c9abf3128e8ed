"""Count the pairs of neighbouring words in each line, most used first."""

from pathlib import Path

import fastmr as mr


def bigrams(source):
    return mr.Job(
        key={"pair": mr.record().lower().split().ngrams(2).explode()},
        reduce=mr.count(),
        order_by=mr.desc("count"),
    ).run(source)


if __name__ == "__main__":
    print(bigrams(Path(__file__).parent / "data/notes"))
