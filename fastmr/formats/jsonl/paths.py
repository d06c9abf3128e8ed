"""From the names of fields to the keys and items that lead to them.

A dot in a name may be part of a key, so "a.b.c" is found as a → b → c, a → b.c, a.b → c and a.b.c.
Each start of a name is one place, however it is reached, which keeps the graph small.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

_BOUNDARY = re.compile(r"\.|\[\d{1,9}\](?=$|\.|\[\d)|$")


class Edge(NamedTuple):
    parent: int  # a place; the record is 0
    step: bytes | int  # a key, or the index of an item
    child: int


class PathGraph(NamedTuple):
    edges: list[Edge]  # by parent, and then with the longer keys last, since those win
    outputs: list[int]  # for each place, the number of the name that ends there, or -1


def path_graph(names: Sequence[str]) -> PathGraph:
    places: dict[str | None, int] = {None: 0}
    edges = set()
    for name in names:
        for parent, step, child in _steps(name):
            edges.add(Edge(places[parent], step, places.setdefault(child, len(places))))
    numbers: dict[str | None, int] = {name: number for number, name in enumerate(names)}
    return PathGraph(sorted(edges, key=_order), [numbers.get(place, -1) for place in places])


def _steps(name: str) -> Iterator[tuple[str | None, bytes | int, str]]:
    ends = sorted({found.start() for found in _BOUNDARY.finditer(name)})
    for end in ends:
        yield None, name[:end].encode(errors="surrogateescape"), name[:end]
    for number, start in enumerate(ends[:-1], 1):
        if name[start] == ".":
            for end in ends[number:]:
                key = name[start + 1 : end].encode(errors="surrogateescape")
                yield name[:start], key, name[:end]
        elif item := re.fullmatch(r"\[(\d+)\]", name[start : ends[number]]):
            yield name[:start], int(item[1]), name[: ends[number]]


def _order(edge: Edge) -> tuple[int, bool, int, int]:
    """A place's items come first, in their own order."""
    if isinstance(edge.step, int):
        return edge.parent, False, edge.step, edge.child
    return edge.parent, True, len(edge.step), edge.child
