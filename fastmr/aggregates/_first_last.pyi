from typing import final

from fastmr.aggregates._base import Aggregator
from fastmr.core._batch import Column
from fastmr.core._row_encoding import Encode

@final
class FirstOrLast(Aggregator):
    def __init__(
        self, ordinals: Column, ranks: Column | None, payload: Encode, is_last: bool
    ) -> None: ...
