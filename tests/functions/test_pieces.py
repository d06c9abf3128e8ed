"""Pieces of texts and of JSON arrays, and the rows that they are exploded into."""

import io
import json
from collections import Counter, defaultdict
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fastmr as mr
from fastmr.execution import pipeline
from tests.functions.meanings.pieces import at, ngrams
from tests.support import made_of, on_linux, peak_growth, quietly, setups

F, LINE, PIPES = mr.field, mr.record(), mr.fields("|")
WORD = F(1).split().explode()
few = settings(max_examples=settings.default.max_examples // 3)
texts = st.builds(
    lambda head, times, tail: head * times + tail,
    made_of(
        "a", "bb", " ", " ", ",", "aa,", "\t", "\x1c", "\0", "\1", "\x85", "\u3000", "。", "😀"
    ),
    st.sampled_from([1, 1, 1, 40]),
    made_of("a", " ", ",", "\u2003", "é", most=70),
)


def rows(job, *lines, **options):
    with quietly():
        return list(job.run(iter(lines), **options))


def as_content(lines):
    return "".join(line + "\n" for line in lines).encode()


@given(
    setups,
    st.lists(texts, min_size=1, max_size=4),
    st.sampled_from([None, ",", "aa", " ", "a,a", "。", "chars"]),
    st.lists(st.sampled_from([1, 2, 3, 70]), max_size=2).filter(lambda ns: sum(ns) < 72),
    st.sampled_from([0, 1, 5, 1030, -1, -2, -1030]),
    st.booleans(),
)
def test_pieces_are_pythons(setup, lines, separator, ns, index, is_bytes):
    def reference(line):
        text = line.encode() if is_bytes else line
        if separator == "chars":
            found = [text[i : i + 1] for i in range(len(text))]
        else:
            found = text.split(separator.encode() if separator and is_bytes else separator)
        for n in ns:
            found = ngrams(found, n, b" " if is_bytes else " ")
        return found

    def run(select):
        encoding = "bytes" if is_bytes else "utf-8"
        return list(setup.run(mr.Job(select=select).run, as_content(lines), encoding=encoding))

    pieces = LINE.chars() if separator == "chars" else LINE.split(separator)
    for n in ns:
        pieces = pieces.ngrams(n)
    lists = [*map(reference, lines)]
    assert run([pieces, pieces.len(), pieces[index]]) == [(p, len(p), at(p, index)) for p in lists]
    assert run([pieces.explode(), pieces.len()]) == [(one, len(p)) for p in lists for one in p]


@few
@given(setups, st.lists(made_of("a ", "b ", "7 ", "-3 ", " ", most=9), max_size=9), st.booleans())
def test_a_piece_serves_in_every_part_of_a_job(setup, texts, is_long):
    texts = [text * (300 if is_long and not setup.split_size else 1) for text in texts]
    content = as_content(f"{n}|{text}" for n, text in enumerate(texts))
    is_word, number = WORD.isalpha(), F(0).integer()
    job = mr.Job(
        format=PIPES,
        where=((WORD != "b") | (number > 4)) & (number != 2),
        key=F(1).split().explode().upper(),
        reduce={
            "rows": mr.count(),
            "sum": mr.sum(mr.when(is_word, number, WORD.integer())),
            "first": mr.first(number),
            "last": mr.last(LINE),
            "sizes": mr.collect(F(1).split().len()),
            "records": mr.count_distinct(number),
        },
        order_by=mr.first_seen(),
    )
    groups = defaultdict(list)
    for n, text in enumerate(texts):
        for word in text.split():
            if (word != "b" or n > 4) and n != 2:
                groups[word.upper()].append(n)
    result = setup.run(job.run, content)
    assert list(result) == [
        (
            word,
            len(ns),
            sum(ns) if word.isalpha() else int(word) * len(ns),
            ns[0],
            f"{ns[-1]}|{texts[ns[-1]]}",
            [len(texts[n].split()) for n in ns],
            len(set(ns)),
        )
        for word, ns in groups.items()
    ]
    used = len({n for ns in groups.values() for n in ns})
    assert [result.counters[f"records_{fate}"] for fate in ("read", "used", "filtered")] == [
        len(texts),
        used,
        len(texts) - used,
    ]


@few
@given(
    setups,
    st.lists(made_of("1 ", "2 ", "3 ", "x ", most=5), max_size=8),
    st.sampled_from([None, 1, 4]),
)
def test_a_bad_piece_is_skipped_alone_and_a_limit_counts_rows(setup, lines, limit):
    expected, fates = [], Counter()
    for line in lines:
        if len(expected) == limit:
            break
        fate = "filtered"
        for word in line.split():
            if word == "x" and len(expected) != limit:
                fate = "skipped"
            elif len(expected) != limit:
                expected.append((int(word),))
                fate = "used" if fate == "filtered" else fate
        fates[fate] += 1
    job = mr.Job(select=LINE.split().explode().integer(), limit=limit)
    with quietly():
        result = setup.run(job.run, as_content(lines), on_error="skip")
    assert list(result) == expected
    assert (
        +Counter({f: result.counters[f"records_{f}"] for f in ("used", "filtered", "skipped")})
        == fates
    )


def test_a_bad_piece_names_its_line():
    with pytest.raises(mr.RecordError, match=r"'x' in the 2nd column is not an integer") as error:
        rows(mr.Job(format=PIPES, select=WORD.integer()), "a|" + "1 " * 3000, "b|2 x y", "c|z")
    assert error.value.line == 2


@pytest.mark.parametrize(
    ("parts", "expected", "bad_line"),
    [
        ({"select": [F(0).integer(), WORD]}, [(1, "n"), (1, "t"), (4, "t")], 3),
        ({"select": mr.when(WORD == "n", F(0).integer())}, [(1,), *[(None,)] * 3], 5),
        ({"where": WORD == "n", "select": F(0).integer() + 1}, [(2,)], 5),
        ({"where": (WORD == "n") & (F(0).integer() > 0), "select": WORD}, [("n",)], 5),
        (
            {"where": (WORD == "t") & ((F(0) == "x") | (F(0).integer() > 1)), "select": F(0)},
            [("x",), ("4",)],
            None,
        ),
    ],
)
def test_a_records_value_fails_only_for_the_rows_that_need_it(parts, expected, bad_line):
    job, lines = mr.Job(format=PIPES, **parts), ["1|n t", "y|", "x|t", "4|t", "z|n"]
    assert rows(job, *lines, on_error="skip") == expected
    if bad_line:
        with pytest.raises(mr.RecordError, match="is not an integer") as error:
            rows(job, *lines)
        assert error.value.line == bad_line


def test_text_that_is_not_utf8_is_never_computed_on():
    job = mr.Job(format=PIPES, where=WORD == "a", select=F(0).upper().split()[0].len())
    assert list(job.run(io.BytesIO(b"\xf7\xff\xff\xff|b\n\xc3\xa9|a\n"))) == [(1,)]


def test_a_condition_on_the_record_filters_before_its_pieces_are_read():
    job = mr.Job(format=PIPES, where=(WORD.integer() > 1) & (F(0) == "in"), select=WORD)
    assert rows(job, "out|x", "in|1 2") == [("2",)]


def test_a_records_missing_value_counts_once():
    job = mr.Job(format=PIPES, key=WORD, reduce=mr.sum(F(0).integer()))
    assert job.run(iter(["NA|a b c", "1|a"])).counters["missing_values"] == 1


def test_empty_and_missing_values_give_rows_as_a_loop_would():
    def exploded(pieces):
        return rows(mr.Job(format=PIPES, select=[F(0), pieces.explode()]), "a|", "b", "c|,")

    text = F(1, default=None)
    assert exploded(text.split()) == exploded(text.chars()) == [("c", ",")]
    assert exploded(text.split(",")) == [("a", ""), ("c", ""), ("c", "")]


def test_pieces_go_to_a_sort_a_reducer_and_a_mapper():
    lines = ["1|b a", "2|a c"]
    assert rows(mr.Job(format=PIPES, select=F(0), order_by=mr.desc(WORD), limit=3), *lines) == [
        ("2",),
        ("1",),
        ("1",),
    ]
    job = mr.Job(format=PIPES, key=F(0), value=WORD, reduce=lambda k, words: [(k, "".join(words))])
    assert rows(job, *lines) == [("1", "ba"), ("2", "ac")]
    job = mr.Job(where=LINE.chars().explode().isalpha(), map=lambda line: [(line, 1)])
    assert rows(job, "ab", "7") == [("ab", 1), ("ab", 1)]


def test_count_takes_the_rows_of_a_value():
    job = mr.Job(format=PIPES, key=F(0), value=WORD, reduce=mr.count())
    assert rows(job, "x|a b", "y|", "x|c") == [("x", 3)]


def test_matches_and_collected_values_are_pieces():
    found = LINE.findall("[0-9]+")
    job = mr.Job(select=[found.explode(), found.len(), found[-1], found.ngrams(2)])
    assert rows(job, "a1b22", "c") == [("1", 2, "22", ["1 22"]), ("22", 2, "22", ["1 22"])]
    job = mr.Job(format=PIPES, key=F(0), reduce={"n": mr.collect(WORD.integer())})
    lists = job.run(iter(["a|1 2", "b|3", "a|4"]))
    job = mr.Job(key=F("n").len(), reduce=mr.sum(F("n").explode() * F("n")[0]))
    assert list(job.run(lists)) == [(1, 9), (3, 7)]
    assert list(job.run([lists, lists])) == [(1, 18), (3, 14)]


def test_a_list_of_pieces_is_written_as_an_array():
    mr.Job(select=LINE.split(",")).run(
        iter(['a,"', ""]), out := io.BytesIO(), output_format="jsonl"
    )
    assert out.getvalue() == b'{"value":["a","\\""]}\n{"value":[""]}\n'


def test_too_many_rows_to_number_are_refused_only_where_order_counts(monkeypatch):
    monkeypatch.setattr(pipeline, "ORDINALS_PER_SPLIT", 5)
    character, lines = LINE.chars().explode(), ["abc", "abc"]
    assert rows(mr.Job(reduce=mr.count(character)), *lines) == [(6,)]
    assert rows(mr.Job(reduce=mr.last(character)), *lines, split_size=4) == [("c",)]
    with pytest.raises(mr.InputError, match=r"over 5 rows.*split_size"):
        rows(mr.Job(reduce=mr.last(character)), *lines)


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"select": [WORD, F(2).split().explode()]}, "explodes one thing"),
        ({"select": WORD.chars().explode()}, "explodes one thing"),
        ({"where": WORD == "", "reduce": mr.max(F(1).chars().explode())}, "explodes one thing"),
        ({"reduce": mr.collect(WORD).explode()}, "explodes one thing"),
        ({"select": LINE.explode()}, r"make pieces with \.split"),
        ({"select": LINE.ngrams(2)}, r"make pieces with \.split"),
        ({"select": LINE.integer().len()}, "is for text or pieces"),
        ({"select": LINE.split().split()}, "is for text"),
        ({"select": LINE["name"]}, "not a JSON value"),
        ({"reduce": mr.collect(LINE.integer()).ngrams(2)}, "joins text"),
    ],
)
def test_mistakes_are_found_when_a_job_is_built(parts, message):
    with pytest.raises(mr.JobError, match=message):
        mr.Job(**parts)


