from tests.functions.meanings import DATE, TEXT, TIME, N, X

MEANINGS = [
    (TEXT.text(), lambda r: r.text),
    (N.text(), lambda r: str(r.n)),
    (X.text(), lambda r: str(r.x).removesuffix(".0")),
    ((N > 0).text(), lambda r: str(r.n > 0).lower()),
    (DATE.text(), lambda r: str(r.date)),
    (TIME.text(), lambda r: str(r.time)),
]
