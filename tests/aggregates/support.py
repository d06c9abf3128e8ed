"""Tables of a few rows or of several batches, and jobs over them."""

import pickle
import random
from decimal import Context

from hypothesis import strategies as st

import fastmr as mr
from tests import support

A, B, N = mr.field(0), mr.field(1), mr.field(2)
PIPES = mr.fields("|")
BATCH = 1024

names = st.text("ab\0\x01é", max_size=3) | st.just("long" * 6)
integers = st.none() | st.integers(-3, 3) | st.integers(-(2**50), 2**50)
floats = st.none() | st.floats(-1e30, 1e30) | st.sampled_from([0.1, 1e-300, 1e100, -1e100, 1.0])
# With 200KB, a few batches are more than a table holds, and with 16KB one group may be.
setups = st.builds(
    lambda setup, memory: setup._replace(memory=memory),
    support.setups,
    st.sampled_from([None, "16KB", "200KB", "16MB"]),
)


@st.composite
def rows_of(draw, numbers):
    """Rows of a key, a text and a number. Hypothesis draws a few, and a seed mixes them to many."""
    few = draw(st.lists(st.tuples(names.map("k".__add__), names, numbers), max_size=40))
    size = draw(st.sampled_from([0, BATCH - 1, BATCH, BATCH + 1, 2 * BATCH + 1, 5000]))
    if not (few and size):
        return few
    key_suffixes, text_suffixes = draw(st.tuples(*[st.sampled_from([1, 30, 10**6])] * 2))
    mixer, (keys, texts, values) = random.Random(draw(st.integers(0, 99))), zip(*few)

    def varied(stems, suffixes):
        return mixer.choice(stems) + str(mixer.randrange(suffixes) or "")

    return [
        (varied(keys, key_suffixes), varied(texts, text_suffixes), mixer.choice(values))
        for _ in range(size)
    ]


def grouped(rows, key):
    groups = {}
    for row in rows:
        groups.setdefault(key(row), []).append(row)
    return groups


def correlation(xs, ys):
    """Pearson's, rounded once; None unless both vary."""

    def comoment(left, right):
        return len(left) * sum(a * b for a, b in zip(left, right)) - sum(left) * sum(right)

    xs, ys, digits = _as_integers(xs), _as_integers(ys), Context(prec=60)
    spread = comoment(xs, xs) * comoment(ys, ys)
    return float(digits.divide(comoment(xs, ys), digits.sqrt(spread))) if spread else None


def _as_integers(values):
    """In the largest unit that divides them all."""
    ratios = [value.as_integer_ratio() for value in values]
    scale = max((under for _, under in ratios), default=1)
    return [over * (scale // under) for over, under in ratios]


def run(setup, rows, **parts):
    """The job's rows. Splits grow with the table, so that the largest still hold whole batches."""
    job = pickle.loads(pickle.dumps(mr.Job(format=PIPES, **parts)))
    content = "".join(f"{a}|{b}|{'' if n is None else n}|x\n" for a, b, n in rows).encode()
    if setup.split_size and len(rows) > 40:
        setup = setup._replace(split_size=setup.split_size * len(rows) // 8)
    return list(setup.run(job.run, content, encoding="utf-8"))
