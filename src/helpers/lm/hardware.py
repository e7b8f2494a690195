"""Which device and number format to use, and how to keep them busy."""

import ctypes
import platform
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import torch


def best_device() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


def has_cpu_bf16() -> bool:
    return torch.backends.mkldnn.is_available() and torch.cpu._is_avx512_bf16_supported()


def best_dtype(device: torch.device) -> torch.dtype:
    """bf16 where the hardware multiplies it natively. Emulated bf16 is slower than fp32, and fp16 can overflow."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and has_cpu_bf16()
    return torch.bfloat16 if native else torch.float32


def needs_several_gpus(weight_bytes: float) -> bool:
    """Whether there are several, and the weights would leave the first too little room to work in."""
    return torch.cuda.device_count() > 1 and weight_bytes > 0.75 * torch.cuda.get_device_properties(0).total_memory


def token_budget(device: torch.device) -> int:
    """Tokens in a forward pass: enough to make the cost of each call, and of reading the weights, small."""
    return {"cpu": 2048, "cuda": 16384}.get(device.type, 2048)


def keep_freed_memory() -> None:
    """Stop glibc from returning each freed activation to the system, only to fault it back in for the next layer."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        trim_threshold, top_pad, mmap_threshold = -1, -2, -3
        libc.mallopt(mmap_threshold, 32 << 20)
        libc.mallopt(trim_threshold, 512 << 20)
        libc.mallopt(top_pad, 64 << 20)


def workers(device: torch.device) -> int:
    """How many packs to run at once. A core with a pack of its own never waits for another core."""
    return torch.get_num_threads() if device.type == "cpu" else 1


def in_parallel[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], count: int
) -> Iterator[Result]:
    """`map` on `count` single-threaded workers, holding only a few items at a time."""
    if count == 1:
        yield from map(function, items)
        return
    threads = torch.get_num_threads()
    pool = ThreadPoolExecutor(count, initializer=_use_one_thread)
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > 2 * count:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(threads)


def _use_one_thread() -> None:
    torch.get_num_threads()  # a thread's first call resets its count, so it must come before ours
    torch.set_num_threads(1)
