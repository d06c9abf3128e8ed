"""Join orders to their products' names; an unknown product's name is missing."""

from pathlib import Path

import fastmr as mr


def join_orders(source, products):
    """Orders are `id, date, product, amount`, and products start with `id, name`."""
    table = mr.fields("\t")
    return mr.Job(
        select={
            "order": mr.field(0),
            "date": mr.field(1).date(),
            "product": mr.field("field_1_right"),
            "amount": mr.field(3).integer(),
        },
    ).run(mr.join(source, products, on={2: 0}, how="left", formats=(table, table)))


if __name__ == "__main__":
    data = Path(__file__).parent / "data"
    print(join_orders(data / "orders.tsv", data / "products.tsv"))
