"""Join orders to their products' names; an unknown product's name is missing."""

from pathlib import Path

import fastmr as mr


def join_orders(source, products):
    """Orders are `id, date, product, amount`, and products start with `id, name`."""
    table = mr.fields("\t")
    names = mr.Job(format=table, key=mr.field(0), reduce=mr.first(mr.field(1))).run(products)
    return mr.Job(
        format=table,
        select={
            "order": mr.field(0),
            "date": mr.field(1).date(),
            "product": mr.field(2).lookup(names),
            "amount": mr.field(3).integer(),
        },
    ).run(source)


if __name__ == "__main__":
    data = Path(__file__).parent / "data"
    print(join_orders(data / "orders.tsv", data / "products.tsv"))
