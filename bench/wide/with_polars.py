"""Polars' streaming engine, told each file's columns."""

from pathlib import Path

import pandas  # noqa: F401
import polars as pl
import pyarrow  # noqa: F401
from polars import col

from bench.task import Task
from bench.wide.tables import SUMMED, columns_of

TYPES = {str: pl.String, int: pl.Int64, float: pl.Float64}
LINE, PRICE, QUANTITY, DAY = col("line"), col("price"), col("quantity"), col("day")
PRODUCT, TIME = col("product"), col("time").str.to_datetime("%Y-%m-%d %H:%M:%S", cache=False)
WORDS = LINE.str.to_lowercase().str.split(" ").explode()
INTO = {"pandas": pl.DataFrame.to_pandas, "polars": pl.DataFrame.clone, "tuples": pl.DataFrame.rows}
BARE = {"separator": "\t", "include_header": False, "quote_style": "never"}

load = pl.read_parquet


def by(rows: pl.LazyFrame, key: str, *aggregates: pl.Expr) -> pl.LazyFrame:
    return rows.group_by(key.split()).agg(aggregates).sort(key.split())


def counting(rows: pl.LazyFrame, key: pl.Expr) -> pl.LazyFrame:
    return rows.select(k=key).group_by("k").len()


def dearest(rows: pl.LazyFrame) -> pl.LazyFrame:
    return rows.sort("price", "id", descending=[True, False])


