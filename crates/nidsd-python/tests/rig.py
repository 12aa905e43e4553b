"""Runs the real programs: nidsd, nidsd-cluster, a Dask scheduler and its workers, and a web server."""

import contextlib
import functools
import http.server
import json
import os
import re
import subprocess
import sys
import threading
import time
from pathlib import Path

import cloudpickle
import distributed
import psutil

ROOT = Path(__file__).resolve().parents[3]
NIDSD = Path(os.environ.get("NIDSD", ROOT / "target/debug/nidsd")).absolute()
NIDSD_CLUSTER = Path(sys.executable).with_name("nidsd-cluster")
PATIENCE = 60

# Workers can't import the tests' modules.
cloudpickle.register_pickle_by_value(sys.modules[__name__])


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


def run(*command, status=0):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode == status, done.stderr
    return done


def nidsd(*arguments, status=0):
    """Its lines of EVE, and what it said."""
    done = run(NIDSD, "--workers", "1", *arguments, status=status)
    return done.stdout.splitlines(), done.stderr


def lines_in(folder):
    return sorted(line for path in Path(folder).rglob("*.json") for line in path.read_text().splitlines())


def sids(lines):
    return [event["alert"]["signature_id"] for event in map(json.loads, lines) if "alert" in event]


def summary_in(said):
    """Without the time that the scan took."""
    return re.sub(r" in [\d.]+ s", "", said[re.search(r"^read \d", said, re.MULTILINE).start() :])


class Cluster:
    """Each process works in another folder than the test, as on another machine."""

    def __init__(self, folder):
        self._folder, self._processes = folder, []
        self.client = None

    def start(self, workers):
        details = self._folder / "scheduler.json"
        self._dask("scheduler", "--port", "0", "--scheduler-file", details)
        for _ in range(workers):
            self.add_worker()
        wait_until(lambda: details.exists() and details.read_text().endswith("}"))
        self.address = json.loads(details.read_text())["address"]
        self.client = distributed.Client(self.address, set_as_default=False)
        self.client.wait_for_workers(workers, timeout=PATIENCE)

    def add_worker(self):
        self._dask("worker", "--scheduler-file", "scheduler.json", "--nthreads", "1", "--no-nanny")

    def process_at(self, port):
        """The one whose connection comes from this port."""
        return next(
            it for it in self._running() if port in [each.laddr.port for each in it.net_connections()]
        )

    def is_idle(self):
        return not any(self.client.run(lambda dask_worker: len(dask_worker.active_threads)).values())

    def command(self, *arguments):
        return [str(it) for it in (NIDSD_CLUSTER, "--scheduler", self.address, *arguments)]

    def scan(self, *arguments, status=0):
        """What it said."""
        return run(*self.command(*arguments), status=status).stderr

    def stop(self):
        if self.client:
            self.client.close()
        for process in self._running():
            process.kill()
            process.wait()

    def _running(self):
        return [process for process in self._processes if process.poll() is None]

    def _dask(self, *arguments):
        loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command = [sys.executable, "-m", "dask", *arguments, *loopback]
        self._processes.append(psutil.Popen(command, cwd=self._folder))


class _Handler(http.server.SimpleHTTPRequestHandler):
    def copyfile(self, source, out):
        if self.server.held in self.path and not self.server.release.is_set():
            out.write(source.read(1000))
            self.server.waiting.append(self.client_address[1])
            self.server.release.wait(PATIENCE)
        with contextlib.suppress(ConnectionError):
            super().copyfile(source, out)

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def web_server(folder, held="\0"):
    """It sends only the start of the file named `held`, until `release` is set.

    `waiting` has the ports of the clients that have asked for the rest.
    """
    handler = functools.partial(_Handler, directory=Path(folder).absolute())
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.held, server.waiting, server.release = held, [], threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield server
        finally:
            server.release.set()
            server.shutdown()
