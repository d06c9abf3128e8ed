"""Jobs as plain Python functions: a mapper and a reducer for each."""

import json
import re

from bench.contenders.mapper import total

REQUEST = re.compile(r"GET /([^/]+)/.* took (\d+)ms")


def lowered_words(line):
    for word in line.lower().split():
        yield word, 1


def month_and_degrees(line):
    time, reading = line.split("\t")
    yield time[:7], int(reading.rstrip("c"))


def maximum(key, values):
    yield key, max(values)


def folder_and_time(line):
    if match := REQUEST.search(line):
        yield match[1], int(match[2])


def mean(key, values):
    count = amount = 0
    for value in values:
        count, amount = count + 1, amount + value
    yield key, amount / count


def post_type(line):
    yield json.loads(line)["type"], 1


FUNCTIONS = {
    "word_count": (lowered_words, total),
    "hottest": (month_and_degrees, maximum),
    "regex_extract": (folder_and_time, mean),
    "json_count": (post_type, total),
}
