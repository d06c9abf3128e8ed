"""JSON Lines, against Python's own parser."""

import json
from contextlib import suppress
from decimal import Decimal

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import fastmr as mr
from tests.support import PLAIN, endings, made_of, outcome, quietly, setups

F = mr.field
keys = st.sampled_from(
    ["a", "b", "a.b", "b.a", "é", "", 'q"\\', "a long key, {of}: [tokens]", "a[0]"]
)
texts = st.text('ab\\"{}[]:, \n\t/é😀\x00\x7f', max_size=70) | st.text(max_size=5)
scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_infinity=False) | texts


class Members(list):
    """An object as its pairs, in which a key may come twice."""


def members(values):
    return st.lists(st.tuples(keys, values), max_size=5).map(Members)


values = st.recursive(
    scalars, lambda inner: st.lists(inner, max_size=3) | members(inner), max_leaves=8
)
styles = st.tuples(st.booleans(), st.sampled_from(["", "", " ", " \t"]))
NAMES = [
    "a",
    "b",
    "é",
    "",
    'q"\\',
    "a long key, {of}: [tokens]",
    "a.b",
    "a.b.a",
    "b.a[1]",
    "a[0]",
    "a[0].b",
]


def dumps(value, escapes, gap):
    comma = f"{gap},{gap}"
    if isinstance(value, Members):
        pairs = (f"{dumps(k, escapes, gap)}{gap}:{gap}{dumps(v, escapes, gap)}" for k, v in value)
        return "{" + gap + comma.join(pairs) + gap + "}"
    if isinstance(value, list):
        return "[" + gap + comma.join(dumps(item, escapes, gap) for item in value) + "]"
    return json.dumps(value, ensure_ascii=escapes)


def find(value, path):
    """Every value that a path reaches, from the shortest key to the longest."""
    if not path:
        yield value
    elif isinstance(value, dict):
        for key in sorted(value, key=len):
            rest = path.removeprefix("." + key)
            if rest != path and rest[:1] in ("", ".", "["):
                yield from find(value[key], rest)
    elif isinstance(value, list) and path[0] == "[" and int(path[1]) < len(value):
        yield from find(value[int(path[1])], path[3:])


def expected_row(line):
    record = json.loads(line)
    row = {name: [None, *find(record, "." + name)][-1] for name in NAMES}
    return {name: None if value != value else value for name, value in row.items()}


def copied(setup, content, tmp_path_factory, **options):
    """The fields of each line, by way of a JSON Lines output."""
    job = mr.Job(format=mr.jsonl(), select={name: F(name, default=None) for name in NAMES})
    path = tmp_path_factory.mktemp("json") / "out.jsonl"
    setup.run(job.run, content, output=path, **options)
    return [json.loads(line) for line in path.read_bytes().splitlines()]


@given(setups, st.lists(st.tuples(members(values), styles), max_size=6), endings)
def test_fields_are_those_of_json_loads(tmp_path_factory, setup, records, ending):
    lines = [style[1] + dumps(record, *style) + style[1] for record, style in records]
    lines *= 1 if setup.split_size else 40
    found = copied(setup, ending.join(lines).encode(), tmp_path_factory)
    assert repr(found) == repr(list(map(expected_row, lines)))


@given(setups, members(values), styles, st.data())
def test_a_cut_line_is_bad_and_spoils_no_other(tmp_path_factory, setup, record, style, data):
    line = dumps(record, *style)
    cut = line[: data.draw(st.integers(1, len(line) - 1))]
    content = "\n".join([line, cut, line, cut + line, line]).encode()
    with pytest.warns(mr.SkippedRecordsWarning, match="skipped 2 .*line 2"):
        found = copied(setup, content, tmp_path_factory, on_error="skip")
    assert repr(found) == repr([expected_row(line)] * 3)


def rekeyed(value, draw):
    """The same brackets, commas and colons, with a few other keys and scalars between them."""
    if isinstance(value, Members):
        return Members((draw(st.just(k) | keys), rekeyed(v, draw)) for k, v in value)
    if isinstance(value, list):
        return [rekeyed(item, draw) for item in value] or draw(st.sampled_from([[], [1]]))
    return draw(scalars)


@given(setups, members(values), styles, st.data())
def test_lines_with_the_same_tokens_keep_their_own_fields(
    tmp_path_factory, setup, record, style, data
):
    lines = [dumps(one, *style) for one in (record, rekeyed(record, data.draw), record)]
    found = copied(setup, "\n".join(lines).encode(), tmp_path_factory)
    assert repr(found) == repr(list(map(expected_row, lines)))


