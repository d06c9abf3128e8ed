"""Find the most used word that is not a stop word."""

from pathlib import Path

import fastmr as mr

STOP_WORDS = {"a", "and", "at", "in", "is", "of", "on", "the", "to"}


def most_used_word(source):
    word = mr.record().lower()
    return mr.Job(
        format=mr.words(".,;:!?"),
        where=~word.isin(STOP_WORDS),
        key={"word": word},
        reduce=mr.count(),
        order_by=mr.desc("count"),
        limit=1,
    ).run(source)


if __name__ == "__main__":
    print(most_used_word(Path(__file__).parent / "data/notes"))
