"""What a contender's output is compared by. Two outputs agree if their answers are equal."""

import hashlib
from pathlib import Path

import numpy as np


def digest(target: Path) -> str:
    """Of a file; or of Streaming's parts, less the tab that Hadoop adds to a line with none."""
    total, is_folder = hashlib.sha256(), target.is_dir()
    for path in sorted(target.glob("part-*")) if is_folder else [target]:
        with path.open("rb") as file:
            while lines := file.read(1 << 20) + file.readline():
                total.update(lines.replace(b"\t\n", b"\n") if is_folder else lines)
    return total.hexdigest()[:16]


class UnorderedRows:
    """An output's rows in any order, with numbers to nine digits, as peers round at each step."""

    def __init__(self, target: Path) -> None:
        rows = _read(target)
        cells = (
            f'list_sort("{name}")' if type.id == "list" else f'"{name}"'
            for name, type in zip(rows.columns, rows.types)
        )
        self.columns = rows.select(", ".join(cells)).order("ALL").to_arrow_table().columns

    def __eq__(self, other) -> bool:
        shapes = [[len(column) for column in rows.columns] for rows in (self, other)]
        return shapes[0] == shapes[1] and all(map(_agree, self.columns, other.columns))


def _read(target: Path):
    import duckdb

    match target.suffix:
        case "":
            return duckdb.read_parquet(f"{target}/*/*.parquet", hive_partitioning=True)
        case ".parquet":
            return duckdb.read_parquet(str(target))
        case ".jsonl":
            return duckdb.read_json(str(target))
        case ".tsv":
            return duckdb.read_csv(
                str(target), sep="\t", header=False, na_values=["", "NaN", "nan"]
            )
    return duckdb.read_csv(str(target), header=True)


def _agree(a, b) -> bool:
    if "double" not in (a.type, b.type):
        return a.equals(b.cast(a.type))
    return np.allclose(a, b, rtol=1e-9, atol=1e-12, equal_nan=True)
