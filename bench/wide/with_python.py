"""The standard library on one core. pyarrow stands in where that has no reader or writer."""

import csv
import gzip
import heapq
import io
import json
import re
import statistics
from collections import Counter, defaultdict
from itertools import islice, pairwise
from math import fsum
from operator import itemgetter

import pyarrow
import pyarrow.parquet

from bench.task import Task
from bench.wide.functions import FUNCTIONS
from bench.wide.tables import COLUMNS, SUMMED

NAMES = list(COLUMNS["purchases"])
ID, CUSTOMER, CITY, PRODUCT, PRICE, DAY, QUANTITY, TIME, NOTE = range(len(NAMES))

load = pyarrow.parquet.read_table


def grouped(pairs):
    groups = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return sorted(groups.items(), key=itemgetter(0))


def sums(pairs):
    return ((key, fsum(values)) for key, values in grouped(pairs))


def prices(rows, key):
    return grouped((row[key], float(row[PRICE])) for row in rows)


def counted(keys):
    return sorted(Counter(keys).items())


def commonest(keys):
    return heapq.nsmallest(100, Counter(keys).items(), key=lambda item: (-item[1], item[0]))


def firsts(items, key):
    kept = {}
    for item in items:
        kept.setdefault(key(item), item)
    return kept.values()


def typed(rows):
    types = COLUMNS["purchases"].values()
    return ([type(cell) for type, cell in zip(types, row)] for row in rows)


def dearest(row):
    return -row[PRICE], row[ID]


def reformat_dates(rows):
    for row in rows:
        row[DAY] = f"{row[DAY][:4]}-{row[DAY][4:6]}-{row[DAY][6:]}"
        yield row


def few_keys(rows):
    for city, sales in grouped((r[CITY], (float(r[PRICE]), int(r[QUANTITY]))) for r in rows):
        spent, quantities = zip(*sales)
        yield city, fsum(spent), statistics.fmean(quantities), len(sales)


def two_keys(rows):
    large = (row for row in rows if int(row[QUANTITY]) > 20)
    spent = sums(((r[CITY], r[DAY][:6]), float(r[PRICE]) * int(r[QUANTITY])) for r in large)
    return ((city, f"{month[:4]}-{month[4:]}-01", total) for (city, month), total in spent)


def wide_csv(rows):
    answers = itemgetter(*(int(name[1:]) for name in SUMMED))
    for key, group in grouped((int(row[7]), answers(row)) for row in rows):
        yield key, *(sum(map(int, column)) for column in zip(*group))


def time_buckets(rows):
    def quarter(time):
        return f"{time[:14]}{int(time[14:16]) // 15 * 15:02}:00"

    return sums((quarter(r[TIME]), 0 if int(r[QUANTITY]) % 2 else float(r[PRICE])) for r in rows)


def lookup(rows, others):
    segments = {customer: segment for customer, segment, _ in others}
    return sums((segments[row[CUSTOMER]], float(row[PRICE])) for row in rows)


def join(rows, others):
    known = {customer: rest for customer, *rest in others}
    return ((row[ID], row[PRODUCT], *known[row[CUSTOMER]]) for row in rows)


def nested(lines):
    pushes = (post for post in map(json.loads, lines) if post["type"] == "push")
    sizes = grouped((post["actor"]["login"], post["payload"]["size"]) for post in pushes)
    return ((login, sum(each)) for login, each in sizes)


def map_reduce(mapper, reducer):
    def run(lines):
        groups = grouped(pair for line in lines for pair in mapper(line))
        return (pair for group in groups for pair in reducer(*group))

    return run


