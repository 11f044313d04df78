"""Times work in a forked child, so that it has its own peak memory and can be cut short."""

from __future__ import annotations

import contextlib
import math
import multiprocessing
import os
import signal
import sys
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any

REPEAT_SECONDS = 1.0
MAX_RSS_UNIT = 1 if sys.platform == "darwin" else 1024


@dataclass(frozen=True)
class Timing:
    seconds: float = math.inf
    """The best run. Infinite if there is none, and then `note` says why."""
    value: Any = None
    extra_megabytes: float = math.nan
    note: str = ""


def best_of_runs(
    work: Callable[[], Any],
    score: Callable[[Any], Any] | None = None,
    repeat_seconds: float = REPEAT_SECONDS,
) -> Timing:
    """Repeat `work` for a while, and score its result outside the timing."""
    before = _peak_megabytes()
    times: list[float] = []
    extra = math.nan
    while not times or sum(times) < repeat_seconds:
        result = None  # Not held during the next run.
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
        if len(times) == 1:
            extra = _peak_megabytes() - before
    return Timing(min(times), score(result) if score else None, extra)


def in_child(measure: Callable[[], Timing], limit: float = 900) -> Timing:
    """Run `measure` in a process group of its own, for at most `limit` seconds."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=_serve, args=(measure, sender))
    child.start()
    sender.close()
    try:
        timing: Timing = receiver.recv() if receiver.poll(limit) else Timing(note="too slow")
    except EOFError:
        timing = Timing(note="crashed")
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(child.pid or 0, signal.SIGTERM)
        child.join()
    return timing


def timed(work: Callable[[], Any], score: Callable[[Any], Any] | None = None) -> Timing:
    return in_child(lambda: best_of_runs(work, score))


def _serve(measure: Callable[[], Timing], sender: Connection) -> None:
    os.setpgrp()
    warnings.simplefilter("ignore")
    os.environ["PYTHONWARNINGS"] = "ignore"
    try:
        sender.send(measure())
    except (ImportError, FileNotFoundError):
        sender.send(Timing(note="not installed"))


def _peak_megabytes() -> float:
    import resource  # Windows lacks it, and the tests import this module there.

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * MAX_RSS_UNIT / 1e6
