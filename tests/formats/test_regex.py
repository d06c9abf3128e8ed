import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastmr as mr
from tests.support import made_of, quietly, setups

F = mr.field
PATTERN = r"(?P<word>[aé]+)(b|(?P<digits>1*):)?(?P<rest>[(].*)?"


@given(setups, st.lists(made_of("a", "é", "b", "1", ":", "(", " ", most=8), max_size=40))
def test_groups_are_those_that_python_finds(setup, lines):
    job = mr.Job(format=mr.regex(PATTERN))
    with quietly():
        found = setup.run(job.run, "\n".join(lines).encode(), on_error="skip")
    matches = [re.search(PATTERN, line) for line in lines if line.strip()]
    assert list(found) == [tuple(match.groupdict().values()) for match in matches if match]
    assert found.counters["records_skipped"] == matches.count(None)


@pytest.mark.parametrize("job", [{"select": F("n")}, {"reduce": mr.count()}])
def test_a_line_that_does_not_match_is_bad(job):
    with pytest.raises(mr.RecordError, match="line 3: the line does not match"):
        mr.Job(format=mr.regex(r"^(?P<n>\d+)$"), **job).run(iter(["1", "", "x"]))


def test_fields_convert_and_take_defaults():
    format = mr.regex(r"(?P<name>\w+)(?: (?P<n>\d+))?")
    job = mr.Job(format=format, key=F(0), reduce=mr.sum(F("n", default=1).integer()))
    assert job.run(iter(["a 2", "a", "b"] * 2000)).to_dict() == {"a": 6000, "b": 2000}


def test_bytes_need_not_be_utf8():
    job = mr.Job(format=mr.regex("=(?P<value>.+)"), select=F("value"))
    assert list(job.run(iter([b"a=\xff"]), encoding="bytes")) == [(b"\xff",)]
    with pytest.raises(mr.RecordError, match="encoding="):
        job.run(iter([b"a=\xff"]))


@pytest.mark.parametrize("pattern", ["(a)", "(?P<a>", "(?P<a>x)(?P<a>y)", r"(?P<a>x)(?=y)", None])
def test_a_bad_pattern_is_refused_at_once(pattern):
    with pytest.raises(mr.JobError):
        mr.regex(pattern)


@given(
    st.lists(made_of(b"a", b"=", b"\xc3\xa9", b"\xc3", b"\xa9", b"\xc0\xbd", b"\xf0\x9f", most=9))
)
def test_bytes_that_are_not_utf8_match_nothing(lines):
    job = mr.Job(format=mr.regex("=(?P<value>.*)"), select=F("value"))
    with quietly():
        found = job.run(iter(lines), on_error="skip")
    matches = [re.search("=([^\ufffd]*)", line.decode(errors="replace")) for line in lines]
    assert list(found) == [(match[1],) for match in matches if match]
