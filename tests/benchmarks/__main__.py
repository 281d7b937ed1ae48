"""Run benchmarks, each in its own process, and print their speedups over baselines and their peak memory."""

import argparse
import importlib
import os
import re
import subprocess
import sys
from pathlib import Path

from tests.benchmarks.timing import get_peak_memory


def list_benchmark_names():
    """Return the benchmarks' names, from their source text: importing them would add to the measured memory."""
    files = sorted(Path(__file__).parent.glob("*.py"))
    return [
        file.stem.replace("_", "-")
        for file in files
        if re.search(r"^def run_benchmark\(", file.read_text(), re.MULTILINE)
    ]


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"by default all: {', '.join(list_benchmark_names())}")
    parser.add_argument("--data", type=Path, help="a directory with real datasets; by default data is generated")
    args = parser.parse_args()
    if unknown := set(args.names) - set(list_benchmark_names()):
        parser.error(f"no benchmark {', '.join(sorted(unknown))}; choose from {', '.join(list_benchmark_names())}")
    if args.data and not args.data.is_dir():
        parser.error(f"{args.data} is not a directory")

    if len(args.names) == 1:
        module = importlib.import_module(f"tests.benchmarks.{args.names[0].replace('-', '_')}")
        print(f"{args.names[0]}: {module.__doc__.splitlines()[0]}", flush=True)
        module.run_benchmark(args.data)
        print(
            f"  peak memory of the process, with its data and baselines: {get_peak_memory() / 1e9:.2f} GB\n", flush=True
        )
        return 0
    options = ["--data", os.fspath(args.data)] if args.data else []
    command = [sys.executable, "-m", "tests.benchmarks", *options]
    failed = [name for name in args.names or list_benchmark_names() if subprocess.run([*command, name]).returncode]
    return f"Failed: {', '.join(failed)}" if failed else 0


if __name__ == "__main__":
    sys.exit(main())
