"""The standard library on one core, with its C loops doing as much as they can."""

import csv
from collections import Counter, defaultdict
from datetime import date
from functools import cache
from itertools import groupby
from operator import itemgetter

from bench.task import Task


def write_rows(out, rows) -> None:
    out.writelines(f"{key}\t{value}\n" for key, value in rows)


@cache
def with_dashes(day: str) -> str:
    return date.fromisoformat(day).isoformat()


def word_count(file, out):
    counts = Counter()
    while text := file.read(1 << 20) + file.readline():
        counts.update(text.split())
    write_rows(out, ((word, counts[word]) for word in sorted(counts)))


def dedupe(file, out):
    out.writelines(sorted(set(file)))


def date_count(file, out):
    counts = Counter(map(itemgetter(5), csv.reader(file)))
    write_rows(out, ((with_dashes(day), counts[day]) for day in sorted(counts)))


def hottest_days(file, out):
    best = {}  # negated degrees, so that the least is the hottest and then the earliest
    for line in file:
        reading, day = (-int(line[20:-2]), line), line[:10]
        if reading < best.setdefault(day, reading):
            best[day] = reading
    for _, days in groupby(sorted(best), key=lambda day: day[:7]):
        out.writelines(line for _, line in sorted(map(best.get, days))[:2])


def access_count(file, out):
    counts = Counter(line.partition(" ")[0] for line in file)
    ranked = sorted(sorted(counts), key=counts.get, reverse=True)  # stable, so ties stay in order
    write_rows(out, ((visitor, counts[visitor]) for visitor in ranked))


def station_range(file, out):
    ranges = defaultdict(lambda: [float("inf"), float("-inf"), 0])
    for line in file:
        station, _, text = line.partition(";")
        seen, celsius = ranges[station], float(text)
        if celsius < seen[0]:
            seen[0] = celsius
        if celsius > seen[1]:
            seen[1] = celsius
        seen[2] += 1
    for station, (low, high, n) in sorted(ranges.items()):
        out.write(f"{station}\t{low:g}\t{high:g}\t{n}\n")


JOBS = {
    job.__name__: job
    for job in (
        word_count,
        dedupe,
        date_count,
        hottest_days,
        access_count,
        station_range,
    )
}


def run(task: Task) -> None:
    with (
        open(task.source, encoding="utf-8") as file,
        open(task.target, "w", encoding="utf-8") as out,
    ):
        JOBS[task.job](file, out)
