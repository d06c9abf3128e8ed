from hypothesis import given
from hypothesis import strategies as st

import fastmr as mr
from tests.support import made_of, setups


@given(setups, st.lists(made_of("a", "b", "aab", "é", "a" * 30), max_size=9), st.data())
def test_a_needle_is_found_where_python_finds_it(setup, lines, data):
    text = "".join(lines)
    parts = st.slices(len(text)).map(lambda part: text[part.start : part.stop])
    needles = data.draw(st.lists(parts | made_of("a", "b", most=9), min_size=8, max_size=8))
    job = mr.Job(select=[mr.record().contains(needle) for needle in needles])
    found = setup.run(job.run, "".join(line + "\n" for line in lines).encode())
    assert list(found) == [tuple(needle in line for needle in needles) for line in lines]


def test_a_needle_that_nearly_matches_everywhere():
    """Starting again at each place would take 10**12 comparisons."""
    needle = "a" * 10**6 + "baaa"
    lines = ["a" * 3 * 10**6, "a" * 3 * 10**6 + "baaa"]
    assert list(mr.Job(select=mr.record().contains(needle)).run(iter(lines))) == [(False,), (True,)]
