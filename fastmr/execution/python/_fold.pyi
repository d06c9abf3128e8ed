from collections.abc import Sequence
from typing import final

from typing_extensions import disjoint_base

from fastmr.core._batch import Column, Reader, Step
from fastmr.core._expand import Expand
from fastmr.core.types import Type

@disjoint_base
class FoldStep(Step):
    def __init__(self, inputs: Sequence[Column], type: Type) -> None: ...

@final
class CountRows(FoldStep): ...

@final
class AddIntegers(FoldStep): ...

@final
class AddFloats(FoldStep):
    def __init__(
        self, inputs: Sequence[Column], type: Type, first: float, compensates: bool
    ) -> None: ...

@final
class JoinTexts(FoldStep):
    def __init__(self, inputs: Sequence[Column], type: Type, separator: bytes) -> None: ...

@final
class KeepBest(FoldStep):
    def __init__(self, inputs: Sequence[Column], type: Type, operator: str) -> None: ...

@final
class FoldPieces(Step):
    def __init__(self, expansion: Expand, fold: FoldStep) -> None: ...

@final
class FoldGroups(Reader):
    def __init__(
        self,
        key: Column,
        stored_key: Column,
        run: Column,
        values: Reader,
        folds: Sequence[FoldStep],
    ) -> None: ...
    def flush(self) -> None: ...
