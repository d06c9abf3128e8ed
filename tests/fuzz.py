"""Runs the properties of parsers, converters and the translator on fresh input, for a set time.

make fuzz ARGS="--minutes 10 csv numbers"
"""

import argparse
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

TARGETS = {
    "text": "formats/test_text.py",
    "csv": "formats/test_csv.py",
    "csv_rows": "formats/test_csv_rows.py",
    "access_log": "formats/test_access_log.py",
    "log_format": "formats/test_log_format.py",
    "jsonl": "formats/test_jsonl.py",
    "numbers": "functions/test_numbers.py",
    "times": "functions/test_times.py",
    "translate": "translate/test_generated.py",
}


def fuzz(target, minutes):
    """pytest fails if the file is gone, or has no property left."""
    properties = [f"tests/{TARGETS[target]}", "-m", "hypothesis"]
    command = [sys.executable, "-m", "pytest", "-qx", "--capture=sys", *properties]
    deadline, rounds = time.monotonic() + 60 * minutes, 0
    while time.monotonic() < deadline:
        environment = {**os.environ, "HYPOTHESIS_PROFILE": "fuzz"}
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        if done.returncode:
            print(f"{target} failed:\n{done.stdout}{done.stderr}", flush=True)
            return False
        rounds += 1
    print(f"{target}: {rounds} rounds of 500 examples a property passed", flush=True)
    return True


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", default=list(TARGETS))
    parser.add_argument("--minutes", type=float, default=10)
    arguments = parser.parse_args()
    with ThreadPoolExecutor(len(arguments.targets)) as pool:
        passed = list(pool.map(lambda target: fuzz(target, arguments.minutes), arguments.targets))
    sys.exit(not all(passed))
