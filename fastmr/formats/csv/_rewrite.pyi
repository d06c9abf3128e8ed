from collections.abc import Sequence
from typing import final

from fastmr.core._batch import Column, Elementwise
from fastmr.core.types import Type
from fastmr.formats.csv.dialect import RowSyntax
from fastmr.functions._string import TextStep

@final
class PlaceOf(Elementwise):
    def __init__(self, record: Column, field: Column, type: Type) -> None: ...

@final
class Rewrite(TextStep):
    def __init__(
        self,
        record: Column,
        pairs: Sequence[Column],
        type: Type,
        problem: object,
        syntax: RowSyntax,
    ) -> None: ...
