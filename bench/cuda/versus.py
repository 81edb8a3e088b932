#!/usr/bin/env python3
"""Times ck-jit beside cuBLAS and PyTorch on an NVIDIA GPU. docs/h100.md gives the method."""
import argparse
from collections.abc import Callable
from pathlib import Path

import torch

from work import Dense, microseconds, operands_of

PROBLEMS = Path(__file__).with_suffix(".txt")


def check_graph(work: Dense, launch: Callable[[], torch.Tensor]) -> None:
    """Captures the operation's first launch, and replays it on new inputs."""
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = launch()

    def replay() -> torch.Tensor:
        graph.replay()
        return result

    for _ in range(2):
        work.a.normal_()
        work.check(replay, work.expected())


def compare(problem: str) -> None:
    kind, sizes = operands_of(problem)
    work = kind(*sizes)
    ours = work.ckjit(problem)
    check_graph(work, ours)
    launches, expected = {"ck-jit": ours} | work.peers(), work.expected()
    for launch in launches.values():
        work.check(launch, expected)
    times = {name: microseconds(launch) for name, launch in launches.items()}
    own = times.pop("ck-jit")
    peers = ", ".join(f"{name} {time:.1f}" for name, time in times.items())
    print(f"{own:9.1f} {min(times.values()) / own:6.2f}x  {problem}  ({peers})", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    torch.manual_seed(parser.parse_args().seed)
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}; times in microseconds")
    print(f"{'ck-jit':>9} {'speed':>7}  problem  (peers)")
    for line in PROBLEMS.read_text().splitlines():
        if not line.startswith("#"):
            compare(line)


if __name__ == "__main__":
    main()
