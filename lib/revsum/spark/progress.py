"""Progress bars that follow Spark from a thread of their own."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress

from py4j.protocol import Py4JError
from pyspark import SparkContext
from tqdm import tqdm

_SHORT_SECONDS = 10


@contextmanager
def following(name: str, unit: str, poll: Callable[[], tuple[int, int]], delay: float = 0) -> Iterator[None]:
    """`poll` gives what is done, and the total. The bar appears after `delay` seconds."""
    stop = threading.Event()
    seconds = 0.5 if sys.stderr.isatty() else 10  # a log wants few lines
    pace = {"smoothing": 0, "miniters": 0, "mininterval": 0, "delay": delay}
    with tqdm(total=poll()[1], desc=name, unit=unit, leave=not delay, **pace) as bar:  # type: ignore[call-overload]

        def follow() -> None:
            stopped = False
            while not stopped:
                stopped = stop.wait(seconds)
                with suppress(Py4JError, OSError):  # the job itself reports a dead JVM
                    done, total = poll()
                    if total != bar.total:  # another stage, whose pace is its own
                        bar.total, bar.n, bar.start_t = total, 0, time.time()
                    bar.update(min(done, total) - bar.n)

        (thread := threading.Thread(target=follow, daemon=True)).start()
        try:
            yield
        finally:
            stop.set()
            thread.join()


def following_tasks(name: str, context: SparkContext) -> AbstractContextManager[None]:
    """A bar over the tasks of the running stages, for work that turns out to be long."""
    tracker = context.statusTracker()

    def poll() -> tuple[int, int]:
        stages = list(filter(None, map(tracker.getStageInfo, tracker.getActiveStageIds())))
        return sum(stage.numCompletedTasks for stage in stages), sum(stage.numTasks for stage in stages)

    return following(name, "task", poll, delay=_SHORT_SECONDS)
