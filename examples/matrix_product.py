"""Multiply two sparse matrices, each given as rows of `row,column,value`."""

from pathlib import Path

import fastmr as mr


def matrix_product(a, b):
    return mr.Job(
        key={"row": mr.field("row").integer(), "column": mr.field("column_right").integer()},
        reduce={"value": mr.sum(mr.field("value").number() * mr.field("value_right").number())},
    ).run(mr.join(a, b, on={"column": "row"}))


if __name__ == "__main__":
    matrix = Path(__file__).parent / "data/matrix.csv"
    print(matrix_product(matrix, matrix))
