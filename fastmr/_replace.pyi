from collections.abc import Sequence
from typing import final

from fastmr._pipeline import Batch, Column
from fastmr._text import TextStep
from fastmr.spec.types import Type

@final
class Replace(TextStep):
    def __init__(
        self,
        record: Column,
        pairs: Sequence[Column],
        type: Type,
        quote: str | None,
        problem: object,
    ) -> None: ...
    def configure(self, batch: Batch, separator: bytes) -> None: ...
