"""Progress bars on a terminal, and a line for each finished run in a log."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TaskID, TimeElapsedColumn

Part = TypeVar("Part")
_STEPS: ContextVar[tuple[Progress, TaskID] | None] = ContextVar("steps", default=None)


def step(done: int, steps: int) -> None:
    """Move the bar of the current run. A run on a worker has none."""
    if current := _STEPS.get():
        bars, bar = current
        bars.update(bar, completed=done, total=steps, visible=True)


def announce(label: str, *, enabled: bool) -> None:
    """Name a phase that cannot be counted."""
    _console(enabled).print(f"{label} ...")


def tracked(label: str, parts: Sequence[Part], *, enabled: bool) -> Iterator[Part]:
    """The parts of a phase that is no sweep, counted as the caller works through them."""
    with shown(label, 0, len(parts), enabled=enabled, unit="part") as finished:
        for part in parts:
            yield part
            finished(None)


@contextmanager
def shown(
    label: str, done: int, total: int, *, enabled: bool, unit: str = "run"
) -> Iterator[Callable[[str | None], None]]:
    """Show a sweep. Yields the function to call when a run ends, with the reason if it diverged."""
    console = _console(enabled)
    columns = (*Progress.get_default_columns()[:2], MofNCompleteColumn(), TimeElapsedColumn())
    bars = Progress(*columns, console=console, disable=not (enabled and console.is_terminal))
    runs = bars.add_task(label, total=total, completed=done)
    steps = bars.add_task("  steps of this run", visible=False)
    if done:
        console.print(f"{label}: {done} of {total} runs were already finished")
    elif total and bars.disable:
        announce(label, enabled=enabled)

    def finished(diverged: str | None) -> None:
        bars.advance(runs)
        bars.reset(steps, visible=False)
        count = f"{label}: {unit} {bars.tasks[0].completed:.0f} of {total}"
        if diverged:
            console.print(f"{count} diverged: {diverged}")
        elif bars.disable:
            console.print(f"{count} finished")

    token = _STEPS.set((bars, steps))
    bars.start()
    try:
        yield finished
    finally:
        _STEPS.reset(token)
        if not bars.disable:
            bars.stop()


def _console(enabled: bool) -> Console:
    return Console(stderr=True, quiet=not enabled, markup=False, highlight=False)
