import fastmr as mr
from tests.functions.meanings import TEXT


def at(pieces, index):
    return pieces[index] if -len(pieces) <= index < len(pieces) else None


def ngrams(pieces, n, space=" "):
    return [space.join(pieces[start : start + n]) for start in range(len(pieces) - n + 1)]


MEANINGS = [
    (TEXT.len(), lambda r: len(r.text)),
    (TEXT[2], lambda r: at(r.text, 2)),
    (TEXT[-3], lambda r: at(r.text, -3)),
    (TEXT.chars(), lambda r: list(r.text)),
    (TEXT.split(), lambda r: r.text.split()),
    (TEXT.split(",,"), lambda r: r.text.split(",,")),
    (TEXT.split(",")[-1], lambda r: r.text.split(",")[-1]),
    (TEXT.split()[1], lambda r: at(r.text.split(), 1)),
    (TEXT.split("中").len(), lambda r: len(r.text.split("中"))),
    (TEXT.split().ngrams(2), lambda r: ngrams(r.text.split(), 2)),
    (TEXT.chars().ngrams(3).len(), lambda r: len(ngrams(r.text, 3))),
    (mr.field(0).split("|").explode(), lambda r: r.line.split("|")[0]),
]
