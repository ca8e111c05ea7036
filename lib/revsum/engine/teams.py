"""Shares a CPU's threads among teams, each with products of its own.

One team of all the threads leaves all but one idle whenever Python runs, which is a tenth of the time.
"""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numba
import torch

from revsum.engine.batching import Item, Result

_MOST_TEAMS = 4  # more would queue for the interpreter
_LEAST_PRODUCTS, _MOST_PRODUCTS = 2, 32  # that a team takes at a time


def use_threads(threads: int) -> None:
    """For the calling thread."""
    torch.get_num_threads()  # or a new thread's first use of PyTorch would set the number again
    numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))  # type: ignore[attr-defined]
    torch.set_num_threads(threads)  # the two share OpenMP, which numba's start sets to all the cores


def teams_for(products: int) -> int:
    if numba.threading_layer() == "workqueue":
        return 1  # numba's last resort, which takes one caller at a time
    most, threads = min(_MOST_TEAMS, products // _LEAST_PRODUCTS), torch.get_num_threads()
    return max(teams for teams in range(1, max(most, 1) + 1) if threads % teams == 0)


def share(work: Callable[[Sequence[Item]], list[Result]], items: Sequence[Item], teams: int) -> list[Result]:
    """`work` gives one result for each of the items that it is handed."""
    threads, parts = torch.get_num_threads(), teams * math.ceil(len(items) / (teams * _MOST_PRODUCTS))
    dealt = [items[first::parts] for first in range(parts)]
    try:
        with ThreadPoolExecutor(teams, initializer=use_threads, initargs=(threads // teams,)) as pool:
            found = list(pool.map(work, dealt) if teams > 1 else map(work, dealt))
    finally:
        use_threads(threads)  # PyTorch gives new threads the number last set
    return [found[index % parts][index // parts] for index in range(len(items))]
