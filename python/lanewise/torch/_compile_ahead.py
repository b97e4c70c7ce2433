"""Compiles a graph's kernels on other threads, while Inductor is still writing the rest of it."""

import contextlib
from collections.abc import Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar

from torch._inductor.async_compile import get_compile_threads

from lanewise import _native
from lanewise._options import native_options

_Started = dict[tuple[str, str], Future[_native.CompiledKernel]]
_graph: ContextVar[tuple[ThreadPoolExecutor, _Started] | None] = ContextVar("lanewise_compiles", default=None)


@contextlib.contextmanager
def compiling_ahead() -> Iterator[None]:
    """The threads end with the graph's compile, so that a later fork inherits none."""
    threads = get_compile_threads()
    pool = ThreadPoolExecutor(max(threads, 1), "lanewise-compile")
    token = _graph.set((pool, {}) if threads > 1 else None)
    try:
        yield
    finally:
        _graph.reset(token)
        pool.shutdown(cancel_futures=True)


def start_compile(text: str, options: Mapping[str, object]) -> None:
    if graph := _graph.get():
        pool, started = graph
        # A pool takes no work once the main thread has ended.
        with contextlib.suppress(RuntimeError):
            started[text, repr(options)] = pool.submit(_compile, text, options)


def compiled_kernel(text: str, options: Mapping[str, object]) -> _native.CompiledKernel:
    graph = _graph.get()
    started = graph[1].pop((text, repr(options)), None) if graph else None
    return started.result() if started else _compile(text, options)


def parse_kernel(text: str) -> _native.Kernel:
    (source,) = _native.parse(text, "<torch.compile>")
    return source


def _compile(text: str, options: Mapping[str, object]) -> _native.CompiledKernel:
    return parse_kernel(text).compile(native_options(options))
