"""The One Billion Row Challenge: each station's lowest, mean and highest temperature."""

import math
from pathlib import Path

import fastmr as mr


def one_billion_rows(source):
    celsius = mr.field(1).number()
    return mr.Job(
        format=mr.fields(";"),
        key={"station": mr.field(0)},
        reduce={"low": mr.min(celsius), "mean": mr.mean(celsius), "high": mr.max(celsius)},
    ).run(source)


def as_answer(result):
    """The challenge's own notation, rounded half up to a tenth."""
    stations = (
        name + "=" + "/".join(str(math.floor(value * 10 + 0.5) / 10) for value in values)
        for name, *values in result
    )
    return "{" + ", ".join(stations) + "}"


if __name__ == "__main__":
    print(as_answer(one_billion_rows(Path(__file__).parent / "data/measurements.txt")))
