"""Compiled rules, and what they can scan."""

import json
import time
from collections.abc import Iterable, Mapping

from nidsd import _native
from nidsd.arguments import Paths, Words, path_tuple, word_tuple
from nidsd.blocks import Blocks, read_blocks
from nidsd.captures import list_captures
from nidsd.errors import SettingError
from nidsd.rules import Rules
from nidsd.scan import Event, Scan, parse_events
from nidsd.summary import Summary

ETHERNET = 1
# Frames go to the engine this many at a time, so that the GIL changes hands seldom.
_FRAMES_AT_ONCE = 1024


def log_kinds(log: Words) -> tuple[str, ...]:
    return tuple(kind.strip() for kinds in word_tuple(log) for kind in kinds.split(","))


def _stamped(seconds: float, frame: bytes) -> tuple[int, bytes]:
    # A float holds today's time to about a quarter of a microsecond.
    if not 0 <= seconds < 2**34:
        raise SettingError(f"a frame's time is in seconds since 1970, so it can't be {seconds}")
    return round(seconds * 1_000_000) * 1000, bytes(frame)


class Engine:
    """Compiled rules. Threads can share an engine, and each scan has flows and thresholds of its own.

    `log` names the kinds of event besides alerts, and `settings` has the keys of `nidsd --set`.
    """

    def __init__(
        self, rules: Rules | Paths, *, log: Words = (), settings: Mapping[str, object] | None = None
    ) -> None:
        pairs = [
            (key, value if isinstance(value, str) else json.dumps(value))
            for key, value in (settings or {}).items()
        ]
        checked = _native.Settings(log_kinds(log), pairs)
        self._native = _native.Engine((rules if isinstance(rules, Rules) else Rules(rules))._native, checked)

    def scan(
        self,
        captures: Paths,
        *,
        one_stream: bool | None = None,
        workers: int | None = None,
        filter: str | None = None,
        ignore_errors: bool = False,
    ) -> Scan:
        """Scans files, folders or fsspec URLs, on `workers` threads or else on every core.

        The pieces of a rotated capture are recognised, unless `one_stream` says that all files are or that
        none are. `filter` is a tcpdump filter. If a capture can't be read, `CaptureError` is raised after the
        others' events, or with `ignore_errors` there is a warning.
        """
        if workers is not None and workers < 1:
            raise SettingError(f"workers must be 1 or more, not {workers}")
        _native.check_filter(filter)
        listed = [capture.native() for capture in list_captures(path_tuple(captures))]
        blocks = read_blocks(lambda output: self._native.scan(listed, one_stream, workers, output, filter))
        return Scan(blocks, ignore_errors=ignore_errors)

    def scan_frames(
        self, frames: Iterable[tuple[float, bytes]], *, link_type: int = ETHERNET, name: str = "frames"
    ) -> Scan:
        """Scans pairs of a time, in seconds since 1970, and a frame. Events have `name` for their file."""

        def blocks() -> Blocks:
            scanner, batch = self._native.scanner(name), []
            for seconds, frame in frames:
                batch.append(_stamped(seconds, frame))
                if len(batch) == _FRAMES_AT_ONCE:
                    yield scanner.push(batch, link_type)
                    batch.clear()
            yield scanner.push(batch, link_type)
            lines, outcome = scanner.finish()
            yield lines
            return outcome

        return Scan(blocks())

    def scanner(self, *, link_type: int = ETHERNET, name: str = "frames") -> "Scanner":
        """A scanner for frames that come one at a time."""
        return Scanner(self._native.scanner(name), link_type)


class Scanner:
    """Follows the flows in frames that are pushed to it. Each method returns the events that are ready."""

    def __init__(self, native: _native.Scanner, link_type: int) -> None:
        self._native = native
        self._link_type = link_type
        self._started = time.monotonic()
        self.summary: Summary | None = None
        """The totals at the last `finish`."""

    def push(self, seconds: float, frame: bytes) -> list[Event]:
        """Takes the next frame. Frames are inspected in batches, so an event may come some frames late."""
        lines = self._native.push([_stamped(seconds, frame)], self._link_type)
        return parse_events(lines) if lines else []

    def flush(self) -> list[Event]:
        """Inspects the frames so far, without waiting for a full batch."""
        return parse_events(self._native.flush())

    def finish(self) -> list[Event]:
        """Ends every flow. The next frame starts an unrelated capture."""
        lines, outcome = self._native.finish()
        self.summary = Summary.total([outcome], time.monotonic() - self._started)
        self._started = time.monotonic()
        return parse_events(lines)
