"""Words for a person, on standard error."""

import sys
import time

from tqdm import tqdm

from nidsd import _native

# Where there is no terminal, progress is a line at this interval.
_LINE_SECONDS = 10


def say(line: str) -> None:
    """It may quote paths and rules, so control codes are escaped."""
    tqdm.write(_native.printable(line.encode(errors="replace").decode()), file=sys.stderr)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


class Progress:
    """How many of the tasks' bytes have been read."""

    def __init__(self, sizes: dict[str, int], *, is_shown: bool) -> None:
        self._sizes = sizes
        self._running: dict[str, int] = {}
        self._ended: set[str] = set()
        self._ended_bytes = 0
        self._total = sum(sizes.values())
        self._has_bar = is_shown and sys.stderr.isatty()
        self._has_lines = is_shown and not self._has_bar
        self._bar = tqdm(total=self._total, unit="B", unit_scale=True, leave=False, disable=not self._has_bar)
        self._line_due = time.monotonic() + _LINE_SECONDS

    def advance(self, task: str, bytes_read: int) -> None:
        if task not in self._ended:
            self._running[task] = bytes_read

    def end(self, task: str) -> None:
        self._running.pop(task, None)
        self._ended.add(task)
        self._ended_bytes += self._sizes[task]

    def show(self) -> None:
        read = self._ended_bytes + sum(self._running.values())
        tasks = f"{len(self._ended):,} of {counted(len(self._sizes), 'task')} done"
        if self._has_bar:
            self._bar.set_postfix_str(tasks, refresh=False)
            self._bar.update(read - self._bar.n)
        elif self._has_lines and (time.monotonic() >= self._line_due or len(self._ended) == len(self._sizes)):
            self._line_due = time.monotonic() + _LINE_SECONDS
            say(f"{read / self._total if self._total else 1:.0%} read, {tasks}")

    def close(self) -> None:
        self._bar.close()
