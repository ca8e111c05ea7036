"""What the benchmarks share: the time and the memory of a call or a command, and tables."""

import subprocess
import sys
import threading
import time
from contextlib import suppress

import psutil

UNCHECKED = [f"--set=checks.{name}=false" for name in ("evidence", "aspects", "alerts")]


def command(*arguments):
    return [sys.executable, "-m", "revsum", *arguments]


def run(arguments):
    done = subprocess.run(list(map(str, arguments)), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def seconds(call, *arguments):
    started = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - started


def with_memory(call, *arguments):
    """Seconds, and the most gigabytes that were resident: in a command's processes, or else in this one and its own."""
    own, stop, samples = psutil.Process(), threading.Event(), [0]

    def sample():
        with suppress(psutil.Error):
            # A set, since a child that the JVM has just forked shows the JVM's own memory.
            samples.append(sum({one.memory_info().rss for one in [own] * (call is not run) + own.children(True)}))

    def watch():
        while not stop.wait(0.25):
            sample()

    (watcher := threading.Thread(target=watch, daemon=True)).start()
    took = seconds(call, *arguments)
    sample()
    stop.set()
    watcher.join()
    return took, max(samples) / 1e9


def table(header, rows):
    """Each row is printed as soon as it is there."""
    print()
    for group in ([header, ["---"] * len(header)], rows):
        for row in group:
            print(f"| {' | '.join(map(str, row))} |", flush=True)
