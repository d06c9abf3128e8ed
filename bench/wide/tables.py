"""The wide race's inputs, and the columns that peers are told they have."""

from itertools import count
from pathlib import Path

import numpy as np
from numpy.random import Generator

from bench.generators import ROWS, SCRAMBLE, Batches, between, pick, vocabulary, zipf
from bench.text import calendar, clock, column, decimal, paste

BYTES_PER_CUSTOMER = 300  # of the purchases
QUESTIONS = 120
SUMMED = [f"q{n}" for n in range(10, QUESTIONS, 5)]
COLUMNS = {
    "purchases": {
        "id": int,
        "customer": str,
        "city": str,
        "product": str,
        "price": float,
        "day": int,
        "quantity": int,
        "time": str,
        "note": str,
    },
    "customers": dict.fromkeys(["customer", "segment", "email"], str),
    "survey": {f"q{n}": int for n in range(QUESTIONS)},
}


def columns_of(path: str) -> dict[str, type]:
    """An input is named for its generator. One that is no CSV has none."""
    return COLUMNS.get(Path(path).name.partition("-")[0], {})


def purchases(rng: Generator, size: int) -> Batches:
    """Unique ids, four rows a customer, 400 Chinese cities, and one product in ten quoted."""
    words, cities = vocabulary(rng, 50_000), column(vocabulary(rng, 2000, chinese=1)[-400:])
    products = column(f"{w} {n % 97}" if n % 10 else f'"{w}, large"' for n, w in enumerate(words))
    days, dates = calendar(2017, 2019, "%Y%m%d"), calendar(2017, 2019, "%Y-%m-%d ")
    notes, times = column(f"x{word}" for word in words), clock()
    for row in count(0, ROWS):
        cents = rng.integers(1, 10**6, ROWS)
        yield paste(
            *(decimal((row + np.arange(ROWS)) * SCRAMBLE % 2**32), b",c"),
            *(between(rng, 0, size // BYTES_PER_CUSTOMER), b",", pick(rng, cities), b","),
            *(
                pick(rng, products),
                b",",
                decimal(cents // 100),
                b".",
                decimal(cents % 100, 2),
                b",",
            ),
            *(pick(rng, days), b",", between(rng, 1, 99), b",", pick(rng, dates), pick(rng, times)),
            *(b",", pick(rng, notes), b"\n"),
        )


def customers(rng: Generator, size: int) -> Batches:
    """One row for each customer in `size` bytes of purchases."""
    words, ids = column(vocabulary(rng, 50_000)), rng.permutation(size // BYTES_PER_CUSTOMER)
    for some in np.split(ids, range(ROWS, len(ids), ROWS)):
        user, host = (words[rng.integers(0, most, len(some))] for most in (len(words), 400))
        segments = decimal(rng.integers(0, 50, len(some)))
        yield paste(b"c", decimal(some), b",s", segments, b",", user, b"@", host, b".example\n")


def survey(rng: Generator, size: int) -> Batches:
    while True:
        answers = [between(rng, 0, 2000) for _ in range(QUESTIONS)]
        yield paste(*[part for answer in answers for part in (b",", answer)][1:], b"\n")


def posts(rng: Generator, size: int) -> Batches:
    """JSON Lines with nested objects, an array, and a text with escapes that often repeats."""
    words = column(vocabulary(rng, 50_000))
    kinds = np.array([b"push"] * 3 + [b"create", b"watch", b"issue", b"comment", b"fork"])
    days, times = calendar(2017, 2019, "%Y-%m-%dT"), clock()
    while True:
        texts = rng.integers(0, size // 400, ROWS)
        a, b, c, d = (words[texts * SCRAMBLE % choices] for choices in (49999, 9973, 997, 49993))
        yield paste(
            *(b'{"id":', between(rng, 0, 10**11), b',"type":"', pick(rng, kinds)),
            *(b'","actor":{"id":', between(rng, 0, 10**8), b',"login":"u'),
            *(decimal(zipf(rng, 1_000_000)), b'"},"repo":{"name":"', pick(rng, words), b"/"),
            *(pick(rng, words), b'"},"payload":{"size":', between(rng, 0, 40), b',"tags":["'),
            *(pick(rng, words), b'","', pick(rng, words), b'"],"draft":false},"at":"'),
            *(pick(rng, days), pick(rng, times), b'Z","text":"', a, b" ", b, b' \\"', c),
            *(b'\\"\\n', d, b" ", decimal(texts), b'"}\n'),
        )


def service(rng: Generator, size: int) -> Batches:
    """An application's log, of which a twentieth is errors."""
    words = column(vocabulary(rng, 50_000))
    levels = np.array([b"INFO"] * 17 + [b"WARN", b"WARN", b"ERROR"])
    statuses = np.array([b"200"] * 3 + [b"404", b"500"])
    days, times = calendar(2017, 2019, "%Y-%m-%d "), clock()
    while True:
        yield paste(
            *(pick(rng, days), pick(rng, times), b" ", pick(rng, levels), b" [worker-"),
            *(between(rng, 1, 33), b"] GET /", pick(rng, words[-400:]), b"/", pick(rng, words)),
            *(b" user=", between(rng, 0, 10**5), b" took "),
            *(decimal(rng.lognormal(4, 1, ROWS).astype(int)), b"ms status=", pick(rng, statuses)),
            b"\n",
        )
