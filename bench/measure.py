"""Time contenders in fresh processes, and check that they agree."""

import json
import os
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from statistics import median

from bench.cases import Case, Contender
from bench.inputs import warm

ROOT = Path(__file__).resolve().parent.parent


def measure(case: Case, data: Path, rounds: int, timeout: float | None = None) -> dict[str, dict]:
    """Each contender's figures, or why it has none. Exits if fastmr fails or outputs differ."""
    sources = case.sources(data)
    for source in sources:
        warm(source)
    laps, stopped = {contender.name: [] for contender in case.contenders}, {}
    answers = {}  # only the first, by its contender's name
    running = list(case.contenders)
    for round in range(rounds):  # interleaved, so that a noisy minute slows everyone alike
        for contender in running:
            is_checked = round == 0 or contender.module == "fastmr"
            figures = lap(contender, case, sources, timeout, is_checked)
            note(f"{case.name}, {contender.name}: {outcome(figures)}")
            if "answer" in figures:
                check(case, contender.name, figures.pop("answer"), answers)
            if "seconds" in figures:
                laps[contender.name].append(figures)
            elif contender.module == "fastmr" and figures.get("missing") != "distributed":
                sys.exit(f"{case.name}: {contender.name} did not finish")
            else:
                stopped[contender.name] = figures
        running = [c for c in running if c.name not in {*stopped, *outclassed(laps)}]
    return {name: stopped.get(name) or summary(runs) for name, runs in laps.items()}


def outclassed(laps: dict[str, list[dict]]) -> list[str]:
    """The peers that take twice as long as the fastest one, and so need no more laps."""
    peers = {name: runs for name, runs in laps.items() if runs and not name.startswith("fastmr")}
    best = {name: min(run["seconds"] for run in runs) for name, runs in peers.items()}
    return [name for name, seconds in best.items() if seconds > 2 * min(best.values())]


def check(case: Case, name: str, answer: object, answers: dict[str, object]) -> None:
    for first, expected in answers.items():
        if answer != expected:
            sys.exit(f"{case.name}: the output of {name} differs from the first of {first}")
    if not answers:
        answers[name] = answer


def task_of(case: Case, contender: Contender, sources: list[Path], target: Path) -> dict:
    task = dict(zip(("source", "other"), map(str, sources)), job=case.job, target=str(target))
    return task | {"header": bool(case.input.header), **contender.settings}


def lap(
    contender: Contender, case: Case, sources: list[Path], timeout: float | None, is_checked: bool
) -> dict:
    with tempfile.TemporaryDirectory(prefix="fastmr-lap-") as scratch:
        target, report = Path(scratch, case.output), Path(scratch, "report.json")
        task = task_of(case, contender, sources, target)
        command = [sys.executable, "-m", "bench.lap", contender.module, json.dumps(task), report]
        status = run_alone(command, scratch, timeout)
        if status is None:
            return {"failure": f"over {timeout:g} s"}
        if status == -signal.SIGKILL:  # as the kernel does when memory runs out
            return {"failure": "killed"}
        if status:
            sys.exit(f"{case.name}: {contender.name} ended with status {status}")
        figures = json.loads(report.read_text())
        return (
            figures | {"answer": case.answer(target)}
            if is_checked and "seconds" in figures
            else figures
        )


def run_alone(command: list, scratch: str, timeout: float | None) -> int | None:
    """The exit status, or None if time ran out. No worker or pipeline outlives the lap."""
    environment = {**os.environ, "TMPDIR": scratch}
    with subprocess.Popen(
        command, cwd=ROOT, env=environment, stdout=subprocess.DEVNULL, start_new_session=True
    ) as process:
        try:
            return process.wait(timeout)
        except subprocess.TimeoutExpired:
            return None
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)


def summary(laps: list[dict]) -> dict:
    return {
        "seconds": median(run["seconds"] for run in laps),
        "cpu_seconds": median(run["cpu_seconds"] for run in laps),
        "peak_mb": max(run["peak_mb"] for run in laps),
        "laps": [run["seconds"] for run in laps],
    }


def outcome(figures: dict) -> str:
    if "missing" in figures:
        return f"skipped, as {figures['missing']} is not installed"
    return figures.get("failure") or f"{figures['seconds']:.3f} s"


def note(text: str) -> None:
    """Progress goes to stderr, so that stdout is only the tables."""
    print(text, file=sys.stderr, flush=True)
