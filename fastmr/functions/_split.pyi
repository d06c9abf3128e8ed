from typing import final

from typing_extensions import disjoint_base

from fastmr.core.types import Type
from fastmr.functions._pieces import Pieces

@disjoint_base
class Splitter(Pieces):
    @property
    def glue(self) -> bytes | None: ...
    def __init__(self, type: Type) -> None: ...

@final
class Separated(Splitter):
    def __init__(self, type: Type, separator: bytes) -> None: ...

@final
class Characters(Splitter):
    def __init__(self, type: Type) -> None: ...

@final
class Words(Splitter):
    def __init__(self, type: Type) -> None: ...
