"""Find the dearest item of each order; the earlier row wins a tie."""

from pathlib import Path

import fastmr as mr


def dearest_item(source):
    price = mr.field("price").number()
    return mr.Job(
        format=mr.csv(),
        key=mr.field("order"),
        reduce=mr.top(1, by=price, select=[mr.field("item"), price]),
    ).run(source)


if __name__ == "__main__":
    print(dearest_item(Path(__file__).parent / "data/order_items.csv"))
