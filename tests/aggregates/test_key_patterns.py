"""However keys repeat, the counts are right and little of the input reaches the shuffle."""

from collections import Counter

import numpy as np
import pytest

import fastmr as mr

ROWS = np.arange(3_000_000)
CHANCE = np.random.default_rng(3).random(len(ROWS))
# Each has more keys than a table holds before it must choose whether to grow.
PATTERNS = {
    "streaks": ROWS // 8,
    "a cycle": ROWS % 170_000,
    "a shorter cycle": ROWS % 150_000,
    "a cycle of streaks": ROWS // 2 % 170_000,
    "a hot key": np.where(CHANCE < 0.9, 0, ROWS),
    "a hot key and then none": np.where((CHANCE < 0.9) & (ROWS < 1_200_000), 0, ROWS % 150_000),
}


def shuffled_per_row(keys):
    """Bytes, of which a row that no table takes has about 16."""
    job = mr.Job(key=mr.field("key"), reduce=mr.count())
    result = job.run({"key": keys}, workers=1, memory="1GB")
    assert dict(list(result)) == Counter(keys.tolist())
    return result.counters["bytes_shuffled"] / len(keys)


@pytest.mark.parametrize("pattern", PATTERNS)
def test_repeats_are_folded_before_the_shuffle(pattern):
    assert shuffled_per_row(PATTERNS[pattern]) < 8


def test_a_full_table_that_holds_most_of_a_cycle_grows_for_the_rest():
    assert shuffled_per_row(ROWS % 130_000) < 4
