"""Mappers that read JSON must be native, and give CPython's pairs for any line."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fastmr as mr
from tests.support import PLAIN, made_of, setups
from tests.translate.support import check, is_native

USUAL = [
    '{"a":"x\\n\\"y\\"","b":{"a":1.5,"b":-7},"c":["u","v"],"n":3}',
    '{ "a": "\\ud83d\\ude00é", "b": {"b": 2e3, "a": 9223372036854775807}, "c": [], "n": 0.5 }',
    '{"n":true,"c":["\\\\"],"\\u0061":"","b":{"a":0,"b":-0.0,"c":null}}',
]
READERS = []
pytestmark = pytest.mark.filterwarnings("ignore::fastmr.SkippedRecordsWarning")


def reader(function):
    READERS.append(function)
    return function


@reader
def members(d):
    yield d["a"], d["b"]["a"]


@reader
def defaults(d):
    yield d.get("z"), d.get("b", {}).get("c", "none")


@reader
def containment(d):
    yield ("a" in d, "z" not in d.keys(), "u" in d["c"]), d["a"] in d["b"]  # noqa: SIM118


@reader
def caught_key(d):
    try:
        yield "c", d["b"]["c"]
    except KeyError:
        yield "no key", 0
    except TypeError:
        yield "no dict", 0


@reader
def places(d):
    if d["c"]:
        yield d["c"][0], d["c"][-1]


@reader
def sizes(d):
    yield (len(d), len(d["a"]), len(d["c"])), (bool(d["b"]), not d["n"])


@reader
def classes(d):
    n = d["n"]
    yield (isinstance(n, int), isinstance(n, (str, float)), n is None), isinstance(d["b"], dict)


@reader
def arithmetic(d):
    n = d["n"]
    n += d["b"]["b"]
    if n > 1 or d["a"] == "":
        yield d["a"].upper(), n * 2


@reader
def texts(d):
    yield f"{d['a']}-{d['n']}", float(d["b"]["b"])


@reader
def loop(d):
    for item in d.get("c", []):
        yield item[:2], d["n"]


@reader
def sliced(d):
    for item in d["c"][1:]:
        yield item, 1


@reader
def keys(d):
    return [(key, 1) for key in d["b"]]


@reader
def items(d):
    for key, value in d["b"].items():
        yield value, key


@reader
def folds(d):
    yield ",".join(d["c"]), sum(1 for value in d["b"].values() if value)


def guarded(line):
    try:
        d = json.loads(line)
    except json.JSONDecodeError:
        yield "bad", 0
    else:
        yield "good", isinstance(d, dict)


def itself(line):
    yield 0, json.loads(line.partition("|")[0])


def of_lines(read):
    return lambda line: read(json.loads(line))


def forgiving(mapper):
    """Its run goes on after a line that raises, so that the later lines are compared too."""

    def forgive(line):
        try:
            yield from mapper(line)
        except (ValueError, LookupError, TypeError, AttributeError):
            yield "raised", 0

    return forgive


ODD = ["NaN", "-Infinity", "1e999", "1E-400", "-0", "9223372036854775808", "-9223372036854775808"]
ODD += ['"\\ud800"', '"\\udc00"', '"\\\\ud800\\udc00"', "7" * 5000, "0." + "3" * 300, "{}", "[ ]"]
ODD += ["[" * 70 + "]" * 70, "[" + "1," * 500 + "2]"]
scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4)
names = st.sampled_from(['"a"', '"b"', '"c"', '"n"', '"\\u0061"', '"u"'])


def as_object(pairs):
    return "{" + ",".join(f"{name}: {value}" for name, value in pairs) + "}"


values = st.recursive(
    scalars.map(json.dumps) | st.sampled_from(ODD) | names,
    lambda inner: (
        st.lists(inner, max_size=3).map(lambda items: f"[{','.join(items)}]")
        | st.lists(st.tuples(names, inner), max_size=4).map(as_object)
    ),
    max_leaves=5,
)
records = st.builds(
    lambda usual, name, value: f"{usual[:-1]},{name}:{value}}}",
    st.sampled_from(USUAL),
    names,
    values,
)
PARTS = [*'{}[]:,"\\ \t\x01\x0c-+.eE019|u\ufeff٣', "true", "false", "null", "NaN", '"a"', "\\u00e9"]


@st.composite
def damaged(draw):
    text = draw(records | values)
    at = draw(st.integers(0, min(len(text), 120)))
    return text[:at] + draw(st.sampled_from(["", *PARTS])) + text[at + draw(st.integers(0, 2)) :]


@pytest.mark.parametrize("read", READERS)
def test_usual_records_stay_native(read):
    for job in mr.Job(map=of_lines(read)), mr.Job(format=mr.jsonl(), map=read):
        assert is_native(job), job.explain()
        assert check(job, USUAL)["records_in_python"] == 0


@pytest.mark.parametrize("read", READERS)
@settings(max_examples=settings.default.max_examples // 20)
@given(st.lists(records | values, max_size=12), setups)
def test_any_value_gives_what_python_does(read, lines, setup):
    check(mr.Job(map=forgiving(of_lines(read))), lines, setup)


@pytest.mark.parametrize("mapper", [guarded, forgiving(itself)])
@settings(max_examples=settings.default.max_examples // 4)
@given(st.lists(damaged() | values | made_of(*PARTS, most=6), max_size=30))
def test_the_grammar_is_pythons(mapper, lines):
    check(mr.Job(map=mapper), lines)


@settings(max_examples=settings.default.max_examples // 10)
@given(st.lists(damaged() | records, max_size=8), st.sampled_from(["skip", "raise"]))
def test_the_format_refuses_the_same_records(lines, on_error):
    check(mr.Job(format=mr.jsonl(), map=members), lines, PLAIN, on_error=on_error)


def test_a_broken_line_is_caught_without_python():
    lines = ["", "{", '{"a":1,}', '"\t"', '"\\x"', "01", "[1] 2", "\ufeff1", "tru", *USUAL]
    assert check(mr.Job(map=guarded), lines)["records_in_python"] == 0


def pair(d):
    yield d["k"], d["v"]


def total(key, values):
    yield key, sum(values)


@pytest.mark.parametrize("reduce", [total, mr.sum()])
@pytest.mark.parametrize("keys", [["a", "b"], [1, 2], ["a", None]])
@pytest.mark.parametrize("values", [[1, 2, 3], [0.5, 0.1, 2.0], [1, 2, 0.5], [1, 1, True]])
def test_a_wrong_guess_of_types_changes_nothing(reduce, keys, values):
    lines = [json.dumps({"k": key, "v": value}) for value in values for key in keys]
    job = mr.Job(format=mr.jsonl(), map=pair, reduce=reduce)
    assert check(job, lines)["records_in_python"] == 0
