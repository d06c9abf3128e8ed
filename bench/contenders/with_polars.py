"""Polars' streaming engine, told each file's layout so that it infers nothing."""

import polars as pl

from bench.task import Task


def scan(task: Task, sep: str, names: str, quote: str | None = None, **types) -> pl.LazyFrame:
    schema = {name: types.get(name, pl.String) for name in names.split()}
    return pl.scan_csv(
        task.glob, separator=sep, has_header=task.header, quote_char=quote, schema=schema
    )


def word_count(task):
    words = pl.scan_lines(task.glob, name="word").select(pl.col("word").str.split(" ").explode())
    return words.group_by("word").len().sort("word")


def dedupe(task):
    return pl.scan_lines(task.glob, name="line").unique().sort("line")


def date_count(task):
    """Dates are grouped as they are written, so that only the distinct ones are parsed."""
    orders = scan(task, ",", "id name city price quantity day product state", '"', day=pl.Int32)
    counts = orders.group_by("day").len().sort("day")
    return counts.with_columns(pl.col("day").cast(pl.String).str.to_date("%Y%m%d"))


def hottest_days(task):
    """Degrees and time are packed in one integer, so that a plain max finds each day's best."""
    spelling, time, best = "%Y-%m-%d %H:%M:%S", pl.col("time"), pl.col("best")
    degrees = pl.col("degrees").str.strip_suffix("c").cast(pl.Int64)
    return (
        scan(task, "\t", "time degrees")
        .with_columns(time.str.to_datetime(spelling, cache=False))
        .group_by(day=time.dt.date())
        .agg(best=(degrees * 2**32 - time.dt.epoch("s")).max())
        .group_by(month=pl.col("day").dt.truncate("1mo"))
        .agg(best.top_k(2))
        .explode("best")
        .sort("month", "best", descending=[False, True])
        .select(
            time=pl.from_epoch(-best % 2**32).dt.strftime(spelling),
            degrees=pl.format("{}c", -(-best // 2**32)),
        )
    )


def access_count(task):
    counts = scan(task, " ", "visitor time path status").group_by("visitor").len()
    return counts.sort("len", "visitor", descending=[True, False])


def station_range(task):
    celsius = pl.col("celsius")
    return (
        scan(task, ";", "station celsius", celsius=pl.Float64)
        .group_by("station")
        .agg(low=celsius.min(), high=celsius.max(), n=pl.len())
        .sort("station")
        .with_columns(pl.col("low", "high").cast(pl.String).str.strip_suffix(".0"))
    )


def error_report(task):
    """Splitting at every space and dropping the tail is twice as fast as minding the quotes."""
    names, size = "host ident user time zone method path protocol status size", pl.col("size")
    schema = dict.fromkeys(names.split(), pl.String) | {"status": pl.Int32, "size": pl.Int64}
    ragged = {"truncate_ragged_lines": True, "extra_columns": "ignore"}
    return (
        pl.scan_csv(
            task.glob, separator=" ", has_header=False, quote_char=None, schema=schema, **ragged
        )
        .filter(pl.col("status") >= 400)
        .group_by(day=pl.col("time").str.slice(1, 11), path="path")
        .agg(hits=pl.len(), bytes=size.sum(), largest=size.max())
        .with_columns(pl.col("day").str.to_date("%d/%b/%Y"))
        .sort("day", "path")
    )


def groupby_table(task):
    integers = dict.fromkeys(["id4", "id5", "id6", "v1", "v2"], pl.Int32)
    return scan(task, ",", "id1 id2 id3 id4 id5 id6 v1 v2 v3", **integers, v3=pl.Float64)


def by(key: str, *aggregates: pl.Expr):
    return lambda task: groupby_table(task).group_by(key.split()).agg(aggregates)


PLANS = {
    plan.__name__: plan
    for plan in (
        word_count,
        dedupe,
        date_count,
        hottest_days,
        access_count,
        station_range,
        error_report,
    )
} | {
    "q1": by("id1", pl.sum("v1")),
    "q2": by("id1 id2", pl.sum("v1")),
    "q3": by("id3", pl.sum("v1"), pl.mean("v3")),
    "q4": by("id4", pl.mean("v1", "v2", "v3")),
    "q5": by("id6", pl.sum("v1", "v2", "v3")),
    "q6": by("id4 id5", pl.median("v3"), pl.std("v3").alias("sd")),
    "q7": by("id3", pl.max("v1") - pl.min("v2")),
    "q8": lambda task: by("id6", pl.col("v3").top_k(2))(task).explode("v3"),
    "q9": by("id2 id4", pl.corr("v1", "v2") ** 2),
    "q10": by("id1 id2 id3 id4 id5 id6", pl.sum("v3"), pl.len()),
}


def run(task: Task) -> None:
    PLANS[task.job](task).sink_csv(
        task.target, separator="\t", include_header=False, quote_style="never", engine="streaming"
    )
