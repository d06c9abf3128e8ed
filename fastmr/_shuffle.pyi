from collections.abc import Callable
from typing import Self, final

import numpy as np
from numpy.typing import NDArray

from fastmr.core._batch import Column, Step
from fastmr.core.types import Type

@final
class Shuffler:
    def __new__(
        cls,
        buckets: int,
        capacity: int,
        on_segment: Callable[[NDArray[np.uint8], NDArray[np.uint32], NDArray[np.uint32]], object],
    ) -> Self: ...
    def flush(self) -> None: ...

@final
class Shuffle(Step):
    def __init__(self, key: Column, value: Column, bucket: Column, shuffler: Shuffler) -> None: ...

@final
class RandomBucket(Step):
    def __init__(self, type: Type, buckets: int, sampled: int) -> None: ...

def gather(extents: NDArray[np.int64]) -> NDArray[np.uint8]: ...
def whole_rows(data: NDArray[np.uint8]) -> int: ...
def discard(extents: NDArray[np.int64]) -> None: ...
