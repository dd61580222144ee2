"""Taking samples, and reporting each step as one line of JSON."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np


def emit(**record: Any) -> None:
    print(json.dumps(record), flush=True)


def disk(root: Path) -> int:
    return sum(f.stat().st_size for f in root.rglob("*") if f.is_file())


def peak_rss_mib() -> int:
    """The most that this process has held so far. Linux only."""
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) // 1024


class Bench:
    """Collects the samples of each step."""

    def __init__(self, budget: float) -> None:
        self.budget = budget
        self.samples: dict[str, list[tuple[float, float, int]]] = {}

    def repeat(self, n: int) -> Iterator[int]:
        """Up to n rounds, fewer once the budget is spent; then reports what they timed."""
        start = time.perf_counter()
        for i in range(n):
            yield i
            if time.perf_counter() - start > self.budget:
                break
        self.report()

    def report(self) -> None:
        for step, samples in self.samples.items():
            wall, cpu, grown = zip(*samples, strict=True)
            emit(
                step=step,
                n=len(samples),
                wall_ms=median(wall) * 1e3,
                min_wall_ms=min(wall) * 1e3,
                p99_wall_ms=float(np.percentile(wall, 99)) * 1e3,
                max_wall_ms=max(wall) * 1e3,
                cpu_ms=median(cpu) * 1e3,
                bytes_added=round(sum(grown) / len(grown)),
                peak_rss_mib_so_far=peak_rss_mib(),
                loadavg=os.getloadavg()[0],
            )
        self.samples = {}

    @contextmanager
    def time(self, step: str, root: Path | None = None) -> Iterator[None]:
        """Times the block, and with `root` counts the bytes that it adds there."""
        size = disk(root) if root else 0
        cpu, wall = time.process_time(), time.perf_counter()  # CPU time covers all threads
        yield
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        self.add(step, wall, cpu, disk(root) - size if root else 0)

    def add(self, step: str, wall: float, cpu: float = 0.0, grown: int = 0) -> None:
        self.samples.setdefault(step, []).append((wall, cpu, grown))
