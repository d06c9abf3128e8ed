"""fastmr. Building the job is timed, as parsing a peer's query is."""

from datetime import timedelta
from functools import partial

import pandas  # noqa: F401
import polars  # noqa: F401
import pyarrow.compute
import pyarrow.parquet

import fastmr as mr
from bench.task import Task
from bench.wide.functions import FUNCTIONS
from bench.wide.tables import COLUMNS, SUMMED

F, LINE = mr.field, mr.record()
PRICE, QUANTITY, TIME = F("price").number(), F("quantity").integer(), F("time").time()
CONVERT = {str: lambda field: field, int: mr.Expr.integer, float: mr.Expr.number}
TYPED = {name: CONVERT[type](F(name)) for name, type in COLUMNS["purchases"].items()}
DEAREST, SORTED = [mr.desc("price"), "id"], ["customer", "time", "note"]
INTO = {"pandas": mr.Result.to_pandas, "polars": mr.Result.to_polars, "tuples": list}

load = pyarrow.parquet.read_table


def job(**parts):
    return lambda source, output, **options: mr.Job(**parts).run(source, output, **options)


def lookup(source, output, other):
    segments = mr.Job(select=[F("customer"), F("segment")]).run(other)
    return mr.Job(key=F("customer").lookup(segments), reduce=mr.sum(PRICE)).run(source, output)


def join(source, output, other):
    select = [F("id"), F("product"), F("segment"), F("email")]
    return mr.Job(select=select).run(mr.join(source, other, on="customer"), output)


JOBS = {
    "reformat_dates": mr.reformat_dates,
    "dedupe_in_order": partial(mr.dedupe, keep_order=True),
    "top_words": partial(mr.word_count, lower=True, top=100),
    "dedupe_by_key": partial(mr.dedupe, key="customer", keep_order=True),
    "few_keys": job(
        key=F("city"), reduce={"spent": mr.sum(PRICE), "mean": mr.mean(QUANTITY), "n": mr.count()}
    ),
    "many_keys": job(key=F("customer"), reduce={"spent": mr.sum(PRICE), "n": mr.count()}),
    "two_keys": job(
        where=QUANTITY > 20,
        key=[F("city"), F("day").date().month()],
        reduce=mr.sum(PRICE * QUANTITY),
    ),
    "count_distinct": job(key=F("city"), reduce=mr.count_distinct(F("customer"))),
    "top_per_key": job(key=F("customer"), reduce=mr.top(2, by=PRICE)),
    "collect": job(key=F("product"), reduce=mr.collect(F("customer"))),
    "wide_csv": job(key=F("q7").integer(), reduce={q: mr.sum(F(q).integer()) for q in SUMMED}),
    "median": job(key=F("city"), reduce={"median": mr.median(PRICE), "sd": mr.stddev(PRICE)}),
    "time_buckets": job(
        key=TIME.floor(timedelta(minutes=15)),
        reduce=mr.sum(mr.when(QUANTITY % 2 == 0, PRICE, 0)),
    ),
    "filter": job(
        where=QUANTITY > 30,
        select={n: F(n) for n in ("id", "customer", "product", "time")}
        | {"total": PRICE * QUANTITY},
    ),
    "sort": job(select=TYPED, order_by=DEAREST),
    "top_100": job(select=TYPED, order_by=DEAREST, limit=100),
    "head": job(select=TYPED, limit=10),
    "copy": job(select=TYPED),
    "partitioned": partial(
        job(select=TYPED | {"part": QUANTITY % 30}), partition_by="part", output_format="parquet"
    ),
    "lookup": lookup,
    "join": join,
    "grep": job(where=LINE.contains("ERROR")),
    "regex_filter": job(where=LINE.matches(r"took \d{3,}ms status=5\d\d")),
    "regex_extract": job(
        key=LINE.extract("GET /([^/]+)/"), reduce=mr.mean(LINE.extract(r"took (\d+)ms").integer())
    ),
    "split_slice": job(key=LINE.split("/")[2][4:].lower(), reduce=mr.count()),
    "bigrams": job(
        key=LINE.split().ngrams(2).explode(),
        reduce={"n": mr.count()},
        order_by=mr.desc("n"),
        limit=100,
    ),
    "json_count": job(key=F("type"), reduce=mr.count()),
    "nested": job(
        where=F("type") == "push", key=F("actor.login"), reduce=mr.sum(F("payload.size").integer())
    ),
    "arrays": job(key=F("payload.tags").explode(), reduce=mr.count()),
    "json_dedupe": partial(mr.dedupe, key="text", keep_order=True),
    "text_min": job(key=F("id").integer(), reduce=mr.min(F("note"))),
    "first_and_last": job(key=F("customer"), reduce={"first": mr.min(TIME), "last": mr.max(TIME)}),
    "totals": job(reduce={"n": mr.count(), "sum": mr.sum(PRICE * QUANTITY), "most": mr.max(PRICE)}),
    "distinct_total": job(reduce=mr.count_distinct(F("customer"))),
    "by_weekday": job(
        key={"month": TIME.strftime("%Y-%m"), "day": TIME.weekday()}, reduce=mr.mean(PRICE)
    ),
    "percentile": job(key=F("product"), reduce=mr.quantile(PRICE, 0.9)),
    "best_customers": job(
        key=F("customer"), reduce={"n": mr.sum(QUANTITY)}, order_by=mr.desc("n"), limit=100
    ),
    "small_ratios": job(select={"id": F("id"), "share": PRICE / QUANTITY / 1e9}),
    "slugs": job(
        select={"id": F("id"), "slug": F("product").upper().replace(" ", "-") + "/" + F("note")}
    ),
    "rare_rows": job(
        where=QUANTITY.isin([7, 13, 21]) & F("product").startswith("a"),
        select=[F("id"), F("product")],
    ),
    "sort_by_text": job(select=[F(name) for name in SORTED], order_by=SORTED),
    "to_json": job(select={n: TYPED[n] for n in ("customer", "city", "product", "price", "note")}),
}


def run(task: Task, table=None):
    if task.translate:
        mapper, reducer = FUNCTIONS[task.job]
        call = job(format=mr.lines(), map=mapper, reduce=reducer)
    else:
        call = JOBS[task.job]
    options = {name: value for name in ("other", "encoding") if (value := getattr(task, name))}
    source = task.source if table is None else table
    result = call(source, None if task.into else task.target, **options)
    return INTO[task.into](result) if task.into else None
