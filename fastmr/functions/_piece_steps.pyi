from collections.abc import Sequence
from typing import final

from typing_extensions import disjoint_base

from fastmr.core._batch import Column, Step
from fastmr.core._expand import Expand
from fastmr.core.types import Type
from fastmr.functions._pieces import Pieces

@final
class Explode(Expand):
    def __init__(self, values: Column, types: Sequence[Type], pieces: Pieces) -> None: ...

@disjoint_base
class PieceStep(Step):
    def __init__(
        self, inputs: Sequence[Column], type: Type, pieces: Pieces, has_index: bool = False
    ) -> None: ...

@final
class CountPieces(PieceStep):
    def __init__(self, inputs: Sequence[Column], type: Type, pieces: Pieces) -> None: ...

@final
class PieceAt(PieceStep):
    def __init__(self, inputs: Sequence[Column], type: Type, pieces: Pieces) -> None: ...

@final
class ListPieces(PieceStep):
    def __init__(self, values: Column, type: Type, pieces: Pieces, problem: object) -> None: ...
