from collections.abc import Callable, Sequence
from typing import final

import numpy as np
from numpy.typing import NDArray

from fastmr.aggregates._base import Aggregator
from fastmr.core._batch import Column, Elementwise
from fastmr.core.types import Type

@final
class Quantiles(Aggregator):
    def __init__(self, column: Column, cuts: Sequence[tuple[float, bool]]) -> None: ...
    def spill_to(self, on_block: Callable[[NDArray[np.uint64]], object], size: int) -> None: ...
    def end_spill(self) -> list[int]: ...
    def finish_with(self, neighbours: NDArray[np.uint64]) -> None: ...

@final
class NumberAt(Elementwise):
    def __init__(self, results: Column, type: Type, place: int) -> None: ...
