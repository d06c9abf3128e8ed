"""Race fastmr against other engines: the same files in, the same answers out.

Each lap is a fresh process, timed from after its imports until its output is written.
"""

import argparse
import json
import platform
from dataclasses import replace
from importlib import metadata
from pathlib import Path

from bench.cases import Case
from bench.inputs import DEFAULT_FOLDER
from bench.measure import measure
from bench.suites import SUITES
from bench.tables import suite_tables
from bench.task import CORES

PACKAGES = ("fastmr", "duckdb", "polars", "chdb", "dask", "mrjob")


def parse_arguments() -> argparse.Namespace:
    cases = [case for suite in SUITES.values() for case in suite]
    listing = (f"  {name}: {' '.join(c.name for c in suite)}" for name, suite in SUITES.items())
    parser = argparse.ArgumentParser(
        prog="python -m bench.race",
        description=__doc__,
        epilog="suites and their cases:\n" + "\n".join(listing),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("names", nargs="*", default=["jobs"], metavar="SUITE|CASE", help="or all (default: jobs)")
    add("--mb", type=int, help="size of each input (default: the case's own)")
    add("--rounds", type=int, default=3, help="laps for each contender (default: 3)")
    add("--data", type=Path, default=DEFAULT_FOLDER, metavar="DIR", help="where inputs are kept")
    add("--with", dest="only", type=lambda names: set(names.split(",")), help="as fastmr,duckdb")
    add("--timeout", type=float, default=300, help="seconds for one lap (default: 300)")
    add("--json", type=Path, metavar="FILE", help="save the results")
    args = parser.parse_args()
    for name in set(args.names) - {"all", *SUITES, *(case.name for case in cases)}:
        parser.error(f"no suite or case is called {name}; --help lists them")
    known = {name for case in cases for c in case.contenders for name in (c.name, c.module)}
    for name in (args.only or set()) - known:
        parser.error(f"no contender is called {name}; there are {', '.join(sorted(known))}")
    if args.rounds < 1 or (args.mb is not None and args.mb < 1):
        parser.error("--mb and --rounds take a number from 1")
    return args


def chosen(suite: str, args: argparse.Namespace) -> list[Case]:
    """The suite's cases that were asked for, with the size and contenders asked for."""
    cases = []
    for case in SUITES[suite]:
        entered = [c for c in case.contenders if not args.only or {c.name, c.module} & args.only]
        if entered and {"all", suite, case.name} & set(args.names):
            cases.append(replace(case, mb=args.mb or case.mb, contenders=tuple(entered)))
    return cases


def machine() -> dict:
    versions = {p.name: p.version for name in PACKAGES for p in metadata.distributions(name=name)}
    return {"platform": platform.platform(), "cores": CORES, "versions": versions}


def main() -> None:
    args = parse_arguments()
    results = {"machine": machine(), "rounds": args.rounds, "suites": {}}
    for suite in SUITES:
        for case in chosen(suite, args):
            contenders = measure(case, args.data, args.rounds, args.timeout)
            cases = results["suites"].setdefault(suite, {})
            cases[case.name] = {"mb": case.mb, "contenders": contenders}
            if args.json:  # after each case, so that a long race that fails keeps what it has
                args.json.write_text(json.dumps(results, indent=1) + "\n")
        if suite in results["suites"]:
            print(suite_tables(suite, results["suites"][suite]), flush=True)


if __name__ == "__main__":
    main()
