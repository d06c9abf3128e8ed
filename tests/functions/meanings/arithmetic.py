import math
import operator

from tests.functions.meanings import M, N, X, Y


def defined(function, *args):
    """Python's result, or None where it has no real one."""
    try:
        result = function(*args)
    except (ZeroDivisionError, ValueError):
        return None
    return None if isinstance(result, complex) else result


def power(base, exponent):
    if base < 0 and exponent % 1:  # where a complex result could overflow
        return None
    if type(base) is type(exponent) is int and base and exponent < 0:
        raise OverflowError
    return defined(pow, base, exponent)


EXACT = [operator.add, operator.sub, operator.mul, operator.floordiv, operator.mod]
DIVISORS = [1, 2, 7, 60, 1024, 10**9 + 7, 2**62 + 1, 2**63 - 1, 0, -1, -7]
MEANINGS = [
    *((op(N, M), lambda r, op=op: defined(op, r.n, r.m)) for op in EXACT),
    *((op(N, X), lambda r, op=op: defined(op, r.n, r.x)) for op in EXACT),
    *((op(X, Y), lambda r, op=op: defined(op, r.x, r.y)) for op in [*EXACT, operator.truediv]),
    (N / M, lambda r: defined(operator.truediv, float(r.n), r.m)),
    *((N // d, lambda r, d=d: defined(operator.floordiv, r.n, d)) for d in DIVISORS),
    *((N % d, lambda r, d=d: defined(operator.mod, r.n, d)) for d in DIVISORS),
    *((X // d, lambda r, d=d: r.x // d) for d in (3, 0.005, -0.1)),
    *((X % d, lambda r, d=d: r.x % d) for d in (3, 0.005, -0.1)),
    (N ** (M % 70 - 3), lambda r: power(r.n, r.m % 70 - 3)),
    ((-2) ** (N % 65), lambda r: (-2) ** (r.n % 65)),
    (N**-2, lambda r: defined(pow, r.n, -2)),
    (X**Y, lambda r: power(r.x, r.y)),
    *((X**e, lambda r, e=e: power(r.x, e)) for e in (0, 2, 0.5, -3)),
    *((op(N), lambda r, op=op: op(r.n)) for op in (operator.neg, abs, round)),
    *((op(X), lambda r, op=op: op(r.x)) for op in (operator.neg, abs, round)),
    *((round(N, d), lambda r, d=d: round(r.n, d)) for d in (2, -1, -2, -18, -19, -20)),
    *((round(X, d), lambda r, d=d: round(r.x, d)) for d in (0, 1, 2, 15, 22, 40, -1, -7, -308)),
    (X.log(), lambda r: defined(math.log, r.x)),
    (N.log(), lambda r: defined(math.log, r.n)),
    (X.exp(), lambda r: math.exp(r.x)),
    (X.sqrt(), lambda r: defined(math.sqrt, r.x)),
]
