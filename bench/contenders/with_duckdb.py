"""DuckDB, told each file's layout so that it sniffs nothing."""

import duckdb

from bench.task import Task


def scan(sep: str, names: str, quote: str = "", **types: str) -> str:
    columns = {name: types.get(name, "VARCHAR") for name in names.split()}
    return (
        f"read_csv($source, auto_detect=false, header=$header, sep='{sep}',"
        f" quote='{quote}', escape='{quote}', columns={columns})"
    )


LINES = scan("\x01", "line")
ORDERS = scan(",", "id name city price quantity day product state", '"', day="INT")
READINGS = scan("\t", "time degrees", time="TIMESTAMP")
VISITS = scan(" ", "visitor time path status")
STATIONS = scan(";", "station celsius", celsius="DOUBLE")
LOG = scan(
    " ",
    "host ident name time zone request status size referer agent",
    '"',
    status="INT",
    size="BIGINT",
)
GROUPBY = scan(
    ",",
    "id1 id2 id3 id4 id5 id6 v1 v2 v3",
    **dict.fromkeys(["id4", "id5", "id6", "v1", "v2"], "INT"),
    v3="DOUBLE",
)


def by(key: str, aggregates: str) -> str:
    return f"SELECT {key}, {aggregates} FROM {GROUPBY} GROUP BY {key}"


QUERIES = {
    "word_count": f"""
        SELECT word, count(*) FROM (SELECT unnest(string_split(line, ' ')) AS word FROM {LINES})
        GROUP BY word ORDER BY word""",
    "dedupe": f"SELECT DISTINCT line FROM {LINES} ORDER BY line",
    # Dates are grouped as they are written, so that only the distinct ones are parsed.
    "date_count": f"""
        SELECT strptime(day::VARCHAR, '%Y%m%d')::DATE, count(*) FROM {ORDERS}
        GROUP BY day ORDER BY day""",
    # Degrees and time are packed in one integer, whose max is faster than an arg_max.
    "hottest_days": f"""
        WITH days AS (
            SELECT time::DATE AS day,
                max(degrees[:-2]::BIGINT * {2**32} - epoch_ms(time) // 1000) AS best
            FROM {READINGS} GROUP BY day)
        SELECT make_timestamp(((-best) & {2**32 - 1}) * 1000000), -((-best) >> 32) || 'c' FROM days
        QUALIFY row_number() OVER (PARTITION BY date_trunc('month', day) ORDER BY best DESC) <= 2
        ORDER BY date_trunc('month', day), best DESC""",
    "access_count": f"""
        SELECT visitor, count(*) AS n FROM {VISITS} GROUP BY visitor ORDER BY n DESC, visitor""",
    "station_range": f"""
        SELECT station, regexp_replace(min(celsius)::VARCHAR, '[.]0$', ''),
            regexp_replace(max(celsius)::VARCHAR, '[.]0$', ''), count(*)
        FROM {STATIONS} GROUP BY station ORDER BY station""",
    "error_report": f"""
        SELECT strptime(day, '%d/%b/%Y')::DATE, path, hits, bytes, largest FROM (
            SELECT time[2:12] AS day, split_part(request, ' ', 2) AS path,
                count(*) AS hits, sum(size) AS bytes, max(size) AS largest
            FROM {LOG} WHERE status >= 400 GROUP BY day, path)
        ORDER BY 1, 2""",
    "q1": by("id1", "sum(v1)"),
    "q2": by("id1, id2", "sum(v1)"),
    "q3": by("id3", "sum(v1), avg(v3)"),
    "q4": by("id4", "avg(v1), avg(v2), avg(v3)"),
    "q5": by("id6", "sum(v1), sum(v2), sum(v3)"),
    "q6": by("id4, id5", "median(v3), stddev(v3)"),
    "q7": by("id3", "max(v1) - min(v2)"),
    "q8": by("id6", "unnest(max(v3, 2))"),
    "q9": by("id2, id4", "corr(v1, v2) ** 2"),
    "q10": by("id1, id2, id3, id4, id5, id6", "sum(v3), count(*)"),
}


def run(task: Task) -> None:
    duckdb.execute("SET enable_progress_bar = false")
    if task.workers:
        duckdb.execute(f"SET threads = {task.workers}")
    if task.memory:
        duckdb.execute(f"SET memory_limit = '{task.memory.replace('B', 'iB')}'")
        duckdb.execute(f"SET temp_directory = '{task.scratch}/spill'")
        duckdb.execute("SET preserve_insertion_order = false")
    query = (
        QUERIES[task.job].replace("$header", str(task.header)).replace("$source", f"'{task.glob}'")
    )
    try:
        duckdb.execute(
            f"COPY ({query}) TO '{task.target}' (FORMAT csv, SEP '\t', HEADER false, QUOTE '')"
        )
    except duckdb.OutOfMemoryException as error:
        raise MemoryError from error
