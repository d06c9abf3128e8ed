"""The first match is RE2's own. Those after it, and replacements, are Python's."""

import json
import random
import re

import pytest
import re2
from hypothesis import given
from hypothesis import strategies as st

import fastmr as mr
from fastmr.functions.patterns.syntax import may_be_empty, parse
from tests.support import made_of, on_linux, peak_growth, setups

TEXT, LINE = mr.field("text"), mr.record()
SHARED_ATOMS = [*"aaabbAé中 1.", "ab", "[ab]", "[^a]", "[^ ]", r"\w", r"\W", r"\d", r"\.", r"\n"]
RE2_ATOMS = [
    *("^", "$", r"\b", r"\A", r"\z", "", "(?i)a", "(?i:k)", "(?i:É)", "(?s).", "(?m)^", "(?m:$)"),
    *("(?U)a+", "(?-i)b", r"\pL", r"\p{Han}", r"\PL", "[[:upper:]]", "[]a]", "[^]]", r"[\]-a]"),
    *("[+-[:a:]", r"[\d-[:alpha:]]", r"\Qa.\E", r"\x61", r"\x{4e2d}", r"\141", "a{,2}", "a{01}"),
]
COUNTS = ["*", "+", "?", "{2}", "{0}", "{1,3}", "{0,2}", "{2,}"]
texts = st.lists(
    made_of(*"aaabbAéÉ中😀 1.]\n\0\u212a", "ab", "a{,2}", most=12), min_size=9, max_size=9
)


def patterns(atoms, may_loop):
    def extend(inner):
        laziness = st.sampled_from(["", "", "?"])
        return st.one_of(
            st.lists(inner, min_size=2, max_size=4).map("".join),
            st.builds("(?:{}|{})".format, inner, inner | st.just("")),
            st.builds("({})".format, inner),
            st.builds(
                "(?:{}){}{}".format, inner.filter(may_loop), st.sampled_from(COUNTS), laziness
            ),
        )

    return st.recursive(st.sampled_from(atoms), extend, max_leaves=10)


def is_never_empty(pattern):
    """Python and RE2 agree on a loop of such a body."""
    return not may_be_empty(parse(pattern)[0])


def never_prefers_to_be_empty(pattern):
    """RE2's match for a loop of any other body depends on how it has optimised the loop."""
    return is_never_empty(pattern) or not re.search(r"[|U]|[*+?}]\?", pattern)


def select(setup, expressions, texts):
    content = "".join(json.dumps({"text": text}) + "\n" for text in texts).encode()
    return list(setup.run(mr.Job(format=mr.jsonl(), select=expressions).run, content))


def values(expression, *lines, **options):
    return [value for (value,) in mr.Job(select=expression).run(iter(lines), **options)]


def marking(groups):
    """A replacement that shows where a match lies, and all its groups."""
    return "<" + "|".join(rf"\g<{number}>" for number in range(groups + 1)) + ">"


@given(setups, patterns(SHARED_ATOMS + RE2_ATOMS, never_prefers_to_be_empty), texts)
def test_the_first_match_is_the_one_that_re2_finds(setup, pattern, texts):
    oracle = re2.compile(pattern)
    marked = TEXT.sub(pattern, marking(oracle.groups))
    found = select(setup, [TEXT.matches(pattern), TEXT.extract(pattern), marked], texts)
    for text, (matches, extracted, replaced) in zip(texts, found, strict=True):
        if match := oracle.search(text):
            assert (matches, extracted) == (True, match[min(oracle.groups, 1)])
            groups = "|".join([match[0], *match.groups("")])
            assert replaced.startswith(f"{text[: match.start()]}<{groups}>")
        else:
            assert (matches, extracted, replaced) == (False, None, text)


@given(setups, patterns([*SHARED_ATOMS, "^", r"a\b", "(?m:$)"], is_never_empty), texts)
def test_all_matches_are_those_that_python_finds(setup, pattern, texts):
    oracle = re.compile(pattern, re.ASCII)
    template, ungrouped = marking(oracle.groups), re.sub(r"\((?!\?)", "(?:", pattern)
    found = select(setup, [TEXT.sub(pattern, template), TEXT.findall(ungrouped)], texts)
    assert found == [(oracle.sub(template, t), re.findall(ungrouped, t, re.ASCII)) for t in texts]


@given(
    patterns([*SHARED_ATOMS, r"\xff", r"\B"], is_never_empty), st.lists(made_of(*"abé中 ", most=9))
)
def test_each_byte_is_a_character_in_a_job_that_reads_bytes(pattern, lines):
    options = re2.Options()
    options.encoding = options.Encoding.LATIN1
    oracle, lines = (
        re2.compile(f"({pattern})".encode(), options),
        [s.encode() + b"\xff" for s in lines],
    )
    found = values(LINE.extract(f"({pattern})"), *lines, encoding="bytes")
    assert found == [(match := oracle.search(line)) and match[1] for line in lines]


