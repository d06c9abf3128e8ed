from collections.abc import Sequence
from typing import final

import numpy as np
from numpy.typing import NDArray

from fastmr._shuffle import Shuffler
from fastmr.aggregates._base import Aggregator
from fastmr.core._batch import Column
from fastmr.core._row_encoding import Encode

@final
class TopK(Aggregator):
    def __init__(
        self,
        columns: Sequence[Column],
        rank: Encode,
        identity: Encode,
        payload: Encode,
        k: int | None,
        expands: bool,
    ) -> None: ...
    @property
    def has_identity(self) -> bool: ...
    def spill_to(self, shuffler: Shuffler) -> None: ...
    def finish_with(self, loaded: NDArray[np.uint8]) -> None: ...