@on_linux
@pytest.mark.whole_process
def test_a_huge_record_needs_no_room_for_its_pieces(tmp_path):
    (tmp_path / "line").write_text("a  b " * 800_000)
    code = """
for pieces in mr.record().chars(), mr.record().split().ngrams(9):
    job = mr.Job(key=pieces.explode().upper(), reduce=mr.max(pieces.len() + pieces[-1].len()))
    job.run("line", workers=1)
"""
    assert peak_growth(code, tmp_path) < 35


def test_large_ngrams_span_batches():
    words = [f"w{n}" for n in range(2500)]
    job = mr.Job(select=LINE.split(",").ngrams(1200).explode())
    assert [gram for (gram,) in rows(job, ",".join(words))] == ngrams(words, 1200)


# JSON.

JSONL, VALUE = mr.jsonl(), F("v")
strings = st.text('a "\\[]{},:é😀\n', max_size=6)
scalars = st.none() | st.booleans() | st.integers() | st.floats(-9, 9) | strings
values = st.recursive(
    scalars,
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from('aé"'), inner),
    max_leaves=8,
)


def as_json(setup, select, values, spaced):
    """A job's rows, each read back from JSON Lines."""
    separators = (" , ", " :\t") if spaced else (",", ":")
    lines = [json.dumps({"v": v}, separators=separators, ensure_ascii=spaced) for v in values]
    job = mr.Job(format=JSONL, select=select)
    written = setup.output(job.run, as_content(lines), output_format="jsonl")
    return [list(json.loads(line).values()) for line in written.splitlines()]