JOBS = {
    **{name: map_reduce(*functions) for name, functions in FUNCTIONS.items()},
    **{job.__name__: job for job in (reformat_dates, few_keys, two_keys, wide_csv, time_buckets)},
    **{job.__name__: job for job in (lookup, join, nested)},
    "dedupe_in_order": lambda lines: zip(dict.fromkeys(lines)),
    "top_words": lambda lines: commonest(w for line in lines for w in line.lower().split()),
    "dedupe_by_key": lambda rows: firsts(rows, itemgetter(CUSTOMER)),
    "many_keys": lambda rows: ((k, fsum(each), len(each)) for k, each in prices(rows, CUSTOMER)),
    "count_distinct": lambda rows: counted(c for c, _ in {(r[CITY], r[CUSTOMER]) for r in rows}),
    "top_per_key": lambda rows: (
        (key, price) for key, each in prices(rows, CUSTOMER) for price in heapq.nlargest(2, each)
    ),
    "collect": lambda rows: grouped(map(itemgetter(PRODUCT, CUSTOMER), rows)),
    "median": lambda rows: (
        (city, statistics.median(each), statistics.stdev(each)) for city, each in prices(rows, CITY)
    ),
    "filter": lambda rows: (
        (r[ID], r[CUSTOMER], r[PRODUCT], r[TIME], float(r[PRICE]) * int(r[QUANTITY]))
        for r in rows
        if int(r[QUANTITY]) > 30
    ),
    "sort": lambda rows: sorted(typed(rows), key=dearest),
    "top_100": lambda rows: heapq.nsmallest(100, typed(rows), key=dearest),
    "head": lambda rows: islice(typed(rows), 10),
    "copy": typed,
    "partitioned": lambda rows: ([*row, row[QUANTITY] % 30] for row in typed(rows)),
    "grep": lambda lines: ((line,) for line in lines if "ERROR" in line),
    "regex_filter": lambda lines: zip(
        filter(re.compile(r"took \d{3,}ms status=5\d\d").search, lines)
    ),
    "split_slice": lambda lines: counted(line.split("/")[2][4:].lower() for line in lines),
    "bigrams": lambda lines: commonest(
        " ".join(pair) for line in lines for pair in pairwise(line.split())
    ),
    "arrays": lambda lines: counted(t for x in lines for t in json.loads(x)["payload"]["tags"]),
    "json_dedupe": lambda lines: zip(firsts(lines, lambda line: json.loads(line)["text"])),
}


def read(path: str, encoding: str | None):
    """A table's rows, without its header, or else lines."""
    if path.endswith(".parquet"):
        yield from rows_of(load(path))
        return
    with io.TextIOWrapper(pyarrow.input_stream(path), encoding or "utf-8") as file:
        if ".csv" in path:
            yield from islice(csv.reader(file), 1, None)
        else:
            yield from (line[:-1] for line in file)


def rows_of(table):
    return zip(*(column.to_pylist() for column in table.columns))


def table_of(rows):
    columns = [list(column) for column in zip(*rows)]
    return pyarrow.table(dict(zip([*NAMES, "part"], columns)))


def write(rows, task: Task) -> None:
    if task.output == "out":
        pyarrow.parquet.write_to_dataset(table_of(rows), task.target, ["part"], compression="zstd")
    elif task.output == "out.parquet":
        pyarrow.parquet.write_table(table_of(rows), task.target, compression="zstd")
    elif ".csv" in task.output:
        opener = gzip.open if task.output.endswith(".gz") else open
        with opener(task.target, "wt", encoding="utf-8") as file:
            writer, first = csv.writer(file, lineterminator="\n"), next(rows)
            writer.writerows([[f"c{n}" for n in range(len(first))], first])
            writer.writerows(rows)
    else:
        with open(task.target, "w", encoding="utf-8") as file:
            file.writelines("\t".join(map(str, row)) + "\n" for row in rows)


def run(task: Task, table=None):
    inputs = [read(path, task.encoding) for path in (task.source, task.other) if path]
    rows = iter(JOBS[task.job](*(inputs if table is None else [rows_of(table)])))
    if task.into:
        return list(rows) if task.into == "tuples" else table_of(rows)
    return write(rows, task)
