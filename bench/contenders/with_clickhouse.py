"""ClickHouse, in this process through chdb."""

import chdb

from bench.task import Task

chdb.query("SELECT 1")  # the first query starts the engine, which counts as importing it


def scan(form: str, names: str, **types: str) -> str:
    columns = ", ".join(f"{name} {types.get(name, 'String')}" for name in names.split())
    return f"file($source, {form}, $${columns}$$)"


LINES = "file($source, LineAsString)"
ORDERS = scan("$csv", "id name city price quantity day product state", day="UInt32")
READINGS = scan("TSV", "time degrees", time="DateTime('UTC')")
STATIONS = scan("CSV", "station celsius", celsius="Decimal32(1)")

QUERIES = {
    "word_count": f"""
        SELECT arrayJoin(splitByChar(' ', line)) AS word, count() FROM {LINES}
        GROUP BY word ORDER BY word""",
    "dedupe": f"SELECT line FROM {LINES} GROUP BY line ORDER BY line",
    "date_count": f"SELECT YYYYMMDDToDate(day), count() FROM {ORDERS} GROUP BY day ORDER BY day",
    # Degrees and time are packed in one integer, so that a plain max finds each day's best.
    "hottest_days": f"""
        SELECT toDateTime(bitAnd(-best, {2**32 - 1}), 'UTC'),
            toString(-bitShiftRight(-best, 32)) || 'c'
        FROM (
            SELECT toDate(time) AS day,
                max(toInt64(substring(degrees, 1, -1)) * {2**32} - toInt64(time)) AS best
            FROM {READINGS} GROUP BY day)
        ORDER BY toYYYYMM(day), best DESC LIMIT 2 BY toYYYYMM(day)""",
    "access_count": f"""
        SELECT substringIndex(line, ' ', 1) AS visitor, count() AS n FROM {LINES}
        GROUP BY visitor ORDER BY n DESC, visitor""",
    "station_range": f"""
        SELECT station, min(celsius), max(celsius), count() FROM {STATIONS}
        GROUP BY station ORDER BY station""",
    # Its CSV reader refuses a space as the separator.
    "error_report": f"""
        SELECT toDate(parseDateTime(day, '%d/%b/%Y', 'UTC')) AS date, path, hits, bytes, largest
        FROM (
            WITH splitByChar(' ', line, 10) AS parts, toUInt64(parts[10]) AS size
            SELECT substring(parts[4], 2, 11) AS day, parts[7] AS path,
                count() AS hits, sum(size) AS bytes, max(size) AS largest
            FROM {LINES} WHERE parts[9] >= '400' GROUP BY day, path)
        ORDER BY date, path""",
}


def run(task: Task) -> None:
    query = QUERIES[task.job].replace("$csv", "CSVWithNames" if task.header else "CSV")
    query = query.replace("$source", f"'{task.glob}'")
    sep = ";" if task.job == "station_range" else ","
    chdb.query(
        f"{query} INTO OUTFILE '{task.target}' FORMAT TSVRaw SETTINGS max_threads = {task.cores},"
        f" format_csv_delimiter = '{sep}'"
    )
