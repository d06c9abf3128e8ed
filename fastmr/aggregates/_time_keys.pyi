from collections.abc import Sequence
from typing import final

from fastmr.aggregates._base import Aggregator
from fastmr.core._batch import Column

@final
class FirstOffset(Aggregator):
    def __init__(self, columns: Sequence[Column]) -> None: ...