@pytest.mark.parametrize(
    "line", ['{"a":{1},"b":2}', '{"a":{},b:2}', 'x{"a":{},"b":2}', '{"a":{},"b":2}x']
)
def test_a_bad_line_with_the_tokens_of_a_good_one(line):
    job = mr.Job(format=mr.jsonl(), select=[F("a.b", default=None), F("b")])
    with pytest.raises(mr.RecordError, match="line 2"):
        PLAIN.run(job.run, f'{{"a":{{}},"b":2}}\n{line}'.encode())


@pytest.mark.parametrize(("width", "items"), [(300, 0), (600, 0), (1, 3000)])
def test_lines_too_intricate_for_a_layout(width, items):
    record = {f"k{n}": str(n) for n in range(width)}
    renamed = {key.replace(f"k{width - 1}", "other"): value for key, value in record.items()}
    lines = [json.dumps({"list": [0] * items} | one) for one in (record, renamed, record)]
    job = mr.Job(format=mr.jsonl(), select={key: F(key, default=None) for key in record})
    expected = [tuple(map(one.get, record)) for one in (record, renamed, record)]
    assert [tuple(row) for row in PLAIN.run(job.run, "\n".join(lines).encode())] == expected


PIECES = [
    *'{}[]:,"\\ -+.e01',
    '"a"',
    '"b":',
    "true",
    "null",
    "\\u00e9",
    "\\ud83d",
    "\\ude00",
    "\t",
    "NaN",
]


@given(setups, st.lists(made_of(*PIECES, most=7), min_size=1, max_size=40))
@example(PLAIN, ['0}"'])
def test_a_value_that_is_read_is_checked_as_json_loads_would(setup, texts):
    lines, expected = [f'{{"n":{n},"a":{text}}}' for n, text in enumerate(texts)], {}
    for line in lines:
        with suppress(ValueError):
            record = json.loads(line)
            if isinstance(record["a"], str):
                record["a"].encode()
            expected[str(record["n"])] = record["a"]
    job = mr.Job(format=mr.jsonl(), select=[F("n"), F("a", default=None)])
    with quietly():
        found = setup.run(job.run, "\n".join(lines).encode(), on_error="skip").to_dict()
    has_more_members = {str(n) for n, text in enumerate(texts) if "," in text}
    assert found.keys() - has_more_members <= expected.keys() <= found.keys()
    for n, value in expected.items():
        is_text = value is None or isinstance(value, str)
        assert repr(found[n] if is_text else json.loads(found[n])) == repr(value)


@given(setups, st.lists(made_of(*PIECES, most=9), max_size=40))
def test_a_mapper_gets_just_what_json_loads_takes(setup, texts):
    lines, expected = [f' {{"a":{text}}} ' for text in texts], []
    for line in lines:
        with suppress(ValueError):
            expected.append((0, ascii(json.loads(line))))
    job = mr.Job(format=mr.jsonl(), map=lambda record: [(0, ascii(record))])
    with quietly():
        assert list(setup.run(job.run, "\n".join(lines).encode(), on_error="skip")) == expected


@pytest.mark.parametrize("unread", ['"\\ud83d"', "-Infinity", "[" * 5000 + "]" * 5000, "01", "'x'"])
def test_what_is_not_read_need_only_be_delimited(unread):
    job = mr.Job(format=mr.jsonl(), select=F("a"))
    assert list(job.run(iter([f'{{"z":{unread},"a":"x","y":{unread}}}']))) == [("x",)]


def test_a_line_of_megabytes():
    line = json.dumps({"text": 'é"\n' * 900_000, "items": [{}] * 100_000, "a": 1})
    job = mr.Job(format=mr.jsonl(), select=[F("a"), F("text")[-3:], F("items[99999]")])
    assert list(job.run(iter([line] * 2))) == [("1", 'é"\n', "{}")] * 2


numbers = st.from_regex(
    r"-?(0|[1-9][0-9]{0,20})(\.[0-9]{1,3})?([eE][-+]?[0-9]{1,3})?", fullmatch=True
)


@given(setups, st.lists(numbers, min_size=1, max_size=30))
def test_numbers_rank_by_value(setup, texts):
    def run(**parts):
        content = "\n".join(f'{{"n":{text},"zero":0}}' for text in texts).encode()
        return [
            [*map(Decimal, row)]
            for row in setup.run(mr.Job(format=mr.jsonl(), **parts).run, content)
        ]

    ranked, n = sorted([Decimal(text)] for text in texts), F("n")
    assert run(select=n, order_by="n") == ranked
    assert run(reduce={"min": mr.min(n), "max": mr.max(n)}) == [ranked[0] + ranked[-1]]
    assert run(reduce=mr.top(3, n)) == ranked[::-1][:3]
    assert run(key=n, order_by=mr.desc("n"), limit=1) == ranked[-1:]
    assert all(value >= 0 for [value] in run(select=n, where=n > F("zero")))


