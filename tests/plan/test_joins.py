"""A scan that is cut at a lookup, which gives what it would with a table."""

import pytest

import fastmr as mr

NAMES = {str(n): f"name{n}" for n in range(600)}
A, B = mr.field(0), mr.field(1)


def in_a_branch_and_after_it(table):
    name = A.lookup(table)
    return mr.when((B == "y") & (name == ""), "-", name)


def exploded_in_a_branch(table):
    letter = A.lookup(table).chars().explode()
    return mr.when(B == "y", letter.lookup(table), "-")


def under_a_later_lookup(table):
    name = A.lookup(table)
    return mr.when(B == "y", name, "") + mr.when(B.isin(table), name, "")


def twice_behind_a_check(table):
    name = B.integer().text().lookup(table)
    return mr.when(B.isdigit() & (name != ""), name, "-")


@pytest.mark.parametrize(
    "make",
    [in_a_branch_and_after_it, exploded_in_a_branch, under_a_later_lookup, twice_behind_a_check],
)
def test_each_row_that_needs_a_lookup_gets_it(make):
    def run(table):
        job = mr.Job(format=mr.fields(), select=make(table))
        return list(job.run(iter(["1 y", "2 n", "3 4"]), memory="16KB"))

    assert run(mr.Job().run({"key": [*NAMES], "name": [*NAMES.values()]})) == run(NAMES)


@pytest.mark.parametrize("memory", [None, "16KB"])
def test_a_record_is_bad_only_if_it_needs_a_key_or_a_field(memory):
    table = mr.Job().run({"key": [*NAMES], "name": [*NAMES.values()]})
    name = mr.when(A.isin(table), B.integer().text().lookup(table) + mr.field(2), "-")
    job, lines = mr.Job(format=mr.fields(), select=name), ["x y", "1 2 !", "z", "1 y !", "1 2"]
    with pytest.warns(mr.SkippedRecordsWarning, match="skipped 2 "):
        found = job.run(iter(lines), memory=memory, on_error="skip")
    assert list(found) == [("-",), ("name2!",), ("-",)]


def test_a_piece_does_not_carry_its_record_to_be_counted():
    table, pieces = mr.Job().run({"key": [*NAMES], "n": range(600)}), mr.record().split()
    job = mr.Job(reduce=mr.sum(pieces.explode().lookup(table) / pieces.len()))
    found = job.run(iter(["3 " * 2048]), memory="16KB")
    assert list(found) == [(3.0,)]
    assert 0 < found.counters["bytes_shuffled"] < 2048 * 200