@given(setups, st.lists(st.none() | st.lists(values), min_size=1, max_size=4), st.booleans())
def test_items_of_an_array_keep_their_types(setup, arrays, spaced):
    item = VALUE.explode()
    found = as_json(
        setup, [item, VALUE.len(), VALUE[-2], item["é"], item['"']["a"]], arrays, spaced
    )

    def get(value, key):
        return value.get(key) if isinstance(value, dict) else None

    assert repr(found) == repr(
        [
            [item, len(array), at(array, -2), get(item, "é"), get(get(item, '"'), "a")]
            for array in arrays
            for item in array or ()
        ]
    )


@few
@given(setups, st.lists(st.lists(st.none() | strings), min_size=1, max_size=4), st.booleans())
def test_an_ngram_with_a_null_is_missing(setup, arrays, spaced):
    pairs = [[None if None in two else " ".join(two) for two in pairwise(a)] for a in arrays]
    assert as_json(setup, VALUE.ngrams(2), arrays, spaced) == [[grams] for grams in pairs]


def test_a_json_value_goes_by_what_it_is():
    job = mr.Job(format=JSONL, select=[VALUE.len(), VALUE[1]])
    lines = ['{"v": "[é]"}', '{"v": [7, [8]]}', '{"v": 123}', '{"v": [ ]}', '{"v": null}', "{}"]
    assert rows(job, *lines) == [(3, "é"), (2, "[8]"), (3, "2"), (0, None), *[(None, None)] * 2]


