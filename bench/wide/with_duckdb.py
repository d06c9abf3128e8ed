"""DuckDB, told each file's columns."""

from string import Template

import duckdb
import pandas  # noqa: F401
import polars  # noqa: F401
import pyarrow.parquet

from bench.task import Task
from bench.wide import sql
from bench.wide.questions import QUESTIONS
from bench.wide.sql import counting
from bench.wide.tables import columns_of

TYPES = {str: "VARCHAR", int: "BIGINT", float: "DOUBLE"}
BARE = "FORMAT csv, SEP '\t', HEADER false, QUOTE ''"
PARQUET = "FORMAT parquet, COMPRESSION zstd"  # as the others write it
OUTPUTS = {"out.tsv": BARE, "out.jsonl": BARE, "out.parquet": PARQUET}
OUTPUTS["out"] = f"{PARQUET}, PARTITION_BY part"
INTO = {"pandas": "df", "polars": "pl", "tuples": "fetchall"}
WORDS = "unnest(string_split(lower(line), ' '))"
NUMBERED = "(SELECT *, row_number() OVER () AS n FROM $in)"

load = pyarrow.parquet.read_table


def posts(**columns: str) -> str:
    return f"read_ndjson('$path', columns={columns})"


QUERIES = sql.QUERIES | {
    "reformat_dates": """
        SELECT * REPLACE (day[:4] || '-' || day[5:6] || '-' || day[7:] AS day)
        FROM read_csv('$path', all_varchar=true)""",
    "dedupe_in_order": f"SELECT line FROM {NUMBERED} GROUP BY line ORDER BY min(n)",
    "top_words": counting(WORDS, top=True),
    "dedupe_by_key": """
        SELECT unnest(kept) FROM (
            SELECT arg_min(whole, n) AS kept, min(n) AS place
            FROM (SELECT whole, row_number() OVER () AS n FROM $in AS whole)
            GROUP BY whole.customer)
        ORDER BY place""",
    "two_keys": """
        SELECT city, make_date(month // 100, month % 100, 1), spent FROM (
            SELECT city, day // 100 AS month, sum(price * quantity) AS spent FROM $in
            WHERE quantity > 20 GROUP BY city, month)
        ORDER BY city, month""",
    "top_per_key": """
        SELECT customer, unnest(best) FROM (
            SELECT customer, max(price, 2) AS best FROM $in GROUP BY customer)
        ORDER BY 1, 2 DESC""",
    "collect": "SELECT product, list(customer) FROM $in GROUP BY product ORDER BY product",
    "median": "SELECT city, median(price), stddev(price) FROM $in GROUP BY city ORDER BY city",
    "time_buckets": """
        SELECT time_bucket(INTERVAL 15 MINUTE, time::TIMESTAMP) AS k,
            sum(if(quantity % 2 = 0, price, 0))
        FROM $in GROUP BY k ORDER BY k""",
    "head": "SELECT * FROM $in LIMIT 10",
    "partitioned": "SELECT *, quantity % 30 AS part FROM $in",
    "regex_filter": r"SELECT * FROM $in WHERE regexp_matches(line, 'took \d{3,}ms status=5\d\d')",
    "regex_extract": r"""
        SELECT regexp_extract(line, 'GET /([^/]+)/', 1) AS k,
            avg(regexp_extract(line, 'took (\d+)ms', 1)::INT)
        FROM $in GROUP BY k ORDER BY k""",
    "split_slice": counting("lower(split_part(line, '/', 3)[5:])"),
    "bigrams": counting(
        "unnest([w[i] || ' ' || w[i + 1] FOR i IN range(1, len(w))])",
        "(SELECT string_split(line, ' ') AS w FROM $in)",
        top=True,
    ),
    "json_count": counting("type", posts(type="VARCHAR")),
    "nested": f"""
        SELECT actor.login AS k, sum(payload.size)
        FROM {posts(type="VARCHAR", actor="STRUCT(login VARCHAR)", payload="STRUCT(size INT)")}
        WHERE type = 'push' GROUP BY k ORDER BY k""",
    "arrays": counting("unnest(payload.tags)", posts(payload="STRUCT(tags VARCHAR[])")),
    "json_dedupe": f"""
        SELECT arg_min(line, n) FROM {NUMBERED} GROUP BY line->>'text' ORDER BY min(n)""",
    "word_count": counting(WORDS),
    "hottest": "SELECT line[:7] AS k, max(line[21:-2]::INT) FROM $in GROUP BY k ORDER BY k",
    **{name: question.sql for name, question in QUESTIONS.items()},
}


def scan(path: str) -> str:
    if path.endswith(".parquet"):
        return f"read_parquet('{path}')"
    columns = {name: TYPES[type] for name, type in columns_of(path).items()}
    layout = "header=true" if columns else "header=false, sep='\x01', quote=''"
    return (
        f"read_csv('{path}', auto_detect=false, {layout}, columns={columns or {'line': 'VARCHAR'}})"
    )


def run(task: Task, table=None):
    duckdb.execute("SET enable_progress_bar = false")
    if table is not None:
        duckdb.register("loaded", table)
    inputs = {
        "in": scan(task.source) if table is None else "loaded",
        "other": scan(task.other or ""),
    }
    query = Template(QUERIES[task.job]).substitute(inputs, path=task.source)
    if task.into:
        return getattr(duckdb.sql(query), INTO[task.into])()
    form = "FORMAT json" if task.job == "to_json" else OUTPUTS.get(task.output, "FORMAT csv")
    duckdb.execute(f"COPY ({query}) TO '{task.target}' ({form})")
    return None
