"""The document jobs and the parsers in plain Python, written to be obviously right."""

import csv
import io
import re
from collections import Counter
from datetime import datetime


def lines(content):
    return content.removeprefix(b"\xef\xbb\xbf").splitlines()


def word_count(content, top=None, delimiters="", lower=False):
    text = content.decode("utf-8-sig")
    words = re.findall(f"[^ \t\n\r\f{re.escape(delimiters)}]+", text)
    counts = Counter(word.lower() for word in words) if lower else Counter(words)
    rows = sorted(counts.items(), key=lambda row: row[0].encode())
    return rows if top is None else sorted(rows, key=lambda row: -row[1])[:top]


def dedupe(content, keep_order=False):
    unique = dict.fromkeys(lines(content))
    return b"".join(line + b"\n" for line in (unique if keep_order else sorted(unique)))


def table(content, sep=","):
    rows = csv.reader(io.StringIO(content.decode("utf-8-sig"), newline=""), delimiter=sep)
    return [row for row in rows if any(row)]


def date_count(rows, column):
    dates = Counter(datetime.fromisoformat(row[column].strip()).date() for row in rows)
    return sorted(dates.items())


def hottest_days(readings, k=2, distinct_days=True):
    months = {}
    for time, temperature in sorted(readings, key=lambda reading: (-reading[1], reading[0])):
        best = months.setdefault((time.year, time.month), [])
        is_new = not distinct_days or all(time.date() != seen.date() for seen, _ in best)
        if len(best) < k and is_new:
            best.append((time, temperature))
    return [row for month in sorted(months) for row in months[month]]


def access_count(content, column=0, weight=None, top=None):
    counts = Counter()
    for line in lines(content):
        if fields := re.findall("[^ \t]+", line.decode()):
            counts[fields[column]] += 1 if weight is None else int(fields[weight])
    return sorted(counts.items(), key=lambda row: (-row[1], row[0].encode()))[:top]


def csv_records(text, sep, trim):
    """Each record's line, and its cells or None if it is malformed, a character at a time."""
    blanks = "".join(set(" \t") - {sep})
    pad = f"[{blanks}]*" if trim else ""
    stop = f"(?:{re.escape(sep)}|[\r\n])"
    cell = re.compile(f'{pad}"((?:[^"]|"")*+)("?)((?:(?!{stop}).)*)|((?:(?!{stop}).)*)', re.DOTALL)
    position = 0
    while position < len(text):
        start, cells, is_bad, is_empty = position, [], False, True
        while True:
            found = cell.match(text, position)
            quoted, closing, rest, bare = found.groups()
            position = found.end()
            if bare is None:
                is_bad |= not closing or bool(rest.strip(blanks) if trim else rest)
                start = found.start() if not closing else start
            is_empty &= bare is not None and not bare.strip(" \t")
            value = quoted.replace('""', '"') if bare is None else bare
            cells.append(value.strip(" \t") if trim and bare is not None else value)
            if not text.startswith(sep, position):
                break
            position += len(sep)
        position += 2 if text.startswith("\r\n", position) else 1
        if not is_empty:
            yield 1 + len(re.findall("\r\n|\r|\n", text[:start])), None if is_bad else cells
