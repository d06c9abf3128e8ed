"""Sets, counters and sorted lists of a record's texts must give CPython's result."""

import json
from collections import Counter
from itertools import combinations

import pytest

import fastmr as mr
from fastmr.translate.loops import SET_ORDER
from fastmr.translate.short_lists import MOST_COMPARED
from tests.translate.support import check, is_native

USUAL = ["b a b é a b", "", "c", "12 3 12 中 ab a", "b,,B a,b 0"]
LONG = " ".join(f"w{n * 7 % 50}" for n in range(MOST_COMPARED + 1))


def name_of(function):
    return function.__name__


def counted(line):
    counts = Counter(line.split())
    for word, count in counts.items():
        yield word, (count, counts["b"], len(counts), max(counts.values()), "a" in counts)


def deduplicated(line):
    yield "|".join(dict.fromkeys(line.split(" "))), list(Counter(line.split()).keys())


def measured(line):
    words = {word.lower() for word in line.split()}
    yield line, (len(words), sum(map(len, words)), "b" in words, bool(words))


def in_order(line):
    words = sorted(line.split(" "))
    yield words[-1], (words[1:], sorted(set(line.split())))


def baskets(line):
    for pair in combinations(sorted(set(line.split())), 2):
        yield pair, 1


def indexed(line):
    for word in set(line.split()):
        yield word.lower(), line


def weighted(line):
    words = line.split()
    for word in set(words):
        yield (word, len(words)), words.count(word) / 3
    for word in words:
        yield (word, len(words)), 0.1


def listed(key, values):
    yield key, repr([*values])


@pytest.mark.parametrize(
    "function",
    [counted, deduplicated, measured, in_order, baskets, indexed, weighted],
    ids=name_of,
)
def test_only_a_long_list_goes_to_python(function):
    job = mr.Job(map=function, reduce=listed if function in (indexed, weighted) else None)
    assert job.explain().startswith("map: native"), job.explain()
    assert check(job, [*USUAL, LONG, *USUAL])["records_in_python"] == 1


def test_a_doubt_about_one_member_leaves_the_whole_set_to_python():
    def numbers(line):
        for word in set(line.split()):
            yield word, int(word)

    job, line = mr.Job(map=numbers, reduce=mr.sum()), " ".join(map(str, range(20)))
    assert check(job, [line, f"{line} 1_0 21"])["records_in_python"] == 1
    assert check(job, [f"{line} x y z"]) is None


def test_only_a_json_list_of_texts_is_native():
    def tags(line):
        yield from Counter(json.loads(line)["tags"]).items()

    lines = [json.dumps({"tags": tags}) for tags in (["a", "b", "a"], [], {"a": 5}, "aab", None)]
    check(mr.Job(map=tags), lines)


def test_combinations_of_a_fixed_number_of_items():
    job = mr.Job(map=lambda line: combinations((line, line[:1], "x"), 2))
    assert is_native(job)
    check(job, USUAL)


def values_of_one_key(line):
    for word in set(line.split()):
        yield len(word), word


def keys_of_two_signs(line):
    for word in set(line.split()):
        yield (len(word) - 2) * 0.0, 1


def two_yields(line):
    for word in set(line.split()):
        yield word, 1
        yield word[:1], 2


def inner_loop(line):
    for word in set(line.split()):
        yield from ((character, word) for character in word)


def joined(line):
    yield "".join(set(line.split())), 1


def float_sum(line):
    yield line, sum(1 / len(word) for word in set(line.split()))


def tie(line):
    yield line, max(set(line.split(" ")), key=len)


@pytest.mark.parametrize(
    "function",
    [values_of_one_key, keys_of_two_signs, two_yields, inner_loop, joined, float_sum, tie],
    ids=name_of,
)
def test_a_mapper_that_shows_a_sets_order_stays_in_python(function):
    assert SET_ORDER in mr.Job(map=function, reduce=mr.first()).explain()


@pytest.mark.parametrize(
    "parts",
    [
        {},
        {"reduce": mr.count(), "order_by": mr.first_seen()},
        {"reduce": listed, "combine": listed},
    ],
)
def test_a_job_that_shows_a_sets_order_keeps_its_mapper_in_python(parts):
    job = mr.Job(map=indexed, **parts)
    assert SET_ORDER in job.explain()
    assert job.run(iter(USUAL)).counters["records_in_python"] == len(USUAL)
