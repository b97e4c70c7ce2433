"""What the backend has done in this process."""

import logging
import threading

_log = logging.getLogger("lanewise.torch")
_lock = threading.Lock()
_counts = {"kernels": 0, "fallbacks": 0}


def counters() -> dict[str, int]:
    """How many `"kernels"` this process has loaded, and how many operators were left to eager as `"fallbacks"`.

    Both count when a graph is compiled or read from a cache, not when it runs.
    """
    with _lock:
        return dict(_counts)


def count_kernel() -> None:
    with _lock:
        _counts["kernels"] += 1


def count_fallback(operator: str, reason: str) -> None:
    with _lock:
        _counts["fallbacks"] += 1
    _log.warning("%s runs as the eager operator: %s", operator, reason)
