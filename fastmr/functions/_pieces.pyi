from typing import final

from typing_extensions import disjoint_base

from fastmr.core.types import Type

@disjoint_base
class Pieces:
    def __init__(self, type: Type) -> None: ...

@final
class ListItems(Pieces):
    def __init__(self, type: Type) -> None: ...

@final
class Ngrams(Pieces):
    def __init__(self, type: Type, pieces: Pieces, n: int) -> None: ...

@final
class Places(Pieces): ...

@final
class Sliced(Pieces):
    def __init__(
        self, type: Type, pieces: Pieces, first: int, end: int, takes_rest: bool = False
    ) -> None: ...
