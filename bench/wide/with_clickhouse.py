"""ClickHouse, in this process through chdb, told each file's columns."""

from string import Template

import chdb

from bench.task import Task
from bench.wide import sql
from bench.wide.sql import counting
from bench.wide.tables import columns_of

chdb.query("SELECT 1")  # the first query starts the engine, which counts as importing it

TYPES = {str: "String", int: "Int64", float: "Float64"}
OUTPUTS = {"out.tsv": "TSVRaw", "out.parquet": "Parquet"}
WORDS = "arrayJoin(splitByChar(' ', lower(line)))"


def posts(columns: str) -> str:
    return f"file('$path', JSONEachRow, '{columns}')"


QUERIES = sql.QUERIES | {
    "reformat_dates": "SELECT * REPLACE (YYYYMMDDToDate(day) AS day) FROM $in",
    "top_words": counting(WORDS, top=True),
    "two_keys": """
        SELECT city, YYYYMMDDToDate(month * 100 + 1), spent FROM (
            SELECT city, intDiv(day, 100) AS month, sum(price * quantity) AS spent FROM $in
            WHERE quantity > 20 GROUP BY city, month)
        ORDER BY city, month""",
    "top_per_key": """
        SELECT customer, price FROM $in ORDER BY customer, price DESC LIMIT 2 BY customer""",
    "median": """
        SELECT city, quantileExactInclusive(0.5)(price), stddevSamp(price) FROM $in
        GROUP BY city ORDER BY city""",
    "time_buckets": """
        SELECT toStartOfFifteenMinutes(toDateTime(time, 'UTC')) AS k,
            sum(if(quantity % 2 = 0, price, 0))
        FROM $in GROUP BY k ORDER BY k""",
    "regex_filter": r"SELECT line FROM $in WHERE match(line, 'took \\d{3,}ms status=5\\d\\d')",
    "regex_extract": r"""
        SELECT extract(line, 'GET /([^/]+)/') AS k, avg(toInt64(extract(line, 'took (\\d+)ms')))
        FROM $in GROUP BY k ORDER BY k""",
    "split_slice": counting("lower(substring(splitByChar('/', line, 3)[3], 5))"),
    "bigrams": counting(
        "arrayJoin(arrayMap((a, b) -> a || ' ' || b, arrayPopBack(w), arrayPopFront(w)))",
        "(SELECT splitByChar(' ', line) AS w FROM $in)",
        top=True,
    ),
    "json_count": counting("type", posts("type String")),
    "nested": f"""
        SELECT actor.login AS k, sum(payload.size)
        FROM {posts("type String, actor Tuple(login String), payload Tuple(size Int64)")}
        WHERE type = 'push' GROUP BY k ORDER BY k""",
    "arrays": counting("arrayJoin(payload.tags)", posts("payload Tuple(tags Array(String))")),
    "word_count": counting(WORDS),
    "hottest": """
        SELECT substring(line, 1, 7) AS k, max(toInt64(substring(line, 21, -1))) FROM $in
        GROUP BY k ORDER BY k""",
}


def scan(path: str) -> str:
    if path.endswith(".parquet"):
        return f"file('{path}', Parquet)"
    columns = ", ".join(f"{name} {TYPES[type]}" for name, type in columns_of(path).items())
    return (
        f"file('{path}', CSVWithNames, '{columns}')" if columns else f"file('{path}', LineAsString)"
    )


def run(task: Task) -> None:
    inputs = {"in": scan(task.source), "other": scan(task.other or ""), "path": task.source}
    chdb.query(
        f"{Template(QUERIES[task.job]).substitute(inputs)} INTO OUTFILE '{task.target}'"
        f" FORMAT {OUTPUTS.get(task.output, 'CSVWithNames')} SETTINGS max_threads = {task.cores}"
    )