def test_items_convert_and_are_keys():
    item = F("items").explode()
    job = mr.Job(format=JSONL, key=item["sku"], reduce=mr.sum(item["n"].integer()))
    result = job.run(iter(['{"items": [{"sku": 7, "n": 1, "n": 2}, {"sku": "7", "n": "3"}, 5]}']))
    assert (result.columns, list(result)) == (["sku", "sum"], [(None, None), ("7", 5)])


def test_collected_json_values_keep_their_types():
    lists = mr.Job(format=JSONL, reduce={"v": mr.collect(VALUE)}).run(
        iter(['{"v":7}', '{"v":"7"}'])
    )
    job = mr.Job(select={"v": VALUE.explode(), "both": VALUE.ngrams(2)[0]})
    job.run(lists, out := io.BytesIO(), output_format="jsonl")
    assert out.getvalue() == b'{"v":7,"both":"7 7"}\n{"v":"7","both":"7 7"}\n'


@pytest.mark.parametrize(
    ("expression", "value", "message"),
    [
        (VALUE.explode(), '"ab"', "is not an array"),
        (VALUE.ngrams(2), "7", "is not an array"),
        (VALUE.explode(), '{"a": 1}', "is not an array"),
        (VALUE.len(), '{"a": 1}', "is an object"),
        (VALUE.explode(), "[1,]", "is not valid JSON"),
        (VALUE.explode(), r'["\ud800"]', "is not valid JSON"),
        (VALUE.ngrams(1), r'["\ud800"]', "is not valid JSON"),
        (VALUE.explode().lower(), "[[1]]", "is an array or an object"),
    ],
)
def test_what_cannot_be_done_with_a_json_value_makes_its_record_bad(expression, value, message):
    with pytest.raises(mr.RecordError, match=f"in column 'v' {message}"):
        rows(mr.Job(format=JSONL, select=expression), f'{{"v": {value}}}')


BOUNDS = st.none() | st.integers(-5, 5)


@given(
    st.lists(st.text("ab ,é\u3000", max_size=12), max_size=6),
    st.sampled_from([None, ",", "a "]),
    st.integers(-1, 3),
    st.builds(slice, BOUNDS, BOUNDS),
)
def test_slices_and_maxsplit_are_pythons(lines, sep, maxsplit, part):
    def pairs(items):
        return [" ".join(pair) for pair in pairwise(items)]

    lines = [*lines, "a ,b" * 3000]  # more pieces than a batch has rows
    whole, lists = LINE.split(sep, maxsplit), [line.split(sep, maxsplit) for line in lines]
    some = whole[part]
    select = [some, some.len(), some[1], some[1:], some.ngrams(2), whole.ngrams(2)[part]]
    assert list(mr.Job(select=select).run(iter(lines))) == [
        (
            p[part],
            len(p[part]),
            [*p[part], None, None][1],
            p[part][1:],
            pairs(p[part]),
            pairs(p)[part],
        )
        for p in lists
    ]
    stored = mr.Job(select={"all": whole}).run(iter(lines))
    for pieces, source in ((some, iter(lines)), (mr.field("all")[part], stored)):
        rows = mr.Job(select=pieces.explode()).run(source)
        assert list(rows) == [(piece,) for p in lists for piece in p[part]]


@given(
    setup=setups,
    lines=st.lists(made_of("a", "é", " ", ",", "\u2003", "x" * 90, most=12), max_size=6),
    sep=st.sampled_from([None, ",", " "]),
    places=st.lists(st.integers(-4, 4), min_size=2, max_size=3),
    is_counted=st.booleans(),
)
def test_a_split_that_is_read_several_times_gives_each_reader_its_own(
    setup, lines, sep, places, is_counted
):
    parts = mr.record().split(sep)
    first, *others = (parts[place] for place in places)
    select = [mr.when(mr.record().startswith("a"), first), *others, *[parts.len()][:is_counted]]
    found = setup.run(mr.Job(select=select).run, "".join(f"{line}\n" for line in lines).encode())

    def expected(line):
        first, *others = (at(line.split(sep), place) for place in places)
        return first if line[:1] == "a" else None, *others, *[len(line.split(sep))][:is_counted]

    assert list(found) == [*map(expected, lines)]


def test_a_line_too_long_for_an_index_still_has_its_pieces():
    parts = mr.record().split(",")
    job = mr.Job(select=[parts.len(), parts[1], parts[-1]])
    assert list(job.run(iter(["a,b", "x," * 100_000 + "y", "c"]))) == [
        (2, "b", "b"),
        (100_001, "x", "y"),
        (1, None, "c"),
    ]
