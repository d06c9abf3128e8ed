import operator
from datetime import datetime, time

import fastmr as mr
from tests.functions.meanings import DATE, PART, TEXT, TIME, M, N, X, Y

COMPARISONS = [operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge]


def is_positive(value):
    return None if value is None else value > 0


def decided(decisive, *sides):
    """Three-valued `or` if `decisive` is true, and else `and`."""
    return decisive if decisive in sides else None if None in sides else not decisive


MEANINGS = [
    *((op(N, M), lambda r, op=op: op(r.n, r.m)) for op in COMPARISONS),
    *((op(X, Y), lambda r, op=op: op(r.x, r.y)) for op in COMPARISONS),
    *((op(N, X), lambda r, op=op: op(float(r.n), r.x)) for op in COMPARISONS),
    *((op(TEXT, PART), lambda r, op=op: op(r.text, r.part)) for op in COMPARISONS),
    (TEXT.lower() == TEXT, lambda r: r.text.lower() == r.text),
    ((N > 0) & (X > 0), lambda r: decided(False, is_positive(r.get("n")), is_positive(r.get("x")))),
    ((N > 0) | (X > 0), lambda r: decided(True, is_positive(r.get("n")), is_positive(r.get("x")))),
    (~(N > 0), lambda r: r.n <= 0),
    (X.is_missing(), lambda r: r.get("x") is None),
    (mr.when(N > 0, M, 7), lambda r: r.m if is_positive(r.get("n")) else 7),
    (mr.when(N > 0, M, X), lambda r: float(r.m) if is_positive(r.get("n")) else r.x),
    (mr.when(N > 0, TEXT), lambda r: r.text if r.n > 0 else None),
    (mr.when(N > 0, None, X > 0), lambda r: None if is_positive(r.get("n")) else r.x > 0),
    (mr.when(X > 0, N * N, -N), lambda r: r.n * r.n if is_positive(r.get("x")) else -r.n),
    (
        mr.when(X > 0, DATE, TIME),
        lambda r: datetime.combine(r.date, time()) if is_positive(r.get("x")) else r.time,
    ),
    (X.fill_missing(0), lambda r: 0.0 if r.get("x") is None else r.x),
    (N.fill_missing(M + M), lambda r: r.m + r.m if r.get("n") is None else r.n),
    (PART.fill_missing("é"), lambda r: "é" if r.get("part") is None else r.part),
]
