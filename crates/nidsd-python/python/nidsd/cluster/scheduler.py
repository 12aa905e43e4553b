"""Reaches a Dask cluster, or starts one, and has it run tasks."""

import contextlib
import logging
import queue
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import dask.config
import distributed
from dask.system import CPU_COUNT

from nidsd.captures import describe, without_passwords
from nidsd.cluster.console import Progress, counted, say
from nidsd.cluster.job import Job
from nidsd.cluster.tasks import DecideTask, Outcome, ScanTask, Task, run_task
from nidsd.errors import Error, SettingError

_LOOPBACK = "127.0.0.1"
_REDRAW_SECONDS = 0.25
# Ctrl-C reaches local workers too, but it is for this process to end them.
_IGNORE_CTRL_C = "import signal\nsignal.signal(signal.SIGINT, signal.SIG_IGN)"

T = TypeVar("T")


class Scheduler:
    """It connects at first need, so a run with nothing to do starts no cluster."""

    def __init__(self, address: str | None, local_workers: int | None) -> None:
        self._address = address
        self._local_workers = local_workers or CPU_COUNT
        self._cleanup = contextlib.ExitStack()
        self._client: distributed.Client | None = None
        self.connected_at: float | None = None

    @property
    def client(self) -> distributed.Client:
        if self._client is None:
            self._client = self._cleanup.enter_context(self._connect())
            self.connected_at = time.monotonic()
            if not self._client.nthreads():
                say("waiting for the scheduler to have a worker")
        return self._client

    def threads(self) -> int:
        return max(sum(self.client.nthreads().values()), 1)

    def close(self) -> None:
        self._cleanup.close()

    def _connect(self) -> distributed.Client:
        # Its failures reach us as exceptions too, and are told in a line.
        logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
        if self._address is None:
            return distributed.Client(self._cleanup.enter_context(self._local_cluster()))
        name = without_passwords(self._address)
        try:
            return distributed.Client(self._address)
        except ValueError as error:
            raise SettingError(f"--scheduler {name}: {error}") from None
        except OSError as error:
            raise Error(f"can't reach the scheduler at {name}: {error}") from None

    def _local_cluster(self) -> distributed.LocalCluster:
        # Whoever can reach a scheduler can run code through it. So this one has its own keys, and no pages.
        no_pages: dict[str, list[str]] = {
            f"distributed.{it}.http.routes": [] for it in ("scheduler", "worker")
        }
        # With no pages nobody sees Dask's profiles, and it takes 100 samples a second for them.
        self._cleanup.enter_context(
            dask.config.set({**no_pages, "distributed.worker.profile.enabled": False})
        )
        say(f"starting {counted(self._local_workers, 'worker')} on this machine")
        return distributed.LocalCluster(
            n_workers=self._local_workers,
            threads_per_worker=1,
            processes=True,
            host=_LOOPBACK,
            security=True,
            dashboard_address=f"{_LOOPBACK}:0",
            worker_dashboard_address=None,
            scheduler_kwargs={"dashboard": False},
            # nidsd keeps to a budget of its own, and Dask could only pause or kill a scan.
            memory_limit=0,
            silence_logs=logging.CRITICAL,
            preload=[_IGNORE_CTRL_C],
        )

    def call(self, title: str, function: Callable[..., T], *arguments: object) -> T:
        """Has one worker call the function, and waits for that."""
        result = _result(self.client.submit(function, *arguments, pure=False), title)
        if isinstance(result, str):
            raise Error(result)
        return result

    def run(self, job: Job, tasks: Sequence[Task], *, shows_progress: bool) -> Iterator[Outcome | str]:
        """Gives each task's outcome as it ends, or else why it has none."""
        client, topic = self.client, f"nidsd-{uuid.uuid4().hex}"
        scans = {task.name: task for task in tasks if isinstance(task, ScanTask)}
        # Each decision with the shards that it still waits for, by their names.
        decisions: dict[str, tuple[DecideTask, set[str]]] = {}
        news: queue.SimpleQueue[tuple[str, int | None]] = queue.SimpleQueue()
        futures: dict[str, distributed.Future[Outcome]] = {}

        def submit(task: Task, priority: float) -> None:
            future = client.submit(run_task, job, task, topic, key=(topic, task.name), priority=priority)
            futures[task.name] = future
            future.add_done_callback(lambda _: news.put((task.name, None)))

        def take_progress(event: Any) -> None:
            _, (name, bytes_read) = event
            news.put((name, bytes_read))

        client.subscribe_topic(topic, take_progress)
        # With the largest first, the workers finish at about the same time.
        for scan in sorted(scans.values(), key=lambda scan: -scan.size):
            submit(scan, scan.size)
        for task in tasks:
            if isinstance(task, DecideTask):
                awaited = {name for name in task.shards if name in scans}
                decisions.update(dict.fromkeys(awaited, (task, awaited)))
                if not awaited:
                    submit(task, 0)

        sizes = {task.name: task.size if isinstance(task, ScanTask) else 0 for task in tasks}
        with contextlib.closing(Progress(sizes, is_shown=shows_progress)) as progress:
            while futures:
                try:
                    name, bytes_read = news.get(timeout=_REDRAW_SECONDS)
                except queue.Empty:
                    progress.show()
                    continue
                if bytes_read is not None:
                    progress.advance(name, bytes_read)
                else:
                    # Once its future is dropped, the death of its worker can't make a task run again.
                    result = _result(futures.pop(name), _title(scans.get(name), name))
                    progress.end(name)
                    if name in decisions and not isinstance(result, str):
                        decision, awaited = decisions[name]
                        awaited.remove(name)
                        if not awaited:
                            submit(decision, 0)
                    yield result
                progress.show()


def _title(scan: ScanTask | None, name: str) -> str:
    if scan is None:
        return name
    first, *rest = (capture for stream in scan.streams for capture in stream)
    return f"{first.name} and {counted(len(rest), 'more file')}" if rest else first.name


def _result(future: "distributed.Future[T]", title: str) -> T | str:
    """Raises the errors that every other task would meet too."""
    try:
        return future.result()
    except distributed.KilledWorker:
        return f"{title}: it was given up, since several workers died while they ran it"
    except Error:
        raise
    except Exception as error:
        if future.cancelled():
            raise Error("the scheduler has gone, or has cancelled the run; run the command again") from None
        return f"{title}: {describe(error)}"
