"""Split each visitor's requests into sessions, which end at a gap of over 15 minutes."""

from datetime import timedelta
from pathlib import Path

import fastmr as mr

GAP = timedelta(minutes=15)


def split_at_gaps(host, times):
    """Yield each session's number of requests, keyed by its host and its start."""
    times = sorted(times)  # they come in input order, and a log is only nearly in order of time
    first = 0
    for end in range(1, len(times) + 1):
        if end == len(times) or times[end] - times[end - 1] > GAP:
            yield (host, times[first]), end - first
            first = end


def sessions(source):
    return mr.Job(
        format=mr.access_log(),
        key=mr.field("host"),
        value=mr.field("time"),
        reduce=split_at_gaps,
    ).run(source)


if __name__ == "__main__":
    print(sessions(Path(__file__).parent / "data/access.log"))