def test_types_are_kept_through_groups_and_later_jobs(tmp_path):
    lines = [
        '{"k":1,"v":true}',
        '{"k":"x","v":"7"}',
        '{"k":1,"v":[2]}',
        '{"k":2}',
        '{"k":"2","v":NaN}',
    ]
    folds = {"first": mr.first(F("v")), "all": mr.collect(F("v"))}
    result = mr.Job(format=mr.jsonl(), key=F("k"), reduce=folds).run(iter(lines))
    assert list(result) == [
        ("1", "true", ["true", "[2]"]),
        ("2", "NaN", ["NaN"]),
        ("x", "7", ["7"]),
    ]
    assert result.to_polars().rows() == list(result)
    result.write(tmp_path / "a.jsonl")
    assert (tmp_path / "a.jsonl").read_text().split() == [
        '{"k":1,"first":true,"all":[true,[2]]}',
        '{"k":"2","first":null,"all":[null]}',
        '{"k":"x","first":"7","all":["7"]}',
    ]
    mr.Job(select=F("k"), limit=1).run(result, tmp_path / "b.jsonl")
    assert (tmp_path / "b.jsonl").read_text() == '{"k":1}\n'
    job = mr.Job(format=mr.jsonl(), key=F("k"), value=F("v"), reduce=lambda k, v: [(k, str([*v]))])
    assert job.run(iter(lines[:3])).to_dict() == {"1": "['true', '[2]']", "x": "['7']"}


def test_bytes_that_look_like_a_tag_are_kept():
    job = mr.Job(format=mr.jsonl(), reduce={"last": mr.max(F("a")), "all": mr.collect(F("a"))})
    rows = job.run([b'{"a":"\xff"}\n', b'{"a":1}\n', b'{"a":"\xff\xff"}\n'], encoding="bytes")
    assert list(rows) == [(b"\xff\xff", [b"\xff", b"1", b"\xff\xff"])]


@given(setups)
def test_a_field_that_no_record_has(setup):
    content = b'{"level":"warn","user":{"id":1}}\n' * 20 + b'{"rare":null}\n'
    with pytest.raises(mr.JobError, match=r"'Level'.*'level', .*'user\.id'.*default=None"):
        setup.run(mr.Job(format=mr.jsonl(), key=F("Level")).run, content)
    select = [F("rare"), F("rare", default="-"), F("none", default=0).integer()]
    rows = list(setup.run(mr.Job(format=mr.jsonl(), select=select).run, content))
    assert rows == [(None, "-", 0)] * 20 + [(None, None, 0)]
    assert len(setup.run(mr.Job(format=mr.jsonl(), select=F("rare"), limit=3).run, content)) == 3
    assert not setup.run(mr.Job(format=mr.jsonl(), select=F("a")).run, b"\n")


@pytest.mark.parametrize(
    "line",
    [
        "[1]",
        "3",
        '{"a":1} {"a":2}',
        '{"a":[1]}',
        '{"a":tru}',
        '{"z":[}]}',
        '{"z":1 "a":2}',
        '{"a":1,}',
        '{"a":1}}',
        "{a:1}",
        '{"a":Infinity}',
    ],
)
def test_a_line_that_is_not_one_flat_json_object_is_bad(line):
    job = mr.Job(format=mr.jsonl(), key=mr.field("a"))
    assert outcome(PLAIN, job, f'  {{"a":0}}\n\n{line}\n{{"a":0}}'.encode()) == 3


@pytest.mark.parametrize(
    "lines",
    [
        [b'{"z":', b'{"a":1}}', b'{"a":2}{"a":3}'],
        [b'{"z":[{},', b"{}]} ", b'{"a":2}{"a":3}'],
        [b'{"z":[{}', b"{}]}", b'{"a":2}{"a":3}'],
        [b'{"z":"}', b'{"}', b'{"a":2}{"a":3}'],
        [b'{"a":1}\0{"a":2}'],
    ],
)
def test_bad_json_lines_do_not_make_up_for_each_other(lines):
    job = mr.Job(format=mr.jsonl(), select=mr.field("a"))
    with pytest.warns(mr.SkippedRecordsWarning, match=f"skipped {len(lines)} "):
        assert list(job.run(iter([b'{"a":0} \t', *lines]), on_error="skip")) == [("0",)]


def test_only_the_json_fields_that_are_read_must_be_utf8():
    lines = [b'{"a":"x","b":"\xff","\xfe":1}\n']
    assert list(mr.Job(format=mr.jsonl(), select=mr.field("a")).run(lines)) == [("x",)]
    with pytest.raises(mr.RecordError, match="encoding="):
        mr.Job(format=mr.jsonl(), select=mr.field("b")).run(lines)
    job = mr.Job(format=mr.jsonl(), select=[mr.field("b"), mr.field("c", default=None)])
    assert list(job.run(lines, encoding="bytes")) == [(b"\xff", None)]
