"""The progress bar behind ``verbose=True``."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

ProgressCallback = Callable[[str, int, int], None]
T = TypeVar("T")


@contextmanager
def progress_bar(verbose: bool) -> Iterator[ProgressCallback | None]:
    """Yield a callback for native code, taking (stage, done, total), or None when quiet."""
    if not verbose:
        yield None
        return
    from tqdm.auto import tqdm

    with tqdm(unit=" steps") as bar:

        def show(stage: str, done: int, total: int) -> None:
            # A total may be an estimate.
            bar.total, bar.n = max(total, done) if total else None, done
            bar.set_description(stage)

        yield show
        if bar.total:
            bar.n = bar.total


def counted(items: Iterable[T], stage: str, verbose: bool) -> Iterable[T]:
    """Return the items, with a bar that counts them unless quiet."""
    if not verbose:
        return items
    from tqdm.auto import tqdm

    return tqdm(items, stage, unit=" fits")  # type: ignore[no-any-return]
