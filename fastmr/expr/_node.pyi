from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any, TypeVar, final

from fastmr.core.types import Kind, Type

_T = TypeVar("_T")

@final
class Node:
    op: str
    type: Type
    args: tuple[Node, ...]
    params: tuple[Any, ...]
    def __init__(
        self, op: str, type: Type, args: tuple[Node, ...] = (), params: tuple[Any, ...] = ()
    ) -> None: ...
    @property
    def kind(self) -> Kind: ...
    def with_type(self, type: Type) -> Node: ...

def post_order(
    roots: Iterable[_T],
    children: Callable[[_T], Iterable[_T]],
    key: Callable[[_T], Hashable] | None = None,
) -> Iterator[_T]: ...
def walk(nodes: Iterable[Node]) -> Iterator[Node]: ...
