"""What each scalar function means in plain Python: one module for each module of functions.

A module's `MEANINGS` is a list of pairs: an expression over the columns below, and a function that
gives its value for a `Row`. Types and the sign of zero must agree too. The result is missing if the
function returns None or reads a missing value, and the record is bad if it raises OverflowError.
"""

from datetime import UTC, datetime, timedelta, timezone

import fastmr as mr

N, M = mr.field(0).integer(), mr.field(1).integer()
X, Y = mr.field(2).number(), mr.field(3).number()
WRITTEN_TIME = mr.field(4)
TIME, DATE = WRITTEN_TIME.time(), WRITTEN_TIME.date()
TEXT, PART = mr.field(5, default=None), mr.field(6, default=None)


class Missing(Exception):
    """A meaning read a missing value."""


class Row:
    """The values `n`, `m`, `x`, `y`, `time`, `date`, `text` and `part`."""

    def __init__(self, n, m, x, y, time, text, part):
        part = None if text is None else part
        self._values = {"n": n, "m": m, "x": x, "y": y, "time": time, "text": text, "part": part}
        cells = ["NA" if value is None else str(value) for value in (n, m, x, y, time)]
        self.line = "|".join(cells + [cell for cell in (text, part) if cell is not None])
        self._values["date"] = time and time.date()

    def get(self, name):
        """A value, or None if it is missing."""
        return self._values[name]

    def __getattr__(self, name):
        if name not in vars(self).get("_values", ()):
            raise AttributeError(name)
        if self.get(name) is None:
            raise Missing
        return self.get(name)

    def __repr__(self):
        return f"<Row {self.line!r}>"


_ALPHABETS = ["aaZ,, \t\u3000éßİΣ中😀07²٣", "07", "aZ", "a,Z 0", "@[`{/:", "é中", "²٣"]
_ZONES = [None, None, UTC, *(timezone(timedelta(seconds=s)) for s in (19_800, -28_800))]
_EXTREME_INTEGERS = [0, 1, -1, 2**53 + 1, 5 * 10**18, 2**63 - 1, -(2**63)]
_EXTREME_FLOATS = [0.0, -0.0, 0.5, -1.0, 2.0**53, 2.0**63, -(2.0**63), 5e-324, 1.7e308]


def _integer(random):
    wide = random.getrandbits(random.randrange(64)) * random.choice([1, -1])
    return random.choice([random.randint(-70, 70), wide, wide, random.choice(_EXTREME_INTEGERS)])


def _float(random):
    near_tie = random.randint(-5000, 5000) / random.choice([2, 200, 0.2])
    sizes = [10.0 ** random.randint(-most, most) for most in (18, 308)]
    scaled = [random.uniform(-1, 1) * size for size in sizes]
    return random.choice([near_tie, near_tie, *scaled, random.choice(_EXTREME_FLOATS)])


def _time(random):
    new_year = datetime(random.randint(1900, 2100), 1, 1) + timedelta(hours=random.randint(-99, 99))
    leap_day = datetime(random.choice([1900, 2000, 2024]), 3, 1) - timedelta(random.random())
    anywhen = datetime.min + (datetime.max - datetime.min) * random.random()
    edge = random.choice([datetime.min, datetime.max])
    clock = random.choice([new_year, leap_day, anywhen, anywhen.replace(microsecond=0), edge])
    return clock.replace(tzinfo=random.choice(_ZONES))


def _text(random, longest):
    """Two runs, each of its own alphabet, so that what differs may come late."""
    runs = [random.choices(random.choice(_ALPHABETS), k=random.randint(0, k)) for k in (longest, 1)]
    return "".join(runs[0] + runs[1])


def random_row(random):
    values = [make(random) for make in (_integer, _integer, _float, _float, _time)]
    values += [_text(random, random.choice(longest)) for longest in ([3, 20, 20, 300], [1, 1, 12])]
    return Row(*(None if random.random() < 0.08 else value for value in values))
