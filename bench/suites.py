"""What is raced: each suite's cases, and who runs them."""

from bench.answers import UnorderedRows, digest
from bench.cases import Case, Contender, enter
from bench.generators import ORDER_COLUMNS
from bench.inputs import GroupbyTable, Input
from bench.wide.cases import EVERYDAY, PURCHASES, WIDE
from bench.wide.questions import QUESTIONS

WORKLOADS = {
    "word_count": Input("prose"),
    "dedupe": Input("urls"),
    "date_count": Input("orders"),
    "hottest_days": Input("readings"),
    "access_count": Input("visits"),
    "station_range": Input("stations"),
}
SHAPES = {
    "distinct_keys": ("access_count", Input("distinct_visits")),
    "few_keys": ("station_range", Input("five_stations")),
    "hot_key": ("access_count", Input("hot_visits")),
    "long_keys": ("dedupe", Input("long_paths")),
    "sorted": ("dedupe", Input("sorted_urls")),
    "crlf": ("station_range", Input("crlf_stations")),
    "quoted": ("date_count", Input("quoted_orders")),
    "chinese": ("word_count", Input("chinese_prose")),
    "rising": ("hottest_days", Input("rising_readings")),
    "small_files": ("date_count", Input("orders", 10_000, header=",".join(ORDER_COLUMNS) + "\n")),
}

ENGINES = (enter("fastmr"), enter("duckdb"), enter("polars"), enter("clickhouse"))
ON_A_BUDGET = (
    enter("fastmr", memory="64MB"),
    enter("fastmr", "unbounded"),
    enter("duckdb", memory="64MB"),
    enter("duckdb", "1-thread", memory="64MB", workers=1),  # its own advice when memory runs out
    enter("sort", memory="64MB"),
)
WITH_A_MAPPER = (
    enter("fastmr"),
    enter("fastmr", "untranslated", translate=False),
    enter("dask", "mapper"),
    enter("dask", "counter", job="word_count"),  # bag's fastest way, which makes no pairs
    enter("mrjob"),
)
CLUSTER_AND_LOCAL = (enter("fastmr", cluster=True), enter("fastmr", "local", workers=2))
CLUSTER_AND_BAG = (enter("fastmr", cluster=True), enter("dask", cluster=True))
THROUGH_PIPES = (enter("fastmr", memory="4GB"), enter("sort", memory="4GB"))
FROM_A_SHELL = tuple(
    Contender(name, "shell", {"program": name}) for name in ("fastmr", "awk", "mlr", "duckdb")
)
TYPED = (FROM_A_SHELL[0], FROM_A_SHELL[-1])
COMMANDS = {
    "failing_paths": (Input("requests"), digest),
    "revenue": (Input("orders", header=",".join(ORDER_COLUMNS) + "\n"), UnorderedRows),
    "top_actors": (Input("events"), digest),
}

SUITES = {
    "jobs": [Case(job, job, text, 1000, ENGINES) for job, text in WORKLOADS.items()],
    "wide": WIDE,
    "everyday": EVERYDAY,
    "shapes": [Case(name, job, text, 300, ENGINES) for name, (job, text) in SHAPES.items()],
    "gzip": [
        Case(f"{job}_{layout}", job, Input(generator, files, gzipped=True), 300, ENGINES)
        for job, generator in (("date_count", "orders"), ("word_count", "prose"))
        for layout, files in (("gz", 1), ("gz_folder", 8))
    ],
    "log": [Case("error_report", "error_report", Input("requests"), 1000, ENGINES)],
    # The group-by questions of db-benchmark, by H2O.ai and now DuckDB Labs:
    # https://github.com/duckdblabs/db-benchmark. They ask for no order, so peers do not sort.
    "groupby": [
        Case(f"q{n}", f"q{n}", GroupbyTable(), 510, ENGINES[:3], UnorderedRows)
        for n in range(1, 11)
    ],
    "spill": [
        Case(f"{job}_spill", job, WORKLOADS[job], 1000, ON_A_BUDGET)
        for job in ("word_count", "dedupe", "access_count")
    ],
    "plain": [
        Case(
            f"plain_{job}",
            job,
            WORKLOADS[job],
            1000,
            (enter("fastmr", job=f"mapped_{job}"), *ENGINES[1:]),
        )
        for job in ("word_count", "station_range")
    ],
    "python": [Case("python_mapper", "mapped_word_count", Input("prose"), 50, WITH_A_MAPPER)],
    "dask": [
        Case("cluster_vs_local", "word_count", Input("prose"), 1000, CLUSTER_AND_LOCAL),
        Case("cluster_dedupe", "dedupe", Input("urls"), 1000, CLUSTER_AND_LOCAL),
        Case("cluster_vs_bag", "word_count", Input("prose"), 100, CLUSTER_AND_BAG),
    ],
    "streaming": [Case("cat_sort_cat", "cat_sort_cat", Input("urls"), 1000, THROUGH_PIPES)],
    "shell": [
        Case(f"{job}_{mb}mb", job, text, mb, FROM_A_SHELL, answer)
        for mb in (1, 1000)
        for job, (text, answer) in COMMANDS.items()
    ],
    "typed": [
        Case(f"typed_{job}_{mb}mb", job, PURCHASES, mb, TYPED, UnorderedRows, question.output)
        for mb in (1, 1000)
        for job, question in QUESTIONS.items()
    ],
}
