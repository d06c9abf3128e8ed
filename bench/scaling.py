"""How fastmr gains from more workers, what would stop it on many, and what it costs to start."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from bench.cases import Case, enter
from bench.contenders import with_fastmr
from bench.inputs import DEFAULT_FOLDER, Input
from bench.measure import ROOT, measure
from bench.suites import WORKLOADS
from bench.tables import markdown
from bench.task import Task

STARTS = 21
INPUTS = WORKLOADS | {"reformat_dates": Input("orders")}  # which has no shuffle, and streams


def scaling_row(job: str, mb: int, data: Path, rounds: int) -> dict[str, str]:
    contenders = tuple(enter("fastmr", str(n), workers=n) for n in (1, 2, 64))
    case, source = Case(job, job, INPUTS[job], mb, contenders), INPUTS[job].make(mb, data)
    one, two, many = measure(case, data, rounds).values()  # it exits unless their bytes agree
    laps = [serial_shares(job, source) for _ in range(rounds)]
    shares = {name: median(lap[name] for lap in laps) for name in laps[0]}
    return {
        "job": job,
        "1 worker": f"{one['seconds']:.2f} s",
        "2 over 1": f"{one['seconds'] / two['seconds']:.2f}x",
        "64 on these cores": f"{many['seconds']:.2f} s",
        **{name: f"{share:.1%}" for name, share in shares.items()},
        "sum": f"{sum(shares.values()):.1%}",
        "MB shuffled by 1 and 16": ", ".join(
            f"{shuffled(job, source, n) / 1e6:.3g}" for n in (1, 16)
        ),
    }


def serial_shares(job: str, source: Path) -> dict[str, float]:
    command = [sys.executable, "-m", "bench.serial", job, source]
    return json.loads(subprocess.check_output(command, cwd=ROOT))


def shuffled(job: str, source: Path, workers: int) -> int:
    with tempfile.TemporaryDirectory() as scratch:
        task = Task(job, str(source), f"{scratch}/out.tsv", workers=workers)
        return with_fastmr.run(task).counters["bytes_shuffled"]


def time_in_new_process(code: str) -> float:
    script = f"from time import perf_counter as now; start = now(); {code}; print(now() - start)"
    return float(subprocess.check_output([sys.executable, "-c", script], cwd=ROOT))


def start_up_row(data: Path) -> dict[str, str]:
    with tempfile.TemporaryDirectory() as scratch:
        source, target = f"{scratch}/in.txt", f"{scratch}/out.tsv"
        with Input("prose").make(1, data).open("rb") as file:
            Path(source).write_bytes(b"".join(file.readlines(1000)))
        job = f"import fastmr; fastmr.word_count({source!r}, {target!r}, overwrite=True)"
        pairs = [list(map(time_in_new_process, ("import numpy", job))) for _ in range(STARTS)]
    numpy_ms, fastmr_ms = (1000 * median(times) for times in zip(*pairs))
    return {
        "import numpy": f"{numpy_ms:.1f} ms",
        "import fastmr and count 1 KB": f"{fastmr_ms:.1f} ms",
        "difference": f"{fastmr_ms - numpy_ms:+.1f} ms",
    }


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.scaling", description=__doc__)
    add = parser.add_argument
    add("--mb", type=int, default=1000, help="size of each input (default: 1000)")
    add("--rounds", type=int, default=3, help="laps for each figure (default: 3)")
    add("--data", type=Path, default=DEFAULT_FOLDER, metavar="DIR", help="where inputs are kept")
    args = parser.parse_args()
    if args.mb < 1 or args.rounds < 1:
        parser.error("--mb and --rounds take a number from 1")
    print(markdown([start_up_row(args.data)]), flush=True)
    print(markdown([scaling_row(job, args.mb, args.data.resolve(), args.rounds) for job in INPUTS]))


if __name__ == "__main__":
    main()
