"""The events of one scan, in the form that the caller wants."""

import json
import time
import warnings
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Self, TypeAlias

from nidsd import _native
from nidsd.blocks import Blocks
from nidsd.errors import CaptureError, Error, NidsdWarning
from nidsd.summary import Summary

if TYPE_CHECKING:
    import pyarrow as pa

Event: TypeAlias = dict[str, Any]
"""One EVE event."""


def parse_events(block: bytes) -> list[Event]:
    events: list[Event] = json.loads(b"[%b]" % block[:-1].replace(b"\n", b","))
    return events


class Scan:
    """A scan that starts when its events are first asked for. They can be read once, in one form.

    It runs only a little ahead of its reader, and stops when it is closed or dropped.
    """

    def __init__(self, blocks: Blocks, *, ignore_errors: bool = False) -> None:
        self._blocks = blocks
        self._ignore_errors = ignore_errors
        self._is_started = False
        self._summary: Summary | None = None

    def __iter__(self) -> Iterator[Event]:
        """Each event, as EVE has it."""
        for block in self._read():
            yield from parse_events(block)
        self._report()

    def lines(self) -> Iterator[bytes]:
        """Each event's line of EVE, with its newline."""
        for block in self._read():
            yield from block.splitlines(keepends=True)
        self._report()

    def batches(self) -> Iterator["pa.RecordBatch"]:
        """The rows of `to_arrow`, a few at a time."""
        from nidsd import arrow

        yield from arrow.batches(self._read())
        self._report()

    def to_arrow(self) -> "pa.Table":
        """All the events, with the columns of `nidsd.arrow.SCHEMA`."""
        import pyarrow as pa

        from nidsd import arrow

        return pa.Table.from_batches(list(self.batches()), arrow.SCHEMA)

    @property
    def summary(self) -> Summary:
        """The totals, once all events have been read."""
        if self._summary is None:
            raise Error("a scan has a summary only when all its events have been read")
        return self._summary

    def close(self) -> None:
        """Stops the scan."""
        self._is_started = True
        self._blocks.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _read(self) -> Iterator[bytes]:
        if self._is_started:
            raise Error("a scan's events can be read only once; start another scan")
        self._is_started = True
        started = time.monotonic()
        # A scan that was closed in the middle has no outcome.
        if outcome := (yield from self._blocks):
            self._summary = Summary.total([outcome], time.monotonic() - started)

    def _report(self) -> None:
        if self._summary is None:
            return
        errors = [_native.printable(line) for line in self._summary.errors]
        for line in self._summary.warnings + (errors if self._ignore_errors else []):
            warnings.warn(_native.printable(line), NidsdWarning, stacklevel=3)
        if errors and not self._ignore_errors:
            raise CaptureError("\n".join(errors))
