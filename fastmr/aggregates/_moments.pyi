from collections.abc import Sequence
from typing import final

from fastmr.aggregates._base import Aggregator
from fastmr.core._batch import Column

@final
class Moments(Aggregator):
    def __init__(self, columns: Sequence[Column], is_root: bool) -> None: ...
