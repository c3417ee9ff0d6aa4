"""Calling the library: its errors, its progress, and stopping it."""

import os
import re
import sys
import threading
import time
import warnings
from collections.abc import Callable
from ctypes import c_int
from typing import Any

from . import _c_api
from ._arguments import whole
from ._c_api import library

# True prints the progress. A function is given the stage, the units done, and their total or 0.
Progress = bool | Callable[[str, int, int], object]

_FLAG = re.compile(r"(?<!\S)--([a-z][a-z-]*)( \S+:\S+)?")
_SAME_NAMES = "attributes hold-out labels learning-rate order prior size unlabelled white-level"
_ARGUMENTS = {flag: f"`{flag.replace('-', '_')}`" for flag in _SAME_NAMES.split()}
_ARGUMENTS["bins"] = "pandas.cut"


class PolyadWarning(UserWarning):
    """A doubt about the data or the model that could change a result."""


def in_python_terms(message: str) -> str:
    """The library's remedies name the program's flags. Those without a match here are dropped."""
    cause, *remedies = message.split("; ")
    kept = [text for text in remedies if all(f in _ARGUMENTS for f, _ in _FLAG.findall(text))]
    return _FLAG.sub(lambda flag: _ARGUMENTS.get(flag[1], flag[0]), "; ".join([cause, *kept]))


def warn(message: str, category: type[Warning] = PolyadWarning) -> None:
    """It points at the first caller outside this package."""
    level, frame = 1, sys._getframe()
    while frame.f_back is not None and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    warnings.warn(in_python_terms(message), category, stacklevel=level)


def call(function: Callable[..., int], *arguments: object) -> None:
    status = function(*arguments)
    if status == 0:
        return
    kind = {_c_api.BAD_INPUT: ValueError, _c_api.OUT_OF_MEMORY: MemoryError}.get(status)
    message = library.polyad_last_error().decode(errors="replace").partition(": ")[2]
    raise (kind or RuntimeError)(in_python_terms(message))


class ProgressPrinter:
    """One line that is rewritten on a terminal, and occasional lines elsewhere."""

    def __init__(self) -> None:
        self._in_place = sys.stderr.isatty() or "ipykernel" in sys.modules
        self._began = self._printed = time.monotonic()
        self._stage = self._line = ""

    def __call__(self, stage: str, done: int, total: int) -> None:
        now = time.monotonic()
        if self._in_place or stage != self._stage or done == total or now > self._printed + 5:
            amount = f"{100 * done // total}%" if total > 0 else str(done)
            line = f"{stage}: {amount}, after {now - self._began:.1f} s"
            text = "\r" + line.ljust(len(self._line)) if self._in_place else line + "\n"
            print(text, end="", file=sys.stderr, flush=True)
            self._stage, self._line, self._printed = stage, line, now

    def finish(self) -> None:
        if self._in_place and self._line:
            print(file=sys.stderr)


class Job:
    """A long call.

    Python handles a signal only on its main thread, and not while that is in a C function. So the
    call runs on a thread of its own, while the caller waits and passes the progress on.
    """

    def __init__(self, progress: Progress = False) -> None:
        self._show = progress if callable(progress) else ProgressPrinter() if progress else None
        self._latest: tuple[bytes, int, int] | None = None
        self._shown: tuple[bytes, int, int] | None = None
        # Without a request the library gets no callback, and so never waits for the GIL.
        self.callback: Any = (
            _c_api.ProgressCallback(self._record) if self._show else _c_api.ProgressCallback()
        )

    def run(self, function: Callable[..., int], *arguments: object, is_short: bool = False) -> None:
        """A call that is sure to be short is spared the thread, unless progress is wanted."""
        if is_short and self._show is None:
            return call(function, *arguments)
        stop, finished = c_int(0), threading.Event()
        errors: list[Exception] = []

        def work() -> None:
            try:
                library.polyad_set_stop_flag(stop)
                if not stop.value:
                    call(function, *arguments)
            except Exception as error:
                errors.append(error)
            finally:
                finished.set()

        thread = threading.Thread(target=work, name="polyad")
        try:
            thread.start()
            while not finished.wait(0.1):
                self._pass_on()
            self._pass_on()
        finally:
            stop.value = 1
            # The caller's arrays must outlive the call, however often Ctrl-C is pressed.
            while thread.ident is not None and not finished.is_set():
                try:
                    finished.wait()
                except KeyboardInterrupt:
                    stop.value = 2  # Training then no longer waits to save a checkpoint.
            if isinstance(self._show, ProgressPrinter):
                self._show.finish()
        if errors:
            raise errors.pop()
        return None

    def _record(self, context: object, stage: bytes, done: int, total: int) -> int:
        self._latest = (stage, done, total)
        return 0

    def _pass_on(self) -> None:
        latest = self._latest
        if self._show is not None and latest is not None and latest != self._shown:
            self._shown = latest
            self._show(latest[0].decode(), *latest[1:])


_is_forked = False


def _after_fork() -> None:
    """OpenMP would wait for ever for the parent's threads, which a forked child does not have."""
    global _is_forked
    _is_forked = True
    set_threads(1)


os.register_at_fork(after_in_child=_after_fork)


def set_threads(count: int) -> None:
    """How many threads one call may use, or 0 for every CPU. Results do not depend on it.

    Call it while no other call is running. A process that was forked always uses one.
    """
    call(library.polyad_set_threads, 1 if _is_forked else whole(count, "count", 0))


def release_memory() -> None:
    """Gives back the memory that the library keeps for its next call."""
    library.polyad_release_cached_memory()


def version() -> str:
    return str(library.polyad_version().decode())
