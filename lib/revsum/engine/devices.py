"""What this machine can compute with."""

import ctypes

import torch

from revsum.errors import ConfigError

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4


def choose_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise ConfigError(f"The device {name} was asked for, but PyTorch sees {torch.cuda.device_count()} GPUs.")
    return device


def device_of_task(name: str, gpu: str | None) -> str:
    """A Spark task computes on the GPU whose address it was given, and on no other."""
    if name == "auto" and not (gpu and torch.cuda.is_available()):
        return "cpu"
    if name == "cuda" and not gpu:
        raise ConfigError("engine.device is cuda, but Spark gave the task no GPU; set spark.task.resource.gpu.amount.")
    return f"cuda:{gpu}" if name in ("auto", "cuda") else name


def computes_bf16(device: torch.device) -> bool:
    """Whether bf16 is done in hardware; emulated, it is slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    return torch.cpu._is_avx512_bf16_supported()


def choose_precision(name: str, device: torch.device) -> str:
    if device.type == "cpu":
        return "int8" if name == "auto" else name
    if name == "int8":
        raise ConfigError("engine.precision=int8 is for CPUs; on a GPU use auto, bf16, fp16 or fp32.")
    return name if name != "auto" else "bf16" if computes_bf16(device) else "fp16"


def reuse_freed_memory() -> None:
    """glibc maps each large block afresh, and a training step would fault in gigabytes of pages."""
    if option := getattr(ctypes.CDLL(None), "mallopt", None):
        option(_M_MMAP_MAX, 0)
        option(_M_TRIM_THRESHOLD, 2**31 - 1)


def release_freed_memory() -> None:
    """glibc keeps what was freed between live blocks, which after loading a model is more than the model."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
