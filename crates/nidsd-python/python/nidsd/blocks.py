"""A native scan's events, as blocks of whole EVE lines."""

import contextlib
import fcntl
import os
import select
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from typing import Any

from nidsd import _native

_PIPE_BYTES = 1 << 20
_TICK_MILLISECONDS = 500

# A generator of blocks, which returns the scan's outcome.
Blocks = Generator[bytes, None, Mapping[str, Any]]


def read_blocks(start: Callable[[str], _native.Running], tick: Callable[[int], None] | None = None) -> Blocks:
    """Gives `start` a pipe to write to. The scan waits while that is full, and stops when this is closed.

    `start` must open the pipe before it returns. `tick` is given the bytes of captures read so far, at
    least twice a second.
    """
    reading, writing = os.pipe()
    with contextlib.ExitStack() as cleanup:
        cleanup.callback(os.close, reading)
        try:
            with contextlib.suppress(OSError):
                fcntl.fcntl(writing, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
            running = start(f"/proc/self/fd/{writing}")
        finally:
            os.close(writing)
        cleanup.callback(running.stop)
        poll = select.poll()
        poll.register(reading, select.POLLIN)
        unfinished = bytearray()
        outcome = None
        while True:
            if tick:
                tick(running.bytes_read)
            if not poll.poll(0 if outcome else _TICK_MILLISECONDS):
                # A forked child may hold the pipe open after the scan has ended.
                if outcome:
                    break
                outcome = running.wait(0)
                continue
            if not (piece := os.read(reading, _PIPE_BYTES)):
                break
            if end := piece.rfind(b"\n") + 1:
                yield b"".join((unfinished, piece[:end]))
                unfinished.clear()
            unfinished += piece[end:]
        while outcome is None:
            outcome = running.wait(_TICK_MILLISECONDS)
        return outcome


def joined(blocks: Iterable[bytes], least_bytes: int) -> Iterator[bytes]:
    """The same lines, in blocks of at least this size but for the last."""
    waiting: list[bytes] = []
    size = 0
    for block in blocks:
        waiting.append(block)
        size += len(block)
        if size >= least_bytes:
            yield b"".join(waiting)
            waiting, size = [], 0
    if size:
        yield b"".join(waiting)
