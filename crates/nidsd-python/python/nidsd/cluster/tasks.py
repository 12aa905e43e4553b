"""What workers run.

A task's files are named after its inputs, and have the same contents whoever writes them. So Dask may run a
task again at any time.
"""

import contextlib
import json
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import distributed

from nidsd import _native
from nidsd.blocks import read_blocks
from nidsd.captures import Capture
from nidsd.cluster.folder import MANIFEST, STATE
from nidsd.cluster.job import Job, Recipe
from nidsd.errors import Error, OutputError

Stream = tuple[Capture, ...]
Outcome = Mapping[str, Any]

_PROGRESS_SECONDS = 1


def receipt_file(task: str) -> str:
    """It is written last, with the task's outcome and the sizes of its files."""
    return f"{STATE}/{task}.done"


def pending_file(task: str) -> str:
    return f"{STATE}/{task}.pending"


@dataclass(frozen=True)
class ScanTask:
    """Scans whole streams, or one shard of one."""

    name: str
    streams: tuple[Stream, ...]
    shard: tuple[int, int] | None = None

    @property
    def size(self) -> int:
        return sum(capture.size for stream in self.streams for capture in stream)


@dataclass(frozen=True)
class DecideTask:
    """Applies thresholds, host bits and tags to what these shards left pending."""

    name: str
    shards: tuple[str, ...]


Task = ScanTask | DecideTask


def find_streams(
    recipe: Recipe, captures: Sequence[Capture], one_stream: bool | None
) -> tuple[list[list[str]], list[str]]:
    return _native.streams([capture.native() for capture in captures], one_stream, recipe.native_settings())


def run_task(job: Job, task: Task, topic: str) -> Outcome:
    """Sends the bytes that it has read to `topic` as it goes."""
    folder = job.folder
    if not folder.has(MANIFEST):
        raise OutputError(f"a worker can't see {folder.name}; all machines must share the output folder")
    engine = job.recipe.engine()
    mode = 0o600 if job.recipe.native_settings().shows_traffic else 0o640
    files: dict[str, Path] = {}
    outcome: dict[str, Any] = {}
    with contextlib.ExitStack() as staging:

        def stage(name: str) -> Path:
            files[name] = staging.enter_context(folder.staged(name, mode))
            return files[name]

        def start(output: str) -> _native.Running:
            if isinstance(task, DecideTask):
                return engine.decide_pending([folder.place(pending_file(it)) for it in task.shards], output)
            streams = [[capture.native() for capture in stream] for stream in task.streams]
            if task.shard is None:
                return engine.scan_streams(streams, output, job.filter)
            pending = stage(pending_file(task.name))
            return engine.scan_shard(streams[0], task.shard, output, str(pending), job.filter)

        def blocks() -> Iterator[bytes]:
            outcome.update((yield from read_blocks(start, _ticker(task.name, topic))))

        write = _write_eve if job.format == "eve" else _write_parquet
        write(blocks(), stage(job.events_file(task.name)))
        sizes = {name: path.stat().st_size for name, path in files.items()}
    folder.write(receipt_file(task.name), json.dumps({"files": sizes, "outcome": outcome}).encode())
    return outcome


def _ticker(name: str, topic: str) -> Callable[[int], None]:
    worker = distributed.get_worker()
    state = worker.state.tasks.get(worker.get_current_task())
    due = time.monotonic() + _PROGRESS_SECONDS

    def tick(bytes_read: int) -> None:
        nonlocal due
        # Dask can't interrupt a thread, and a shard may take hours.
        if state is not None and state.state == "cancelled":
            raise Error("the run was stopped")
        if time.monotonic() >= due:
            due = time.monotonic() + _PROGRESS_SECONDS
            worker.log_event(topic, (name, bytes_read))

    return tick


def _write_eve(blocks: Iterable[bytes], path: Path) -> None:
    with path.open("wb") as file:
        file.writelines(blocks)


def _write_parquet(blocks: Iterable[bytes], path: Path) -> None:
    import pyarrow.parquet

    from nidsd import arrow

    with pyarrow.parquet.ParquetWriter(path, arrow.SCHEMA, compression="zstd") as writer:
        for batch in arrow.batches(blocks):
            writer.write_batch(batch)
