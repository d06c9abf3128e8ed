"""Loops by place and computed indexes must be native, and give CPython's pairs."""

import re
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fastmr as mr
from tests.support import made_of, setups
from tests.translate.support import check, is_native

NAMES = ("count", "second", "third")
USUAL = ["2 The cat sat, on é mat", "1 b a,b", "0 x\u2003y 中文 z"]
MAPPERS = []

each_mapper = pytest.mark.parametrize("function", MAPPERS, ids=lambda function: function.__name__)
odd_lines = st.builds(
    str.__add__,
    st.sampled_from(["", "0 ", "3 ", "-1 ", "-4 ", "9 ", "٣ ", "1_0 "]),
    made_of(
        "a", "B", "7", " ", " ", ",", "::", "é", "İ", "中", "\u2003", "\x1c", "x" * 40, most=20
    ),
)


def mapper(function):
    MAPPERS.append(function)
    return function


@mapper
def numbered(line):
    for place, word in enumerate(line.split(), start=1):
        yield word, place


@mapper
def numbered_lazily(line):
    for place, size in enumerate(len(part) for part in line.split(",")):
        yield size, place


@mapper
def numbered_characters(line):
    yield line, sum(place for place, character in enumerate(line) if character == "a")


@mapper
def neighbours(line):
    words = [word.lower() for word in line.split()]
    for first, second in pairwise(words):
        yield (first, second), 1


@mapper
def trigrams(line):
    words = line.split(" ")
    for gram in zip(*[words[i:] for i in range(3)]):
        yield " ".join(gram), 1


@mapper
def unlike_lists(line):
    for part, character, place in zip(line.split("::"), line, range(len(line), 0, -2)):
        yield part + character, place


@mapper
def named(line):
    for name, word in zip(NAMES, line.split()):
        yield word, name


@mapper
def by_index(line):
    words = line.split()
    for i in range(len(words) - 1):
        yield words[i], words[i + 1] + words[i - 1]


@mapper
def past_the_end(line):
    words = line.split()
    for i in range(1, len(words), 2):
        try:
            yield words[i + 1], i
        except IndexError:
            yield words[0], -1


@mapper
def joined_windows(line):
    words = line.split()
    for i in range(-2, len(words) + 1):
        yield " ".join(words[i : i + 3]), len(words[:i])


@mapper
def tuple_windows(line):
    words = line.split()
    yield tuple(words[:2]), 0
    for i in range(len(words) - 1):
        yield tuple(words[i : i + 2]), 1


@mapper
def shingles(line):
    for i in range(-1, len(line) - 2):
        yield line[i : i + 3], line[i] + line[i:][:1]


@mapper
def counted(line):
    for i in range(int(line.split()[0])):
        yield i, line


@mapper
def ranges(line):
    numbers = range(int(line.split()[0]), len(line), 3)
    yield (len(numbers), numbers[-1], sum(numbers[1:-1])), max(reversed(numbers), default=None)


@mapper
def backwards(line):
    yield " ".join(reversed(line.split())), "".join(reversed(line))


@mapper
def computed_places(line):
    words = line.split()
    at = int(words[0])
    yield words[at], (words[at:][0], words[len(words) // 2], (line, at, "x")[at])


@mapper
def changes(line):
    words, count = line.split(), 0
    for i in range(1, len(words)):
        if words[i] > words[i - 1]:
            count += 1
    yield line, count


@mapper
def kept_neighbours(line):
    words = [word.strip(",") for word in line.lower().split(" ") if word not in ("b", "the")]
    for i in range(len(words) - 1):
        if words[i] != "on":
            yield (words[i], words[i + 1]), len(words)


@mapper
def kept_ends(line):
    first, *others = [word for word in line.split() if word != "a"]
    yield first, (others[-1], "-".join(others[1:]))


@mapper
def loops_in_a_row(line):
    words = line.split()
    yield "first", 0
    for word in words:
        yield word, 1
    yield "between", len(words)
    if "," in line:
        for place in range(int(words[0])):
            yield "place", place
    for character in line:
        yield character, 6 // (ord(character) - ord("7"))
    yield "last", 0


@mapper
def loops_in_branches(line):
    if line.startswith("1"):
        yield from ((part, 1) for part in line.split(","))
    else:
        for letter, rest in re.findall(r"(\w)(\w*)", line):
            yield letter, len(rest)


@mapper
def yields_around_an_inner_loop(line):
    for word in line.split():
        yield word, 1 // (len(word) - 40)
        for character in word:
            yield character, len(word)
        yield word, 0


@each_mapper
def test_usual_lines_need_no_python(function):
    job = mr.Job(map=function)
    assert is_native(job), job.explain()
    assert check(job, USUAL)["records_in_python"] == 0


@each_mapper
@settings(max_examples=settings().max_examples // 5)
@given(lines=st.lists(st.sampled_from(USUAL) | odd_lines, max_size=4), setup=setups)
def test_odd_lines_give_what_python_does(function, lines, setup):
    check(mr.Job(map=function), lines, setup)


@pytest.mark.parametrize("function", [by_index, changes, neighbours])
def test_only_a_very_long_line_goes_to_python(function):
    lines = ["é b " * 2000, ("é" * 100 + " ") * 1000, "a b"]
    assert check(mr.Job(map=function), lines)["records_in_python"] == 1


def test_a_range_that_python_would_leave_at_once_is_not_run():
    def has_odd(line):
        yield line, any(i % 2 for i in range(int(line)))

    assert check(mr.Job(map=has_odd), ["1", "5", str(10**18)])["records_in_python"] == 1
