from tests.functions.meanings import WRITTEN_TIME, N, X

MEANINGS = [
    (N, lambda r: r.n),
    (X, lambda r: r.x),
    (N.number(), lambda r: float(r.n)),
    (
        X.integer(errors="missing"),
        lambda r: int(r.x) if r.x.is_integer() and -(2**63) <= r.x < 2**63 else None,
    ),
    (WRITTEN_TIME.integer(errors="missing"), lambda r: None),
    (WRITTEN_TIME.number(errors="missing"), lambda r: None),
]
