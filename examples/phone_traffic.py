"""Sum each phone's bytes up and down, heaviest user first."""

from pathlib import Path

import fastmr as mr


def phone_traffic(source):
    # Some rows have no site, so the byte counts are found from the end.
    up, down = mr.field(-3).integer(), mr.field(-2).integer()
    return mr.Job(
        format=mr.fields(),
        key={"phone": mr.field(1)},
        reduce={"up": mr.sum(up), "down": mr.sum(down), "total": mr.sum(up + down)},
        order_by=mr.desc("total"),
    ).run(source)


if __name__ == "__main__":
    print(phone_traffic(Path(__file__).parent / "data/phone_traffic.tsv"))
