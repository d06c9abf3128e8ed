"""Each mapper must be native, take its usual lines without Python, and give CPython's pairs."""

import math
import string
from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fastmr as mr
from tests.support import PLAIN, made_of, setups
from tests.translate.support import as_bytes, check, is_native, plain_pairs

STOP = {"the", "a"}
RATES = {"ann": 1.5, "bob": 2.0}
PLACES = {"ann": ("Oslo", 1), "cy": None}
USUAL = ["ann,12,3.5,The cat sat", "bob,-7,0.25,a b a", "cy,0,-0.0,x"]
MAPPERS = []


def mapper(function):
    MAPPERS.append(function)
    return function


@mapper
def words(line):
    for word in line.split():
        yield word.lower(), 1


@mapper
def unpacked(line):
    name, count, share, _ = line.strip().split(",")
    yield name[:2], int(count) * float(share)


@mapper
def starred(line):
    first, *middle, last = line.split(",")
    yield (first, last), len(middle)


@mapper
def early_return(line):
    if not line or line.startswith(("#", "bob")):
        return
    parts = line.split(",")
    if len(parts) < 3:
        return
    yield parts[0].upper(), parts[-1]


@mapper
def caught(line):
    parts = line.split(",")
    try:
        number = int(parts[2])
    except ValueError:
        number = None
    except IndexError:
        return
    else:
        number += 1
    yield parts[0], number


@mapper
def divided(line):
    parts = line.split(",")
    try:
        yield parts[0], 100 / int(parts[1])
        yield parts[0], 100 // int(parts[1]) % 7
    except ZeroDivisionError:
        yield "zero", -1


@mapper
def around_a_loop(line):
    yield "lines", 1
    for piece in line.split(","):
        if piece.isdigit():
            yield "number", int(piece)
        elif "a" in piece:
            continue
        yield "piece", len(piece)
    yield "characters", len(line)


@mapper
def filtered(line):
    for word in line.replace(",", " ").lower().split():
        word = word.strip(string.punctuation)
        if word and word not in STOP:
            yield word, 1


def tokens(text, separator=None):
    for token in text.split(separator):
        if token:
            yield token


def bucket(number, *, size=10):
    if number < 0:
        return "negative"
    return f"{number // size * size}-{number // size * size + size - 1}"


@mapper
def helpers(line):
    label = bucket(int(line.split(",")[1]), size=5)
    yield from ((label, token) for token in tokens(line, ","))


@mapper
def returned_list(line):
    return [(word, len(word)) for word in line.split() if len(word) > 1]


@mapper
def stripped_fields(line):
    fields = [field.strip() for field in line.split(",")]
    count, share = map(float, fields[1:3])
    yield fields[0], max(count, share) - min(count, share, 0.5)


@mapper
def folded(line):
    lengths = [len(word) for word in line.split()]
    yield (
        max(line.split(), key=len, default=""),
        (sum(lengths), len(lengths), min(lengths, default=0)),
    )
    yield "".join(c for c in line if c.isalpha()), (any(w in STOP for w in line.split()), 0, 0)


@mapper
def accumulated(line):
    total, longest, text = 0, "", ""
    for piece in line.split(","):
        total += len(piece) * 2
        text += piece[:1]
        if piece > longest:
            longest = piece
    yield longest, (total, text)


@mapper
def looked_up(line):
    name, count = line.split(",")[:2]
    yield name, RATES.get(name, 0) * int(count)
    if place := PLACES.get(name):
        yield place[0], place[1]


@mapper
def formatted(line):
    name, count, share = line.split(",")[:3]
    yield f"{name}:{int(count)}", "%s is %d%%" % (float(share), int(count))  # noqa: UP031
    yield f"{count}/{name}/{len(name) > 2}", "-".join([name, str(int(count) + 1)])


@mapper
def numbers(line):
    count, share = int(line.split(",")[1]), float(line.split(",")[2])
    yield round(share), (abs(count) ** 2, math.floor(share), math.ceil(share), int(-share))
    yield -count, (round(share, 1), math.sqrt(abs(share)), count > share, 0 <= count < 10)


@mapper
def unrolled(line):
    parts = line.split(",")
    for name, place in [("count", 1), ("share", 2)]:
        yield name, parts[place] or "none"
    a, b = sorted([parts[0], parts[3]])
    yield a, b


@mapper
def searched(line):
    head, found, tail = line.partition(" ")
    yield head.removeprefix("an").removesuffix("e"), (found, tail, line.count("a"))
    yield line[: line.find(",")], (line[0], line[len(line) // 2], line.index(","))


@mapper
def appended(line):
    pairs = []
    for word in line.split(","):
        if word.isdigit():
            pairs.append((word, int(word)))
        elif word:
            pairs.append((word, None))
    return pairs


@mapper
def appended_in_turn(line):
    parts = [line[0]]
    if "e" in line:
        parts.append("e")
    parts.append(line[-1])
    yield "/".join(parts), len(parts)


@mapper
def containers(line):
    name, count, *rest = line.split(",")
    row = dict(zip(["name", "count"], [name, int(count)]))
    yield row["name"], [row.get("count"), row.get("share"), 2.5, True, (name, [])]
    yield "rest", ("all", rest, [len(piece) for piece in rest if piece])
    yield "row", {"row": row, "name": name if row["count"] else None} if "count" in row else 0
    yield "some", rest if len(name) > 2 else len(rest)


@mapper
def nested_loops(line):
    yield "start", line[:1]
    for piece in line.split(","):
        if piece != "ann":
            share = 12 // len(piece)
            for character in piece:
                yield character, int(character) if character.isdigit() else share
    yield "end", line[-1:]


@mapper
def pairs_of_words(line):
    words = line.split()
    for one in words:
        for other in words:
            pair = [one, other]
            pair.sort()
            yield tuple(pair), 1


def scaled(factor, line):
    yield line[-1], len(line) * factor


class Job:
    SEPARATOR = ","

    def first(self, line):
        yield line.split(self.SEPARATOR)[0], None


MAPPERS += [
    partial(scaled, 2.5),
    Job().first,
    *[lambda line: [(line[:1], 1)], lambda line: [(line[1:], 2)] if "e" in line else None],
]
each_mapper = pytest.mark.parametrize("function", MAPPERS, ids=lambda f: getattr(f, "__name__", ""))
odd = ["", " ", "\t", "\u3000", "\x1c", "-", "_", ".", "e", "٣", "１", "²", "ß", "İ", "nan", "inf"]
cells = made_of("1", "0", "ann", "a", "9" * 19, "9007199254740993", "1e308", *odd, most=3)
odd_lines = st.lists(cells, max_size=5).map(",".join)


@each_mapper
def test_usual_lines_need_no_python(function):
    job = mr.Job(map=function)
    assert is_native(job), job.explain()
    assert check(job, USUAL)["records_in_python"] == 0
    assert PLAIN.run(job.run, as_bytes(USUAL)).counters["rows"] == len(plain_pairs(function, USUAL))


def listed(key, values):
    yield key, list(values)


@each_mapper
@settings(max_examples=settings().max_examples // 5)
@given(
    lines=st.lists(st.sampled_from(USUAL) | odd_lines, max_size=4),
    setup=setups,
    rest=st.sampled_from([{}, {"limit": 3}, {"reduce": listed}, {"reduce": mr.last()}]),
)
def test_odd_lines_give_what_python_does(function, lines, setup, rest):
    check(mr.Job(map=function, **rest), lines, setup)
