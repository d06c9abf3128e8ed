"""MapReduce for one multicore machine, at the speed of the hardware."""

from fastmr import api, jobs
from fastmr.api import *  # noqa: F403
from fastmr.jobs import *  # noqa: F403

__version__ = "0.1.0"

__all__ = ["jobs"]
__all__ += api.__all__
__all__ += jobs.__all__
