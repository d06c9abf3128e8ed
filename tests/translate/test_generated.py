"""Random functions on random lines must give what CPython does."""

from collections import Counter
from random import Random

import pytest
from hypothesis import Phase, given, note, settings
from hypothesis import strategies as st

import fastmr as mr
from tests.support import PLAIN, made_of, setups
from tests.translate.programs import compiled, mapper_source, reducer_source
from tests.translate.support import as_bytes, check, outcome, plain_pairs, plain_reduce

pytestmark = pytest.mark.filterwarnings("ignore::SyntaxWarning")

NAMES = ["ann", "bob", "cy", "a", "", "Ann ", "ß", "İx", "ǅ", "ΑΣ", "12", "٣"]
COUNTS = ["0", "1", "2", "3", "-7", "12", "-1", "100"]
SHARES = ["0.0", "-0.0", "0.1", "0.2", "3.5", "-2.5", "2", "1e16", "1e-7"]
WORDS = ["the", "a", "ann", "Banana", "1", "-2", "0.5", "é", " ", " ", " ", "\t"]
ODD = [
    *[
        "",
        " 5 ",
        "+1",
        "1_0",
        "٣",
        "１",
        "²",
        "\u3000",
        "\x1c",
        "\xa0",
        "\x85",
        "\0",
        ".",
        "e",
        ",",
    ],
    *["nan", "inf", "-inf", "1e308", "5e-324", '"', "[]", "NA", "9007199254740993", "9" * 30],
    *["9223372036854775807", "-9223372036854775808"],
]
usual_cells = st.tuples(*map(st.sampled_from, (NAMES, COUNTS, SHARES)), made_of(*WORDS, most=8))


@st.composite
def a_line(draw):
    cells = [*draw(usual_cells)]
    if draw(st.integers(0, 4)) == 4:
        cells[draw(st.integers(0, 3))] = draw(made_of(*ODD, most=2))
        del cells[draw(st.sampled_from([4, 4, 4, 4, 0, 1, 3])) :]
    return ",".join(cells) + " a 1" * 600 * (draw(st.integers(0, 99)) == 99)  # over a batch


lines = st.lists(a_line(), min_size=4, max_size=12)
copies = st.sampled_from([1] * 9 + [400])  # which cross batches
ENDINGS = [
    {"limit": 1},
    {"limit": 7},
    {"limit": 1500},
    {"columns": ["a", "b"]},
    {"columns": ["a", "b", "c"], "order_by": mr.desc("b")},
    {"order_by": mr.desc("value"), "limit": 5},
]
AGGREGATES = [mr.count(), mr.sum(), mr.max(), mr.first(), mr.last()]


def raised_by(function, *args):
    try:
        list(function(*args))
    except Exception as error:
        return error
    return None


def in_cpython(job, lines):
    """The first error, or the rows that a mapper gives which only repeats the last pairs."""
    for number, line in enumerate(lines, 1):
        if error := raised_by(job.map, line):
            return type(error), str(error), number
    pairs = plain_pairs(job.map, lines)
    if job.reduce:
        if error := raised_by(plain_reduce, job.reduce, pairs):
            return type(error), str(error), None
        pairs = plain_reduce(job.reduce, pairs)
    return outcome(mr.Job(map=lambda _: pairs), b"\n", PLAIN, translate=False)[0][:2]


def has_plain_keys(job, lines):
    """Whether `sorted` and a dict order and group them as a job does."""
    keys = [key for line in lines if not raised_by(job.map, line) for key, _ in job.map(line)]
    shapes = {tuple(map(type, key if type(key) is tuple else [key, ""])) for key in keys}
    parts = [part for key in keys for part in (key if type(key) is tuple else [key])]
    fits = all(-(2**63) <= part < 2**63 for part in parts if type(part) is int)
    return fits and len(shapes) <= 1 and all({str, int}.issuperset(shape) for shape in shapes)


def compare(source, lines, copies, setup, ending, tally):
    """A line that raises would hide those after it, so they also run without it."""
    note(source)
    functions = compiled(source)
    parts = {"map": "mapper", "reduce": "reducer", "combine": "combiner"}
    parts = {part: functions[name] for part, name in parts.items() if name in functions}
    job = mr.Job(**parts | ending)
    good = [line for line in lines if not raised_by(job.map, line)]
    if copies > 1 and setup.split_size:
        setup = setup._replace(split_size=setup.split_size + 20_000)
    for given_lines in [good * copies] + [good * (copies - 1) + lines] * (good != lines):
        counters = check(job, given_lines, setup)
        if not ending and (not job.reduce or has_plain_keys(job, lines)):
            found, _ = outcome(job, as_bytes(given_lines), PLAIN)
            expected = in_cpython(job, given_lines)
            assert found[: len(expected)] == expected
        unit, total = ("groups",) * 2 if "reduce" in parts else ("records", "records_used")
        if counters and counters[total]:
            tally["native"] += 1 - counters[f"{unit}_in_python"] / counters[total]
            tally["finished"] += 1
    tally.update(jobs=1, lines=len(lines), good=len(good))


@pytest.mark.parametrize(
    ("write", "endings"),
    [(mapper_source, ENDINGS + [{"reduce": one} for one in AGGREGATES]), (reducer_source, ENDINGS)],
    ids=["mappers", "reducers"],
)
@pytest.mark.hypothesis
def test_generated_functions_do_what_cpython_does(write, endings):
    tally = Counter()

    # Hypothesis often changes just one argument, so the function depends on them all, and is new
    # each time. Nothing could then be shrunk.
    @settings(phases=[Phase.generate])
    @given(st.integers(), lines, copies, setups, st.just({}) | st.sampled_from(endings))
    def agree(seed, lines, copies, setup, ending):
        source = write(Random(repr((seed, lines, copies, setup[:3], ending))))
        compare(source, lines, copies, setup, ending, tally)

    agree()
    assert tally["good"] > 0.7 * tally["lines"], f"too many records raise: {tally}"
    assert tally["finished"] > 0.5 * tally["jobs"], f"too many jobs raise: {tally}"
    assert tally["native"] > 0.5 * tally["finished"], f"too little is translated: {tally}"
