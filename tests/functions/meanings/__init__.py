"""What each scalar function means in plain Python: one module for each module of functions.

A module's `MEANINGS` is a list of pairs: an expression over the columns below, and a function that
gives its value for a `Row`. Types and the sign of zero must agree too. The result is missing if the
function returns None or reads a missing value, and the record is bad if it raises OverflowError.
"""

from datetime import UTC, datetime, timedelta, timezone

from hypothesis import strategies as st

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


_LETTERS = "aaZ,, \t\u3000éßİΣ中😀07²٣"
_integers = (
    st.integers(-70, 70)
    | st.integers(-(2**31), 2**31)
    | st.integers(-(2**63), 2**63 - 1)
    | st.sampled_from([0, 1, -1, 2**53 + 1, 2**63 - 1, -(2**63)])
)
_floats = (
    st.integers(-5000, 5000).map(lambda n: n / 200)  # many are ties in decimal
    | st.floats(-1e9, 1e9)
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.sampled_from([0.0, -0.0, 0.5, -1.0, 2.0**63, -(2.0**63), 5e-324, 1.7e308])
)
_zones = st.sampled_from([None, UTC, *(timezone(timedelta(minutes=m)) for m in (330, -480))])
_times = st.builds(
    lambda clock, zone: clock.replace(tzinfo=zone, fold=0),
    st.datetimes(datetime(1900, 1, 1), datetime(2100, 1, 1))
    | st.datetimes()
    | st.sampled_from(
        [datetime.min, datetime.max, datetime(2024, 2, 29), datetime(2021, 1, 3, 12)]
    ),
    _zones,
)
_texts = (
    st.text(_LETTERS, max_size=20)
    | st.sampled_from(["07", "aZ", "a,Z 0", "é中", "²٣"]).flatmap(lambda s: st.text(s, max_size=40))
    | st.builds(lambda a, n, b: a * n + b, st.text(_LETTERS), st.integers(0, 99), st.text(_LETTERS))
)


def _or_missing(values):
    return st.builds(lambda value, n: None if n == 7 else value, values, st.integers(0, 7))


rows = st.builds(
    Row,
    *map(_or_missing, [_integers, _integers, _floats, _floats, _times, _texts]),
    _or_missing(st.text(_LETTERS, max_size=2) | _texts),
)
