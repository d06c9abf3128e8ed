"""Count Chinese characters, most used first."""

from pathlib import Path

import fastmr as mr


def chinese_characters(source):
    character = mr.record().chars().explode()
    return mr.Job(
        where=(character >= "\u4e00") & (character <= "\u9fff"),
        key={"character": character},
        reduce=mr.count(),
        order_by=mr.desc("count"),
    ).run(source)


if __name__ == "__main__":
    print(chinese_characters(Path(__file__).parent / "data/chinese.txt"))
