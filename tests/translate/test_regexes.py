"""Python's `re` in a mapper: native for the usual lines, and CPython's answer for any."""

import re

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import fastmr as mr
from tests.support import made_of
from tests.translate.support import check, is_native

REQUEST = re.compile(r"(?P<verb>GET|PUT) /(?P<top>[^/ ]+)(/\S*)? (\d+)(?P<unit>ms)?")
WORD = re.compile(r"[\w']+")
USUAL = ["GET /a/b 12ms k=1;j=22", "PUT /café 7  “it's”", "", "none, x=;\tÉ٣ ſ K"]


def searched(line):
    if found := REQUEST.search(line):
        yield found.group("verb", 2), (found[3], int(found.group(4)), found.group())


def unpacked(line):
    found = REQUEST.match(line)
    if found is None:
        return
    verb, top, rest, _, unit = found.groups("-")
    named = found.groupdict()
    yield (verb, top, rest, unit), (named["top"], named.get("unit") or named.get("other", "?"))


def unchecked(line):
    try:
        yield re.search(r"(\w)=(\d+)$", line, re.I | re.A).group(2), 1
    except AttributeError:
        yield "none", 0


def chained(line):
    if re.fullmatch(r"get .* \d+ms.*", line, flags=re.IGNORECASE):
        yield "timed", 1
    elif re.compile("(?x) caf . | s \\s k").search(line) or not re.match(".", line):
        yield "other", bool(re.search("(?i)s k", line))


def words(line):
    for word in WORD.findall(line):
        yield word.lower(), len(re.findall(r"\b\w+\b", line))
    yield "-".join(re.findall(r"\b([a-k\d]{2,})\b", line, re.I)), len(re.findall(r"\S{3,}", line))


def pairs(line):
    for name, value in re.findall(r"(\w)=(\d+)?", line):
        yield name.upper(), value


def iterated(line):
    for found in re.finditer(r"(?P<name>\w)=(\d+)?", line):
        yield found["name"], (found[0], (found[2] or "none").upper())


def split(line):
    yield len(re.split(", ", line)), re.split(r"\s+", line, maxsplit=1)[-1]
    for piece in re.split(r"([;=])\s*", line):
        yield len(piece), piece


def replaced(line):
    yield re.sub(r"[^a-z\s]", "", line), re.sub(r"(?P<k>\w)=(\d)?", r"\2<\g<k>>\n", line, count=1)


each_mapper = pytest.mark.parametrize(
    "function", [searched, unpacked, unchecked, chained, words, pairs, iterated, split, replaced]
)
LETTERS = [*"ab1 _=-kSéſK٣\u3000\x1c😀İ", "GET /a 1", "ms", "\0"]


@each_mapper
@settings(max_examples=settings().max_examples // 20)
@given(lines=st.lists(made_of(*LETTERS, most=6), min_size=10, max_size=30))
def test_a_mapper_needs_no_python(function, lines):
    assert check(mr.Job(map=function), USUAL + lines)["records_in_python"] == 0


@pytest.mark.parametrize("separator", [None, "\t", "::", "."])
def test_fields_are_cut_natively(separator):
    job = mr.Job(format=mr.fields(separator), map=lambda fields: [(f, len(fields)) for f in fields])
    assert check(job, [*USUAL, " a:::b.\u3000c\t"])["records_in_python"] == 0


@pytest.mark.parametrize("source", [r"(a)\1", "a(?=b)", "a++", "(a*)*", "(?:(a)|b)+", r"(?a:\W)"])
def test_a_pattern_that_could_differ_stays_in_python(source):
    job = mr.Job(map=lambda line: [(line, bool(re.search(source, line)))])
    assert not is_native(job)
    assert "pattern" in job.explain()


atoms = st.sampled_from(
    [*"ab1 ké.^$", "[a-k]", "[^a]", r"[^\Wb]", "[ſİ]", *(f"\\{c}" for c in "wWdsSbBAZn"), ""]
)
repeats = st.sampled_from(["*", "+", "?", "*?", "+?", "??", "{2}", "{2,}", "{1,2}?"])
sources = st.recursive(
    atoms,
    lambda part: (
        st.lists(part, min_size=2, max_size=3).map("".join)
        | st.builds(r"\b(?:{})+\b".format, part)
        | st.builds("(?:{}|{})".format, part, part)
        | st.builds("({}{})".format, st.sampled_from(["", "", "?i:", "?-i:", "?m:"]), part)
        | st.builds("(?:{}){}".format, part, repeats)
    ),
    max_leaves=8,
)


@settings(max_examples=settings().max_examples // 2)
@given(
    source=sources,
    flags=st.sampled_from([0, 0, re.I, re.A, re.A | re.I, re.S, re.M]),
    random=st.randoms(use_true_random=True),
)
def test_any_pattern_matches_as_in_python(source, flags, random):
    pattern = re.compile(source, flags)

    def mapper(line):
        text = line.replace("/", "\n")
        for found in (pattern.search(text), pattern.match(text), pattern.fullmatch(text)):
            yield line, str((found[0], *found.groups())) if found and "/" not in line else ""
        yield pattern.sub(r"<\g<0>>", text), str(len(pattern.findall(text)))
        for found in pattern.finditer(text):
            yield found[0], "|".join(found.groups("?"))

    job = mr.Job(map=mapper)
    assume(is_native(job))
    letters = "aaabb11  kKéÉſ٣İi_/"
    check(job, ["".join(random.choices(letters, k=random.randrange(7))) for _ in range(100)])
