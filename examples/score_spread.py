"""Give each subject's median score, and how widely its scores spread."""

from pathlib import Path

import fastmr as mr


def score_spread(source):
    score = mr.field("score").number()
    return mr.Job(
        key=mr.field("subject"),
        reduce={
            "median": mr.median(score),
            "deviation": round(mr.stddev(score), 2),
            "range": mr.max(score) - mr.min(score),
        },
    ).run(source)


if __name__ == "__main__":
    print(score_spread(Path(__file__).parent / "data/scores.csv"))
