"""Seeded text. A generator is told the file's size, and yields batches of whole lines."""

from collections.abc import Iterator
from itertools import count, pairwise

import numpy as np
from numpy.random import Generator

from bench.text import calendar, clock, column, decimal, paste

ROWS = 8192  # so that a batch stays in the cache
SCRAMBLE = 2654435761  # a prime, so multiplying by it permutes the remainders of a smaller number
ORDER_COLUMNS = ("id", "name", "city", "price", "quantity", "day", "product", "state")
GROUPBY_COLUMNS = ("id1", "id2", "id3", "id4", "id5", "id6", "v1", "v2", "v3")
Batches = Iterator[bytes]


def zipf(rng: Generator, distinct: int, size: int = ROWS) -> np.ndarray:
    """Ranks from 0, whose frequency falls as 1 / (rank + 1).

    Inverts exp(H(k) - gamma) = k + 1/2 + 1/24k for the harmonic numbers H. That is within 0.1%
    at k = 1, closer beyond, and many times faster than searching a table of them.
    """
    harmonic = np.log(distinct + 0.5) + np.euler_gamma
    x = np.exp(rng.random(size) * harmonic - np.euler_gamma)
    return (x - 0.5 - 1 / (24 * x)).astype(np.int64)


def vocabulary(rng: Generator, size: int, chinese: float = 0.02) -> list[str]:
    """Random words, commonest first. As in real text, the rare ones are longer."""
    lengths = rng.poisson(1 + 0.4 * np.log2(1 + np.arange(size))) + 1
    is_chinese = rng.random(size) < chinese
    lengths = np.where(is_chinese, lengths // 3 + 1, lengths)
    letters = rng.integers(ord("a"), ord("z") + 1, lengths.sum())
    hanzi = is_chinese.repeat(lengths)
    letters[hanzi] = rng.integers(0x4E00, 0x9FA5, hanzi.sum())
    text = "".join(map(chr, letters.tolist()))
    return [text[start:end] for start, end in pairwise([0, *lengths.cumsum().tolist()])]


def pick(rng: Generator, choices: np.ndarray) -> np.ndarray:
    return choices[rng.integers(0, len(choices), ROWS)]


def between(rng: Generator, low: int, high: int) -> np.ndarray:
    return decimal(rng.integers(low, high, ROWS))


def prose(rng: Generator, size: int, chinese: float = 0.02) -> Batches:
    """Lines of 1 to 23 words, Zipf-distributed over a million."""
    words = vocabulary(rng, 1_000_000, chinese)
    # Not `paste`: padding the short, common words to the longest would be most of the work.
    letters = np.frombuffer(" ".join([*words, ""]).encode(), np.uint8)
    ends = np.flatnonzero(letters == ord(" ")).astype(np.int32) + 1
    lengths = np.diff(ends, prepend=np.int32(0))
    while True:
        line_ends = rng.integers(1, 24, ROWS // 4).cumsum()
        drawn = zipf(rng, len(words), line_ends[-1])
        sizes = lengths[drawn]
        stops = sizes.cumsum()
        text = letters.take((ends[drawn] - stops).repeat(sizes) + np.arange(stops[-1]))
        text[stops[line_ends - 1] - 1] = ord("\n")
        yield text.tobytes()


def urls(rng: Generator, size: int) -> Batches:
    """URLs, of which a little over half are repeats."""
    words = column(vocabulary(rng, 50_000))
    while True:
        ids = rng.integers(0, size // 130, ROWS)
        host, folder, page = (words[ids * SCRAMBLE % choices] for choices in (997, 9973, 49999))
        site = (b"https://www.", host, b".example.com/")
        yield paste(*site, folder, b"/", page, b".html?id=", decimal(ids), b"\n")


def long_paths(rng: Generator, size: int) -> Batches:
    """Lines of about 220 bytes. All share the first 100, and each eighth of them the first 200."""
    root = b"/archive/warehouse/events" * 4
    folders = column(f"/region-{n}" + "/partition" * 9 + "/" for n in range(8))
    while True:
        yield paste(root, pick(rng, folders), between(rng, 0, size // 3000), b".parquet\n")


def sorted_urls(rng: Generator, size: int) -> Batches:
    """URLs in order, half of them repeats."""
    words, ids = column(vocabulary(rng, 50_000)), np.zeros(1, int)
    while True:
        ids = ids[-1] + rng.integers(0, 2, ROWS).cumsum()
        page = words[ids % len(words)]
        yield paste(b"https://www.example.com/items/", decimal(ids, 10), b"/", page, b".html\n")


def orders(rng: Generator, size: int, quoted: bool = False) -> Batches:
    """A CSV of `ORDER_COLUMNS`, with days like 20171128 and one name in ten quoted.

    With `quoted` every field is, and names hold commas, quotes and now and then a line break.
    """
    words = vocabulary(rng, 50_000)
    usual, tenth = ('{0}, ""{0}""', "{0},\n{0}") if quoted else ("{0}", '"{0}, jr"')
    names = column((usual if n % 10 else tenth).format(word) for n, word in enumerate(words))
    products, days = column(words), calendar(2010, 2019, "%Y%m%d")
    cents = column(str(n / 100)[1:] for n in range(100))
    start, sep, end = (b'"', b'","', b'"\n') if quoted else (b"", b",", b"\n")
    while True:
        price = rng.integers(1, 10**6, ROWS)
        yield paste(
            *(start, between(rng, 1, 10**9), sep, pick(rng, names), sep),
            *(pick(rng, products[:400]), sep, decimal(price // 100), cents[price % 100], sep),
            *(between(rng, 1, 99), sep, pick(rng, days), sep),
            *(pick(rng, products), sep, between(rng, 0, 5), end),
        )


def readings(rng: Generator, size: int) -> Batches:
    """Thirty years of `2020-01-02 10:22:22<TAB>21c`, in no order."""
    days, times = calendar(1990, 2019, "%Y-%m-%d "), clock()
    degrees = column(f"\t{n}c\n" for n in range(-99, 100))
    while True:
        celsius = rng.normal(12, 11, ROWS).round().astype(int).clip(-99, 99)
        yield paste(pick(rng, days), pick(rng, times), degrees[celsius + 99])


def rising_readings(rng: Generator, size: int) -> Batches:
    """A reading a minute, each a degree above the last, so that every one sets a record."""
    days, times = calendar(1990, 2199, "%Y-%m-%d "), clock()
    for row in count(0, ROWS):
        minutes = row + np.arange(ROWS)
        day, minute = np.divmod(minutes, 24 * 60)
        yield paste(days[day], times[60 * minute], b"\t", decimal(minutes % 10**7), b"c\n")


def visits(rng: Generator, size: int, spread: str = "zipf") -> Batches:
    """`visitor time path status`, with visitors Zipf-distributed, all distinct, or 90% one."""
    words, statuses = column(vocabulary(rng, 50_000)), np.array([b"200"] * 3 + [b"304", b"404"])
    draw = {
        "zipf": lambda row: zipf(rng, 5_000_000),
        "distinct": lambda row: row + np.arange(ROWS),
        "hot": lambda row: np.where(rng.random(ROWS) < 0.9, 1, rng.integers(0, 5_000_000, ROWS)),
    }[spread]
    for row in count(0, ROWS):
        yield paste(
            *(b"u", decimal(draw(row) * SCRAMBLE % 10**10), b" "),
            *(between(rng, 1_500_000_000, 1_600_000_000), b" /"),
            *(pick(rng, words[:400]), b"/", pick(rng, words), b" ", pick(rng, statuses), b"\n"),
        )


def stations(rng: Generator, size: int, distinct: int = 10_000, end: str = "\n") -> Batches:
    """`station;12.3`, as in the One Billion Row Challenge."""
    words = vocabulary(rng, 20_000)
    suffixes = rng.integers(0, 50, distinct)
    names = column(f"{word} {words[n]};" for word, n in zip(words[10_000:], suffixes))
    degrees = column(f"{n / 10}{end}" for n in range(-999, 1000))
    while True:
        tenths = rng.normal(120, 150, ROWS).round().astype(int).clip(-999, 999)
        yield paste(pick(rng, names), degrees[tenths + 999])


def requests(rng: Generator, size: int) -> Batches:
    """A month of Apache's combined log, over 20,000 Zipf-distributed paths; a fifth are errors."""
    words = vocabulary(rng, 20_000, chinese=0)
    paths = column(f"/{words[n % 50]}/{word}.html" for n, word in enumerate(words))
    hosts = column(f"10.{a}.{b}.{c}" for a, b, c in rng.integers(0, 256, (50_000, 3)).tolist())
    days, times = calendar(2024, 2024, "%d/%b/%Y:")[15:45], clock()
    methods = np.array([b"GET "] * 9 + [b"POST "])
    statuses = np.array([b"200"] * 14 + [b"301", b"304", b"403", b"404", b"404", b"500"])
    referers = column(["-"] * 200 + [f"https://www.example.com/{word}" for word in words[:300]])
    agents = column(
        f"Mozilla/5.0 ({system}) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/{version}.0"
        for system in ("X11; Linux x86_64", "Windows NT 10.0; Win64; x64", "Linux; Android 14")
        for version in range(110, 130)
    )
    while True:
        yield paste(
            *(pick(rng, hosts), b" - - [", pick(rng, days), pick(rng, times), b' +0000] "'),
            *(pick(rng, methods), paths[zipf(rng, len(paths))], b' HTTP/1.1" '),
            *(pick(rng, statuses), b" ", between(rng, 0, 100_000), b' "'),
            *(pick(rng, referers), b'" "', pick(rng, agents), b'"\n'),
        )


def events(rng: Generator, size: int) -> Batches:
    """JSON Lines with nested objects, over 100,000 Zipf-distributed actors."""
    words = vocabulary(rng, 100_000, chinese=0)
    logins, types = column(words), np.array([b"push"] * 3 + [b"fork", b"issue"])
    days, times = calendar(2024, 2024, "%Y-%m-%dT"), clock()
    while True:
        actors = zipf(rng, len(logins))
        yield paste(
            *(b'{"id":', between(rng, 1, 10**9), b',"type":"', pick(rng, types)),
            *(b'","actor":{"id":', decimal(actors), b',"login":"', logins[actors]),
            *(b'"},"repo":{"name":"', pick(rng, logins), b'"},"at":"'),
            *(pick(rng, days), pick(rng, times), b'Z"}\n'),
        )


def groupby_table(rng: Generator, rows: int, k: int = 100) -> Batches:
    """The rows of db-benchmark's group-by table, with `GROUPBY_COLUMNS`. All values are uniform.

    Two text ids and two integer ones have `k` values, and one of each has `rows / k`.
    """
    many = max(rows // k, 1)
    for done in range(0, rows, ROWS):
        size = min(ROWS, rows - done)
        id1, id2, id3, *integers = (
            rng.integers(1, most + 1, size) for most in (k, k, many, k, k, many, 5, 15)
        )
        whole, millionths = np.divmod(rng.integers(0, 100 * 10**6, size), 10**6)
        fraction = np.strings.add(b".", decimal(millionths, 6))
        yield paste(
            *(b"id", decimal(id1, 3), b",id", decimal(id2, 3), b",id", decimal(id3, 10), b","),
            *(part for numbers in integers for part in (decimal(numbers), b",")),
            *(decimal(whole), np.strings.rstrip(fraction, b".0"), b"\n"),
        )
