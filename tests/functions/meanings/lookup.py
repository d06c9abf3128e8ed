from tests.functions.meanings import TEXT, N

MEANINGS = [
    (TEXT.lookup({"": 1, "a": 2}), lambda r: {"": 1, "a": 2}.get(r.text)),
    (N.isin([0, 1]), lambda r: r.n in (0, 1)),
]
