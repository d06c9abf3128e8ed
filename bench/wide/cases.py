"""The cases of the wide race: a job, what it reads, and where its result goes."""

from dataclasses import replace

from bench.answers import UnorderedRows
from bench.cases import Case, enter
from bench.inputs import Converted, Input
from bench.wide.questions import QUESTIONS
from bench.wide.tables import COLUMNS

PURCHASES, CUSTOMERS, SURVEY = (
    Input(name, header=",".join(c) + "\n") for name, c in COLUMNS.items()
)
PROSE, URLS, READINGS, SERVICE = map(Input, ["prose", "urls", "readings", "service"])
POSTS = Converted(Input("posts"), ".jsonl")
ALL = "duckdb polars clickhouse"
TABLES = "duckdb polars"  # ClickHouse neither keeps a file's order nor shares this process's tables


def case(name, input, peers=ALL, job=None, output="out.tsv", other=None, **settings) -> Case:
    """The job has the last word of the name, unless `job` names another."""
    engines = ["fastmr", *peers.split()]
    entered = tuple(enter(engine, package="bench.wide", **settings) for engine in engines)
    return Case(name, job or name.split("/")[1], input, 300, entered, UnorderedRows, output, other)


WIDE = [
    case("builtin/reformat_dates", PURCHASES, output="out.csv"),
    case("builtin/dedupe_in_order", URLS, TABLES),
    case("builtin/top_words", PROSE),
    case("builtin/dedupe_by_key", PURCHASES, TABLES, output="out.csv"),
    case("group/few_keys", PURCHASES),
    case("group/many_keys", PURCHASES),
    case("group/two_keys", PURCHASES),
    case("group/count_distinct", PURCHASES),
    case("group/top_per_key", PURCHASES),
    case("group/collect", PURCHASES, TABLES, output="out.parquet", into="polars"),
    case("group/wide_csv", SURVEY),
    case("group/median", PURCHASES),
    case("group/time_buckets", PURCHASES),
    case("rows/filter", PURCHASES, output="out.csv"),
    case("rows/sort", PURCHASES, output="out.csv"),
    case("rows/top_100", PURCHASES, output="out.csv"),
    case("rows/head", PURCHASES, TABLES, output="out.csv"),
    case("join/lookup", PURCHASES, other=CUSTOMERS),
    case("join/rows", PURCHASES, job="join", output="out.csv", other=CUSTOMERS),
    case("text/grep", SERVICE),
    case("text/regex_filter", SERVICE),
    case("text/regex_extract", SERVICE),
    case("text/split_slice", URLS),
    case("text/bigrams", PROSE, "duckdb clickhouse"),
    case("json/count", POSTS, job="json_count"),
    case("json/nested", POSTS),
    case("json/arrays", POSTS),
    case("json/dedupe", POSTS, TABLES, job="json_dedupe", output="out.jsonl"),
    case("in/gzip", replace(PURCHASES, gzipped=True), job="few_keys"),
    case("in/zstd", Converted(PURCHASES, ".csv.zst"), job="few_keys"),
    case("in/gbk", Converted(PURCHASES, "-gbk.csv"), "polars", job="few_keys", encoding="gbk"),
    case("in/parquet", Converted(PURCHASES, ".parquet"), job="many_keys"),
    case("in/arrow", Converted(PURCHASES, ".parquet"), TABLES, job="many_keys", is_loaded=True),
    replace(case("in/one_megabyte", PURCHASES, job="few_keys", repeats=21), mb=1),
    case("out/parquet", PURCHASES, job="copy", output="out.parquet"),
    case("out/partitioned", PURCHASES, TABLES, output="out"),
    case("out/gzip", PURCHASES, job="filter", output="out.csv.gz"),
    case("out/pandas", PURCHASES, TABLES, job="copy", output="out.parquet", into="pandas"),
    case("out/polars", PURCHASES, TABLES, job="copy", output="out.parquet", into="polars"),
    case("out/tuples", PURCHASES, TABLES, job="many_keys", output="out.parquet", into="tuples"),
    case("python/word_count", PROSE, translate=True),
    case("python/hottest", READINGS, translate=True),
    case("python/regex", SERVICE, job="regex_extract", translate=True),
    case("python/json", POSTS, job="json_count", translate=True),
]


def everyday(mb: int, **settings) -> list[Case]:
    cases = (
        case(f"{name}_{mb}mb", PURCHASES, TABLES, name, question.output, **settings)
        for name, question in QUESTIONS.items()
    )
    return [replace(each, mb=mb) for each in cases]


EVERYDAY = [*everyday(1, repeats=21), *everyday(1000)]
