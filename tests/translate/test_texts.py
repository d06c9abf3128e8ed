"""Formatting, and the methods of `str` that only translated functions have."""

import string
import sys

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import fastmr as mr
from tests.support import made_of
from tests.translate.support import check, is_native

NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
USUAL = ["Hello, wORLD it's 2nd", "-42", "", " ", "a.b..c.d", "UP 1", "x"]


def classes(line):
    yield (line.isalnum(), line.isnumeric(), line.isdecimal(), line.isspace()), line.casefold()
    yield (line.isupper(), line.islower(), line.isascii(), line.isprintable()), line[::-1]


def cases(line):
    yield line.title(), line.capitalize()


def translated(line):
    yield line.translate(NO_PUNCTUATION), line.translate({97: "ää", 0xDF: 0x1F600, 32: None})


def from_the_right(line):
    yield line.rpartition(".."), (line.rfind("."), line.rfind(line[:2]), len(line.rsplit(".")))
    yield (line.rsplit(".", 1)[0], line.rsplit("..", maxsplit=2)[-1], ""), (0, 0, 0)
    if len(halves := line.rsplit(None, 1)) == 2:
        yield (halves[0], halves[1], "+".join(halves)), (0, 0, 0)


def places(line):
    try:
        yield line, (line.index("."), line.rindex("."))
    except ValueError:
        yield line, (-2, -2)


def rearranged(line):
    yield "".join(sorted(line)), "-".join(reversed(line))
    for part in line.splitlines():
        yield part, str(ord(part[-1]))


def padded(line):
    yield (
        line.zfill(5) + line.center(5) + line.center(6),
        (line.ljust(4), line.rjust(6, "é"), "-é" * (len(line) - 2)),
    )


def shown(line):
    yield f"{line[:3]!r} {len(line) / 3!r}", "{!s:>4} {}".format(len(line), (line[:1], [None, 1.5]))  # noqa: UP032


each_mapper = pytest.mark.parametrize(
    "function", [classes, cases, translated, from_the_right, places, rearranged, padded, shown]
)


@each_mapper
def test_usual_lines_need_no_python(function):
    assert check(mr.Job(map=function), USUAL)["records_in_python"] == 0


@each_mapper
@settings(max_examples=settings().max_examples // 20)
@given(st.lists(made_of(*"aB1 ..-+'\\ßΣǅ²½٣İ😀\u3000\x1c\x85\0", most=6), min_size=20, max_size=40))
def test_odd_lines_give_what_python_does(function, lines):
    check(mr.Job(map=function), lines)


def test_each_character_that_folds_is_native():
    folding = [c for c in map(chr, range(sys.maxunicode + 1)) if c.casefold() != c]
    assert check(mr.Job(map=classes), folding)["records_in_python"] == 0


def formatter(cls, template):
    def mapper(line):
        try:
            yield line, template % cls(line) if "%" in template[0] else template.format(cls(line))
        except (ValueError, TypeError):
            yield line, "refused"

    return mr.Job(map=mapper)


@pytest.mark.parametrize(
    ("cls", "template"),
    [
        *((int, t) for t in ("{:02d}", "{:,}", "{:*^+9}", "{:.1f}", "%05d", "%-4i|", "%r")),
        *((float, t) for t in ("{:.2f}", "{:12,.0f}", "{:.1%}", "{:>8}", "%5.1f", "%f", "%d")),
        *((str, t) for t in ("{:<6}", "{:^7.2}", "%5s", "%-5.1s|")),
    ],
)
def test_usual_formats_need_no_python(cls, template):
    assert check(formatter(cls, template), ["0", "-7", "1234567"])["records_in_python"] == 0


def parts(*choices):
    return st.tuples(*(st.sampled_from(c.split("|")) for c in choices)).map("".join)


specs = parts("||<|>|^|=|0>|é^|0=", "||+|-", "||0", "|1|9", "||,|_", "|.0|.2|.15", "|d|f|F|%|s")
percents = parts("%", "||-|0|+|-0|+0", "|1|9", "||.0|.3", "d|i|f|s|r")
ties = st.builds(
    lambda n, digits: (n + 0.5) / 10**digits, st.integers(-999, 999), st.integers(0, 3)
)
numbers = st.integers(-(2**64), 2**64) | st.floats() | st.floats(-1e4, 1e4) | ties


@given(
    cls=st.sampled_from([int, float, float, str, bool]),
    template=specs.map("{{:{}}}".format) | percents,
    values=st.lists(numbers, min_size=10, max_size=30),
)
@settings(max_examples=settings().max_examples // 2)
def test_any_format_gives_what_python_does(cls, template, values):
    job = formatter(cls, template)
    assume(is_native(job))
    check(job, [*values, -0.0, -0.001, 1e16, 1e-5, -(2**63), ""])
