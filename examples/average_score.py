"""Average each student's scores, passing over exams that were missed."""

from pathlib import Path

import fastmr as mr


def average_score(source):
    return mr.Job(
        format=mr.csv(),
        key=mr.field("student"),
        reduce={"average": mr.mean(mr.field("score").number())},
    ).run(source)


if __name__ == "__main__":
    print(average_score(Path(__file__).parent / "data/scores.csv"))
