"""Dask bag, on a cluster if there is one and otherwise on its own pool of processes."""

import os
from collections import Counter
from itertools import chain
from operator import add, itemgetter

import dask.bag

from bench.contenders.mapper import word_pairs
from bench.task import Task

CLUSTER_IMPORTS = (__name__,)


def count_words(lines) -> Counter:
    return Counter(chain.from_iterable(map(str.split, lines)))


def merge(counters) -> Counter:
    total, *others = counters
    total = Counter(total)  # Dask may still hold the original
    for other in others:
        total.update(other)
    return total


def add_pair(total: int, pair: tuple[str, int]) -> int:
    return total + pair[1]


def run(task: Task, client=None) -> None:
    # One block a worker leaves the fewest tables to pickle and merge.
    block = os.path.getsize(task.source) // (2 if client else task.cores) + 1
    lines = dask.bag.read_text(task.source, blocksize=block, encoding="utf-8")
    if task.job == "mapped_word_count":
        counts = lines.map(word_pairs).flatten().foldby(itemgetter(0), add_pair, 0, add, 0)
    else:
        counts = lines.reduction(count_words, merge)
    totals = dict(counts.compute(scheduler=client or "processes"))
    with open(task.target, "w", encoding="utf-8") as out:
        out.writelines(f"{word}\t{totals[word]}\n" for word in sorted(totals))