@pytest.mark.parametrize("pattern", [r"(\w+) ", r"中.*?é|\b1", "(?:a.|[^a])*", r"(.{18})a"])
def test_texts_of_many_blocks(pattern):
    """The last pattern has more states than are kept."""
    draw = random.Random(1).choices
    lines = ["".join(draw("aaaab 1é中😀", k=size)) for size in (9000, 120_000, 3, 4000, 4000, 10)]
    assert values(LINE.sub(pattern, r"<\g<0>>"), *lines) == [
        re.sub(pattern, r"<\g<0>>", line, flags=re.ASCII) for line in lines
    ]


def test_a_pattern_may_tell_many_characters_apart():
    draw = random.Random(1).choices
    letters = [chr(0x4E00 + i) for i in range(300)]
    pattern = "|".join("".join(draw(letters, k=2)) for _ in range(400))
    lines = ["".join(draw(letters, k=80)) for _ in range(200)]
    assert values(LINE.findall(pattern), *lines) == [re.findall(pattern, line) for line in lines]


def test_patterns_that_other_methods_would_never_finish():
    """The first is exponential if it backtracks, and the second quadratic if it starts again."""
    line = "a" * 10**6
    assert values(LINE.matches("^(a|aa)+[bc]"), line) == [False]
    assert values(LINE.sub("a*b|a", "c"), line) == ["c" * 10**6]


@on_linux
@pytest.mark.whole_process
def test_a_huge_record_takes_no_more_memory_to_match_than_to_read(tmp_path):
    (tmp_path / "in").write_text("ab" * (4 << 20) + "c")
    job = "mr.Job(where=mr.record().{} == 'x').run('in', workers=1)"
    matching = peak_growth(job.format("extract('(a|b)*c')"), tmp_path)
    assert matching < peak_growth(job.format("strip()"), tmp_path) + 8


@pytest.mark.parametrize(
    ("pattern", "template"),
    [
        ("(?P<x>a)(b)?", r"\2\g<x>\g<0>\n\\\é\101"),
        ("x*", "-"),
        ("|a", "-"),
        ("a", ""),
        ("(a)" * 11, r"\11\g<1>1"),
    ],
)
def test_replacements_are_pythons(pattern, template):
    lines = ["abxa", "", "é" + "a" * 12]
    assert values(LINE.sub(pattern, template), *lines) == [
        re.sub(pattern, template, line) for line in lines
    ]


def test_findall_gives_the_group_of_a_pattern_that_has_one():
    assert values(LINE.findall(r"(\d)x|y"), "1xy2x", "") == [["1", "", "2"], []]


def test_a_missing_text_gives_missing_values():
    text = mr.field(1, default=None)
    expressions = [text.matches(""), text.extract(""), text.findall(""), text.sub("", "-")]
    found = mr.Job(format=mr.fields("|"), select=expressions).run(iter(["a", "a|"]))
    assert list(found) == [(None, None, None, None), (True, "", [""], "-")]


def test_an_anchored_pattern_looks_just_past_its_longest_match():
    lines = ["ab", "abc", "ab c", "aé", "aé中", "éé ", "a", "中" * 9]
    for pattern in ("^..$", r"^(?:a|..)\b", "^a?.{2}"):
        expected = [re.sub(pattern, "-", line, flags=re.ASCII) for line in lines]
        assert values(LINE.sub(pattern, "-"), *lines) == expected


def test_a_branch_is_matched_only_for_its_rows():
    job = mr.Job(where=LINE.contains("a") | (LINE.extract("(.)b") == "c"))
    assert list(job.run(iter(["a", "cb", "db", "c"] * 600))) == [("a",), ("cb",)] * 600


def test_no_match_cuts_a_character():
    assert values(LINE.matches(r"\B"), "aéa", "aééa") == [False, True]


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        (LINE.matches("("), "RE2's syntax: missing \\)"),
        (LINE.extract(r"(a)\1"), "RE2's syntax"),
        (LINE.extract(r"a\C"), "cut characters"),
        (LINE.matches(b"\xff"), "RE2's syntax"),
        (LINE.matches("\ud800"), "RE2's syntax"),
        (LINE.findall("(a)(b)"), r"write the others as \(\?:"),
        (LINE.sub("(a)", r"\2"), "invalid group reference"),
        (LINE.sub("(a)", r"\g<x>"), "unknown group name"),
        (LINE.sub("a", r"\q"), "bad escape"),
        (LINE.sub("a", str.upper), "with a string"),
    ],
)
def test_a_mistake_is_found_before_any_record(expression, message):
    with pytest.raises(mr.JobError, match=message):
        values(expression)


@pytest.mark.parametrize("pattern", [r"[\u4e00-\u9fa5]+", r"\U0001F600|\u00e9{2}", r"\\u4e2d"])
def test_characters_may_be_escaped_as_in_python(pattern):
    line = "a中文éé😀\\u4e2d"
    found = mr.Job(select=mr.record().findall(pattern)).run(iter([line]))
    assert list(found) == [(re.findall(pattern, line),)]
