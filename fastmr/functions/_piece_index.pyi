from collections.abc import Sequence
from typing import final

from typing_extensions import disjoint_base

from fastmr.core._batch import Column, Elementwise, Step
from fastmr.core.types import Type
from fastmr.functions._pieces import Pieces
from fastmr.functions._split import Splitter

@disjoint_base
class IndexStep(Step):
    def __init__(self, texts: Column, type: Type, longest: int) -> None: ...

@final
class IndexPieces(IndexStep):
    def __init__(self, texts: Column, type: Type, longest: int, pieces: Pieces) -> None: ...

@final
class IndexTogether(IndexStep):
    def __init__(self, texts: Column, type: Type, longest: int, splitter: Splitter) -> None: ...

@final
class SliceByIndex(Elementwise):
    def __init__(self, inputs: Sequence[Column], type: Type) -> None: ...
