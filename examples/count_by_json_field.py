"""Count JSON Lines by a field, with dots for a nested one."""

from pathlib import Path

import fastmr as mr


def count_by_json_field(source, name):
    return mr.Job(
        format=mr.jsonl(),
        key=mr.field(name),
        reduce=mr.count(),
        order_by=mr.desc("count"),
    ).run(source)


if __name__ == "__main__":
    print(count_by_json_field(Path(__file__).parent / "data/events.jsonl", "user.country"))
