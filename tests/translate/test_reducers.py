"""Each reducer must be native, and give CPython's pairs whether it folds on the map side or not."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fastmr as mr
from tests.support import PLAIN, setups
from tests.translate.support import as_bytes, check, is_native, plain_pairs, plain_reduce

REDUCERS = []


def reducer(function):
    REDUCERS.append(function)
    return function


@reducer
def total(key, values):
    yield key, sum(values)


@reducer
def highest(key, values):
    yield key, max(values)


@reducer
def distinct_keys(key, values):
    yield key, None


@reducer
def mean_by_loop(key, values):
    count = amount = 0
    for value in values:
        amount += value
        count += 1
    yield key, amount / count


@reducer
def of_a_list(key, values):
    values = list(values)
    yield key.upper(), (min(values), round(sum(values) / len(values), 2), max(values))


@reducer
def extremes_by_loop(key, values):
    low, high = float("inf"), None
    for value in values:
        low = min(low, value)
        if high is None or value >= high:
            high = value
    yield key, high - low
    yield key, high


@reducer
def frequent(key, values):
    count = sum(1 for value in values if value > 0)
    if count > 1:
        yield count, key


@reducer
def furthest(key, values):
    best, text = -1, ""
    for value in values:
        if abs(value) > best:
            best, text = abs(value), str(value)
    yield key, text


@reducer
def joined(key, values):
    return [(key, "+".join(map(str, values)))]


@reducer
def last_negative(key, values):
    found = None
    for value in values:
        if value < 0:
            found = value
    yield key, found


@reducer
def first_and_last(key, values):
    kept = []
    for value in values:
        if value != 3:
            kept.append(value * 2)
    if kept:
        yield key, (kept[0], kept[-1], len(kept))


@reducer
def first(key, values):
    yield key, next(values)


@reducer
def highest_pair(key, values):
    yield key, max((value % 2, -value) for value in values)


@reducer
def by_key(key, values):
    if key == "a":
        yield key, max(values)
    else:
        yield key, {"all": list(values)}


def integers(line):
    key, value = line.split(",")
    yield key, int(value)


def floats(line):
    key, value = line.split(",")
    yield key, float(value)


def in_python(line):
    key, value = line.split(",")
    yield key, eval(value, {"nan": float("nan")})


each_reducer = pytest.mark.parametrize("function", REDUCERS)
USUAL = ["b,3", "a,-1", "b,4", "a,7", "b,-4", "c,0"]
INTEGERS = ["0", "1", "-3", "3", "9007199254740993", "9223372036854775807", "1" + "0" * 30, "1_0"]
FLOATS = ["0.0", "-0.0", "0.1", "0.2", "-0.1", "1e16", "1e308", "nan"]


def lines_of(values):
    return st.lists(st.builds("{},{}".format, st.sampled_from("ab"), st.sampled_from(values)))


@each_reducer
@pytest.mark.parametrize("mapper", [integers, floats, in_python])
@pytest.mark.parametrize("is_stream", [False, True])
def test_usual_values_need_no_python(function, mapper, is_stream):
    job, setup = mr.Job(map=mapper, reduce=function), PLAIN._replace(is_stream=is_stream)
    assert "reduce: native" in job.explain(), job.explain()
    assert check(job, USUAL, setup)["groups_in_python"] == 0
    expected = plain_reduce(function, plain_pairs(mapper, USUAL))
    assert list(setup.run(job.run, as_bytes(USUAL))) == expected


@each_reducer
@settings(max_examples=settings().max_examples // 2)
@given(
    case=st.tuples(st.just(integers), lines_of(INTEGERS[:5]) | lines_of(INTEGERS))
    | st.tuples(st.just(floats), lines_of(FLOATS[:6]) | lines_of(FLOATS))
    | st.tuples(st.just(in_python), lines_of([*INTEGERS, *FLOATS, "None", "True", "'x'"])),
    setup=setups,
)
def test_odd_values_give_what_python_does(function, case, setup):
    mapper, lines = case
    check(mr.Job(map=mapper, reduce=function), lines, setup)


@each_reducer
@settings(max_examples=settings().max_examples // 6)
@given(lines=lines_of(["1", "-2", "3", "NA", "x"]), setup=setups)
def test_after_expressions(function, lines, setup):
    key, value = mr.field(0), mr.field(1).integer()
    job = mr.Job(format=mr.fields(","), key=key, value=value, reduce=function)
    assert is_native(job), job.explain()
    check(job, lines, setup)


def sums_and_counts(key, values):
    amount = count = 0
    for part, size in values:
        amount += part
        count += size
    yield key, (amount, count)


def with_counts(line):
    key, value = line.split(",")
    yield (key, len(key)), (int(value), 1)


@pytest.mark.parametrize(
    ("mapper", "function"), [(integers, total), (integers, highest), (with_counts, sums_and_counts)]
)
def test_a_combiner_that_folds_need_not_run(mapper, function):
    job = mr.Job(map=mapper, combine=function, reduce=function)
    assert is_native(job), job.explain()
    counters = check(job, USUAL)
    assert counters["records_in_python"] == counters["groups_in_python"] == 0


def test_any_other_combiner_runs():
    def counted(key, values):
        yield key, sum(1 for _ in values)

    job = mr.Job(map=integers, combine=counted, reduce=total)
    assert "combine: Python" in job.explain()
    assert check(job, [*USUAL, "a,1_0"])["records_in_python"] == 1


@pytest.mark.parametrize("mapper", [integers, floats])
@given(setup=setups)
@settings(max_examples=5)
def test_groups_of_many_batches(mapper, setup):
    lines = [f"{n % 3000 if n % 2 else 'hot'},{n * 7919 % 1000}" for n in range(12_000)]
    setup = setup._replace(split_size=20_000)
    for function in (of_a_list, joined):
        assert check(mr.Job(map=mapper, reduce=function), lines, setup)["groups_in_python"] == 0


def test_distinct_values_are_counted_by_an_exchange():
    def distinct(key, values):
        yield key, len(set(values))

    job, lines = mr.Job(map=floats, reduce=distinct), [*USUAL, "c,-0.0", "b,3"]
    assert check(job, lines)["groups_in_python"] == 0
    assert check(job, lines, PLAIN._replace(is_stream=True))["groups_in_python"] == 3
