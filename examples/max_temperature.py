"""Find each year's highest temperature in fixed-width records."""

from pathlib import Path

import fastmr as mr

NO_READING = 9999


def max_temperature(source):
    """A record is a station (6 characters), a date (8), tenths of a degree (5) and a quality."""
    line = mr.record()
    tenths = line[14:19].integer()
    return mr.Job(
        where=(tenths != NO_READING) & line[19:20].isin(["0", "1"]),
        key={"year": line[6:10].integer()},
        reduce={"celsius": mr.max(tenths / 10)},
    ).run(source)


if __name__ == "__main__":
    print(max_temperature(Path(__file__).parent / "data/readings.txt"))
