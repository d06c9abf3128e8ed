"""Functions that invite a wrong translation. Each may stay in Python, and must not differ."""

import math
from datetime import date, timedelta

import pytest

import fastmr as mr
from tests.support import PLAIN
from tests.translate.programs import compiled
from tests.translate.support import as_bytes, check

LINES = ["a a bb c c", "3 1 0 2", "ccc b dddd", "b a"]
NESTED = {"a": (1, (2, 3)), "b": (1, (2, 3, 4)), "c": (1, (None, 0.5))}
MAPPERS = []


def mapper(function):
    MAPPERS.append(function)
    return function


@mapper
def filter_reads_what_the_loop_assigns(line):
    last = ""
    for word in (word for word in line.split() if word != last):
        last = word
        yield word, 1


@mapper
def function_reads_what_the_loop_adds_to(line):
    total = 0
    for size in map(lambda word: len(word) + total, line.split()):  # noqa: C417
        total += size
    yield line, total


@mapper
def generator_reads_it_after_yielding(line):
    def words():
        for word in line.split():
            yield word
            int("1" + last[1:2])

    last = ""
    for word in words():
        last = word
    yield line, 1


@mapper
def lambdas_share_a_variable(line):
    functions = [lambda: part for part in (line[:1], line[-1:])]  # noqa: B023
    yield functions[0](), 1


@mapper
def lambdas_see_a_later_value(line):
    [function] = [lambda: line for _ in "a"]
    line = line.upper()
    yield function(), 1


@mapper
def generators_share_a_variable(line):
    first, _ = [(part + end for end in "xy") for part in (line[:1], line[-1:])]
    yield "".join(first), 1


@mapper
def unread_best_changes_its_type(line):
    best = 0
    for word in line.split():
        if len(word) > best:
            best = word
    yield line, 1


@mapper
def unread_sum_changes_its_type(line):
    total = 0
    for word in line.split():
        total += 1
        if word == "bb":
            total = None
    yield line, 1


@mapper
def unpacking_stops_early(line):
    try:
        a, b = (1 // size for size in (1, 2, len(line), 0))
    except ZeroDivisionError:
        a = b = -1
    except ValueError:
        a = b = -2
    yield a, b


@mapper
def keys_are_computed_in_order(line):
    try:
        yield max(line, "0", key=lambda text: 1 / int(text)), 1
    except ZeroDivisionError:
        yield "zero", 1
    except ValueError:
        yield "no number", 1


@mapper
def nested_tuples_in_a_table(line):
    yield line, NESTED.get(line[:1])


@mapper
def nan_is_itself(line):
    items = (math.nan, line)
    yield line, (math.nan in items, items.count(math.nan), items == (math.nan, line))


@mapper
def constants_are_shared(line):
    one, other = 1000.5, 1000.5
    yield line, one is other


@mapper
def sums_from_both_zeros(line):
    plus, minus = 0.0, -0.0
    for word in line.split():
        plus += len(word) * -0.0
        minus += len(word) * -0.0
    yield line, (plus, minus)


@mapper
def far_slices(line):
    yield line[: 10**30], (line[-(10**30) :], line.split()[1:][:-1][-1:][: 10**30] == [])


@mapper
def list_with_an_alias_in_a_comprehension(line):
    found = []
    [alias] = [found for _ in "a"]
    found.append(line)
    yield line, len(alias)


@mapper
def list_that_is_not_always_new(line):
    for turn in (0, 1):
        if not turn or "c" in line:
            found = []
        found.append(turn)
        if not turn:
            alias = found
    yield line, len(alias)


@mapper
def next_stops_early(line):
    def words():
        yield from line.split()
        int(line)

    try:
        yield next(words()), 1
    except ValueError:
        yield "no number", 1


@mapper
def dates_ignore_hours(line):
    day, step = date(2020, 1, len(line)), timedelta(hours=30)
    yield day + step, (day - step, day + -step, day - -step)


@pytest.mark.parametrize("function", MAPPERS)
def test_mappers(function):
    check(mr.Job(map=function), LINES)


def test_code_that_only_python_reaches_may_count():
    def numbers(line):
        if math.isnan(float(line)):
            mr.counter("nan").add()
            yield mr.current_file()[:0], 0

    job = mr.Job(map=numbers)
    assert check(job, ["1", "nan", "nan"])["user"] == {"nan": 2}


@pytest.mark.parametrize("is_stream", [False, True])
@pytest.mark.parametrize("value", ["line", "(1, 2)", "len(line) > 5 or line"])
def test_only_numbers_are_summed(value, is_stream):
    function = compiled(f"def mapper(line): yield 'a', {value}")["mapper"]
    check(mr.Job(map=function, reduce=mr.sum()), LINES, PLAIN._replace(is_stream=is_stream))


def integers(line):
    yield "key", int(line)


def rank_is_a_choice(key, values):
    yield key, max(values, key=lambda value: value if value > 0 else -value)


def sums_of_both_zeros(key, values):
    zeros = [value * value * -0.0 for value in values]
    yield key, (sum(zeros, 0.0), sum(zeros, -0.0))


def only_for(wanted, key, values):
    if key == wanted:
        yield from values


def joins_none(key, values):
    yield key, "+".join(map(str, only_for("other", key, values)))


def counts_none(key, values):
    yield key, len(set(only_for("other", key, values)))


def takes_the_first_of_none(key, values):
    yield key, next(only_for("other", key, values))


@pytest.mark.parametrize(
    "function",
    [rank_is_a_choice, sums_of_both_zeros, joins_none, counts_none, takes_the_first_of_none],
)
def test_reducers(function):
    check(mr.Job(map=integers, reduce=function), ["3", "-7", "5"])


def test_a_row_has_its_own_attributes():
    def named(row):
        try:
            yield row[0], len(row._names)
        except AttributeError:
            yield row[0], -1

    check(mr.Job(format=mr.csv(), map=named), ["a,b", "1,2"])


def test_constants_are_read_at_each_run():
    wanted = {"a"}
    job = mr.Job(map=lambda line: [(line, line in wanted)])
    assert list(PLAIN.run(job.run, as_bytes("b"))) == [("b", False)]
    wanted.add("b")
    assert list(PLAIN.run(job.run, as_bytes("b"))) == [("b", True)]
