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
