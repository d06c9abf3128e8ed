"""Counters, the current file, and what keeps a function in Python."""

import linecache
import runpy

import pytest

import fastmr as mr
from tests.support import PLAIN
from tests.translate.support import check, is_native

SEEN = []


def test_the_current_file_is_native(file):
    def by_file(line):
        yield mr.current_file()[-5:], int(line)

    paths = [file("1\n2\n", "a.txt"), file("3\n1_0\n", "b.txt")]
    result = mr.Job(map=by_file, reduce=mr.sum()).run(paths)
    assert result.to_dict() == {"a.txt": 3, "b.txt": 13}
    assert result.counters["records_in_python"] == 1


def test_a_record_that_adds_to_a_counter_goes_to_python():
    def numbers(line):
        for word in line.split():
            try:
                yield "sum", int(word)
            except ValueError:
                mr.counter("bad").add()

    result = mr.Job(map=numbers, reduce=mr.sum()).run(iter(["1 x 2 y", "3", "4 5"]))
    assert result.to_dict() == {"sum": 15}
    assert (result.counters["user"], result.counters["records_in_python"]) == ({"bad": 2}, 1)


def prints(line):
    print(end="")
    yield line, 1


def mutates(line):
    SEEN.append(line)
    yield line, 1


def mutates_by_another_name(line):
    parts = []
    same = parts
    parts.append(line)
    yield line, len(same)


def has_an_effect_in_a_handler(line):
    try:
        yield line, len(line) + 1
    except MemoryError:
        SEEN.clear()


def counts_each_record(line):
    mr.counter("all").add()
    yield line, 1


def uses_an_iterator_twice(line):
    lengths = map(len, line.split())
    yield sum(lengths), sum(lengths)


def nests_one_list(line):
    lengths = []
    for word in line.split():
        lengths.append(len(word))
    for length in lengths:
        yield length, sum(other > length for other in lengths)


@pytest.mark.parametrize(
    ("function", "culprit"),
    [
        (prints, "print("),
        (mutates, "SEEN.append"),
        (mutates_by_another_name, "parts.append"),
        (has_an_effect_in_a_handler, "SEEN.clear"),
        (counts_each_record, "mr.counter"),
        (uses_an_iterator_twice, "sum(lengths)"),
        (nests_one_list, "other > length"),
    ],
)
def test_explain_names_the_line_that_keeps_a_function_in_python(function, culprit):
    job = mr.Job(map=function)
    verdict, line = job.explain().splitlines()
    number = int(verdict.removeprefix("map: Python, because of line ").split()[0])
    assert culprit in line
    assert line.strip() == linecache.getline(__file__, number).strip()
    assert check(job, ["a bb", "c"])["records_in_python"] == 2


def test_translation_can_be_turned_off():
    job = mr.Job(map=lambda line: [(line, 1)], reduce=lambda key, values: [(key, sum(values))])
    on, off = (job.run(iter("aba"), translate=translate).counters for translate in (True, False))
    assert (on["records_in_python"], on["groups_in_python"]) == (0, 0)
    assert (off["records_in_python"], off["groups_in_python"]) == (3, 2)
    with pytest.raises(mr.JobError, match="True or False"):
        job.run(iter("a"), translate="no")


def test_a_shadowed_builtin_is_the_users():
    def len(text):
        return text.upper()

    job = mr.Job(map=lambda line: [(line, len(line))])
    assert is_native(job)
    assert list(job.run(iter(["a"]))) == [("a", "A")]


def test_globals_are_read_at_the_start_of_each_run():
    wanted = {"a"}
    job = mr.Job(map=lambda line: [(line, line in wanted)])
    assert list(job.run(iter("b"))) == [("b", False)]
    wanted.add("b")
    assert list(job.run(iter("b"))) == [("b", True)]


@pytest.mark.parametrize("edited", ["def mapper(line):\n    yield line, 2\n", "def (", ""])
def test_an_edited_source_is_not_trusted(file, edited):
    path = file("def mapper(line):\n    yield line, 1\n", "script.py")
    job = mr.Job(map=runpy.run_path(str(path))["mapper"])
    path.write_text(edited)
    assert "the source of mapper" in job.explain()
    assert list(PLAIN.run(job.run, b"a\n")) == [("a", 1)]


def test_a_function_with_no_source_stays_in_python():
    job = mr.Job(map=eval("lambda line: [(line, 1)]"))
    assert "is not available" in job.explain()
    assert list(job.run(iter("a"))) == [("a", 1)]