def two_keys(rows):
    rows, month = rows.filter(QUANTITY > 20).with_columns(month=DAY // 100), col("month")
    spent = by(rows, "city month", (PRICE * QUANTITY).sum())
    return spent.with_columns(month=pl.date(month // 100, month % 100, 1))


def top_per_key(rows):
    best = rows.group_by("customer").agg(PRICE.top_k(2)).explode("price")
    return best.sort("customer", "price", descending=[False, True])


def time_buckets(rows):
    spent = pl.when(QUANTITY % 2 == 0).then(PRICE).otherwise(0).sum()
    return by(rows.with_columns(TIME.dt.truncate("15m")), "time", spent)


def by_weekday(rows):
    rows = rows.select(PRICE, month=TIME.dt.truncate("1mo"), day=TIME.dt.weekday() - 1)
    return by(rows, "month day", PRICE.mean()).with_columns(col("month").dt.strftime("%Y-%m"))


def regex_extract(rows):
    folder, took = LINE.str.extract("GET /([^/]+)/"), LINE.str.extract(r"took (\d+)ms")
    return by(rows.select(k=folder, took=took.cast(pl.Int64)), "k", pl.mean("took"))


def split_slice(rows):
    host = LINE.str.split_exact("/", 2).struct.field("field_2")
    return counting(rows, host.str.slice(4).str.to_lowercase()).sort("k")


def nested(path):
    actor, payload = pl.Struct({"login": pl.String}), pl.Struct({"size": pl.Int64})
    posts = pl.scan_ndjson(path, schema={"type": pl.String, "actor": actor, "payload": payload})
    return by(posts.filter(type="push").unnest("actor", "payload"), "login", pl.sum("size"))


def arrays(path):
    posts = pl.scan_ndjson(path, schema={"payload": pl.Struct({"tags": pl.List(pl.String)})})
    return counting(posts, col("payload").struct.field("tags").explode()).sort("k")


def hottest(path):
    schema = {"time": pl.String, "degrees": pl.String}
    readings = pl.scan_csv(path, separator="\t", has_header=False, schema=schema)
    degrees = col("degrees").str.head(-1).cast(pl.Int64)
    return by(readings.select(col("time").str.head(7), degrees), "time", pl.max("degrees"))


# These are given the input's path, and the others its rows.
OF_PATHS = {
    "json_count": lambda path: by(
        pl.scan_ndjson(path, schema={"type": pl.String}), "type", pl.len()
    ),
    "json_dedupe": lambda path: pl.scan_ndjson(path).unique(
        "text", keep="first", maintain_order=True
    ),
    **{plan.__name__: plan for plan in (nested, arrays, hottest)},
}
PLANS = {
    "reformat_dates": lambda rows: rows.with_columns(
        day=pl.date(DAY // 10000, DAY // 100 % 100, DAY % 100)
    ),
    "dedupe_in_order": lambda rows: rows.unique(keep="first", maintain_order=True),
    "top_words": lambda rows: (
        counting(rows, WORDS).sort("len", "k", descending=[True, False]).head(100)
    ),
    "dedupe_by_key": lambda rows: rows.unique("customer", keep="first", maintain_order=True),
    "few_keys": lambda rows: by(rows, "city", PRICE.sum(), QUANTITY.mean(), pl.len()),
    "many_keys": lambda rows: by(rows, "customer", PRICE.sum(), pl.len()),
    "count_distinct": lambda rows: by(rows, "city", pl.n_unique("customer")),
    "collect": lambda rows: by(rows, "product", col("customer")),
    "wide_csv": lambda rows: by(rows, "q7", pl.sum(*SUMMED)),
    "median": lambda rows: by(rows, "city", PRICE.median(), PRICE.std().alias("sd")),
    "filter": lambda rows: rows.filter(QUANTITY > 30).select(
        "id", "customer", "product", "time", total=PRICE * QUANTITY
    ),
    "sort": dearest,
    "top_100": lambda rows: dearest(rows).head(100),
    "head": lambda rows: rows.head(10),
    "copy": lambda rows: rows,
    "partitioned": lambda rows: rows.with_columns(part=QUANTITY % 30),
    "lookup": lambda rows, other: by(rows.join(other, on="customer"), "segment", PRICE.sum()),
    "join": lambda rows, other: rows.join(other, on="customer").select(
        "id", "product", "segment", "email"
    ),
    "grep": lambda rows: rows.filter(LINE.str.contains("ERROR", literal=True)),
    "regex_filter": lambda rows: rows.filter(LINE.str.contains(r"took \d{3,}ms status=5\d\d")),
    "word_count": lambda rows: counting(rows, WORDS).sort("k"),
    "text_min": lambda rows: by(rows, "id", pl.min("note")),
    "first_and_last": lambda rows: by(
        rows.with_columns(TIME), "customer", pl.min("time"), pl.max("time").alias("last")
    ),
    "totals": lambda rows: rows.select(pl.len(), (QUANTITY * PRICE).sum(), PRICE.max()),
    "distinct_total": lambda rows: rows.select(pl.n_unique("customer")),
    "percentile": lambda rows: by(rows, "product", PRICE.quantile(0.9, "linear")),
    "best_customers": lambda rows: (
        rows.group_by("customer")
        .agg(QUANTITY.sum())
        .sort("quantity", "customer", descending=[True, False])
        .head(100)
    ),
    "small_ratios": lambda rows: rows.select("id", PRICE / QUANTITY / 1e9),
    "slugs": lambda rows: rows.select(
        "id", PRODUCT.str.to_uppercase().str.replace_all(" ", "-", literal=True) + "/" + col("note")
    ),
    "rare_rows": lambda rows: rows.filter(
        QUANTITY.is_in([7, 13, 21]), PRODUCT.str.starts_with("a")
    ).select("id", "product"),
    "sort_by_text": lambda rows: rows.select("customer", "time", "note").sort(pl.all()),
    "to_json": lambda rows: rows.select("customer", "city", "product", "price", "note"),
    "by_weekday": by_weekday,
    **{p.__name__: p for p in (two_keys, top_per_key, time_buckets, regex_extract, split_slice)},
}


def scan(path: str, encoding: str | None) -> pl.LazyFrame:
    if path.endswith(".parquet"):
        return pl.scan_parquet(path)
    if not (schema := {name: TYPES[type] for name, type in columns_of(path).items()}):
        return pl.scan_lines(path, name="line")
    if encoding:  # it reads only UTF-8
        return pl.read_csv(Path(path).read_text(encoding).encode(), schema=schema).lazy()
    return pl.scan_csv(path, schema=schema)


def write(plan: pl.LazyFrame, task: Task) -> None:
    target, engine = task.target, {"engine": "streaming"}
    match task.output:
        case "out":
            folders = pl.PartitionBy(target, key="part", include_key=False)
            plan.sink_parquet(folders, mkdir=True, **engine)
        case "out.parquet":
            plan.sink_parquet(target, **engine)
        case "out.jsonl":
            plan.sink_ndjson(target, **engine)
        case "out.csv.gz":
            plan.sink_csv(target, compression="gzip", **engine)
        case name:
            plan.sink_csv(target, **(BARE if name == "out.tsv" else {}), **engine)


def run(task: Task, table=None):
    if task.job in OF_PATHS:
        plan = OF_PATHS[task.job](task.source)
    else:
        scans = (scan(path, task.encoding) for path in (task.source, task.other) if path)
        plan = PLANS[task.job](*(scans if table is None else [table.lazy()]))
    return INTO[task.into](plan.collect(engine="streaming")) if task.into else write(plan, task)
