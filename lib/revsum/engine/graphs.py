"""Repeats a step on a GPU as a CUDA graph, which spares Python the launch of its few hundred kernels."""

from collections.abc import Callable

import torch


def replay(device: torch.device, step: Callable[[], None], times: int) -> None:
    with torch.cuda.device(device):
        current, side, graph = torch.cuda.current_stream(), torch.cuda.Stream(), torch.cuda.CUDAGraph()
        side.wait_stream(current)
        with torch.cuda.stream(side):
            step()  # libraries set up their workspaces on first use, which a capture forbids
        current.wait_stream(side)
        with torch.cuda.graph(graph, stream=side, capture_error_mode="thread_local"):
            step()  # recorded, and not run
        for _ in range(times - 1):
            graph.replay()
        current.synchronize()  # the graph's memory goes with it


def eagerly(step: Callable[[], None], times: int) -> None:
    for _ in range(times):
        step()
