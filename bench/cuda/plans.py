#!/usr/bin/env python3
"""Checks and times each planned problem of standard input, as `ck-jit-run --tune --print` lists
them, and writes the table that `bench-planner --fit` reads."""
import sys
from itertools import groupby

from work import microseconds, operands_of


def main() -> None:
    print("microseconds problem")
    planned = (line.strip() for line in sys.stdin if "tile=" in line)
    for (kind, sizes), problems in groupby(planned, operands_of):
        work = kind(*sizes)
        expected = work.expected()
        for problem in problems:
            launch = work.ckjit(problem)
            work.check(launch, expected)
            print(f"{microseconds(launch, rounds=15):.2f} {problem}", flush=True)


if __name__ == "__main__":
    main()
