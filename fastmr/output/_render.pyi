from collections.abc import Sequence
from typing import final

import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

from fastmr.core._batch import Column, Step
from fastmr.core.types import Type

@disjoint_base
class LineWriter(Step):
    def __init__(self, columns: Sequence[Column], part: Column | None, parts: int) -> None: ...
    def take(self) -> list[NDArray[np.uint8]]: ...

@final
class Tsv(LineWriter): ...

@final
class Csv(LineWriter):
    def __init__(
        self, columns: Sequence[Column], part: Column | None, parts: int, header: bytes = b""
    ) -> None: ...

@final
class QuoteCell(Step):
    def __init__(self, texts: Column, type: Type) -> None: ...

@final
class JsonLines(LineWriter):
    def __init__(
        self,
        columns: Sequence[Column],
        part: Column | None,
        parts: int,
        labels: Sequence[bytes],
        is_json: Sequence[bool],
    ) -> None: ...
