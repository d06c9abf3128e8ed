"""What the `fastmr` command runs first. It lies outside the package, so it precedes its imports."""

import gc
import os

THREADS = "OPENBLAS_NUM_THREADS"


def main() -> None:
    gc.disable()  # imports make many objects, and no garbage worth seeking
    # numpy would start a thread a core for algebra that no job does.
    is_set = THREADS in os.environ
    os.environ.setdefault(THREADS, "1")
    from fastmr import cli

    if not is_set:
        del os.environ[THREADS]  # Streaming's programs inherit the environment
    gc.freeze()  # or the exit would spend longer on the modules' objects than a small job takes
    gc.enable()
    cli.main()
