"""Times one and two Dask workers against `nidsd --workers 1`, on a capture that it cuts into 20 files.

Run it with the Python that has nidsd[cluster]. The scheduler and workers are processes of their own on
loopback, started beforehand, and runs that aren't timed have the workers compile the rules. They all
take turns, so that a busy spell of the machine falls on all of them.
"""

import argparse
import contextlib
import os
import re
import shutil
import statistics
import struct
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import distributed

FILES = 20
MODES = {"Separate files": "--separate", "One rotated capture": "--one-stream"}
# Two of nidsd's own workers show what the machine's second core is worth.
ROWS = ["`nidsd --workers 1`", "`nidsd --workers 2`", "1 Dask worker", "2 Dask workers"]
LITTLE_ENDIAN_PCAP = (b"\xd4\xc3\xb2\xa1", b"\x4d\x3c\xb2\xa1")


def cut(capture: Path, folder: Path) -> None:
    """Into files of about equal size, as `tcpdump -C` would."""
    folder.mkdir()
    size = capture.stat().st_size
    with capture.open("rb") as whole:
        header = whole.read(24)
        if not header.startswith(LITTLE_ENDIAN_PCAP):
            sys.exit(f"{capture} is no plain little-endian pcap file")
        for number in range(1, FILES + 1):
            with (folder / f"piece-{number:02}.pcap").open("wb") as piece:
                piece.write(header)
                while whole.tell() < size * number / FILES:
                    head = whole.read(16)
                    piece.write(head + whole.read(struct.unpack("<4I", head)[2]))


@contextlib.contextmanager
def dask(folder: Path, *arguments: str) -> Iterator[None]:
    loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    command = [sys.executable, "-m", "dask", *arguments, "--scheduler-file", "scheduler.json", *loopback]
    # As in the cluster that nidsd-cluster starts.
    variables = {**os.environ, "DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "False"}
    with subprocess.Popen(command, cwd=folder, env=variables, stderr=subprocess.DEVNULL) as process:
        try:
            yield
        finally:
            process.kill()


@dataclass
class Run:
    scan_seconds: float
    """By its summary."""
    whole_seconds: float
    events: Counter[bytes]


def measure(command: list[str], output: Path) -> Run:
    shutil.rmtree(output, ignore_errors=True)
    output.mkdir()
    started = time.monotonic()
    done = subprocess.run(command, capture_output=True, text=True)
    whole = time.monotonic() - started
    if done.returncode or not (read := re.search(r"^read .* in ([\d.]+) s$", done.stderr, re.MULTILINE)):
        sys.exit(done.stderr)
    events = Counter(line for path in output.glob("*.json") for line in path.read_bytes().splitlines())
    return Run(max(float(read[1]), 0.01), whole, events)


def print_table(results: dict[tuple[str, int], list[Run]], megabytes: float) -> None:
    print("| Files | Scanned by | Scan, s | MB/s | Against the first | Two against one | Whole command, s |")
    print("|---|---|--:|--:|--:|--:|--:|")
    for mode in MODES:
        scans = [statistics.median(it.scan_seconds for it in results[mode, row]) for row in range(len(ROWS))]
        for row, (name, scan) in enumerate(zip(ROWS, scans, strict=True)):
            whole = statistics.median(it.whole_seconds for it in results[mode, row])
            gain = f"{scans[row - 1] / scan:.2f}" if row % 2 else ""
            rates = f"{megabytes / scan:.0f} | {scans[0] / scan:.2f} | {gain}"
            print(f"| {mode} | {name} | {scan:.2f} | {rates} | {whole:.2f} |")
            if any(it.events != results[mode, 0][0].events for it in results[mode, row]):
                sys.exit("those events differ from nidsd's")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("capture", type=Path)
    parser.add_argument("--rules", required=True)
    parser.add_argument("--nidsd", default="target/release/nidsd")
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    results = defaultdict[tuple[str, int], list[Run]](list)

    with contextlib.ExitStack() as running:
        folder = Path(running.enter_context(tempfile.TemporaryDirectory()))
        cut(options.capture, folder / "pieces")
        # A task syncs its files, and would otherwise wait for the pieces too.
        os.sync()
        inputs, output = ["--rules", options.rules, "--pcap", str(folder / "pieces")], folder / "out"
        nidsd = [options.nidsd, "--output", str(output / "eve.json"), *inputs]
        running.enter_context(dask(folder, "scheduler", "--port", "0"))
        client = distributed.Client(scheduler_file=str(folder / "scheduler.json"))
        running.callback(client.close)
        cluster = [str(Path(sys.executable).with_name("nidsd-cluster")), "--output", str(output), *inputs]
        cluster += ["--scheduler", client.scheduler_info()["address"]]

        @contextlib.contextmanager
        def worker(count: int) -> Iterator[None]:
            with dask(folder, "worker", "--nthreads", "1", "--no-nanny"):
                client.wait_for_workers(count, timeout=120)
                for flag in MODES.values():
                    measure([*cluster, flag], output)
                yield

        running.enter_context(worker(1))
        for _ in range(options.runs):
            for mode, flag in MODES.items():
                for row, command in enumerate([[*nidsd, "--workers=1"], [*nidsd, "--workers=2"], cluster]):
                    results[mode, row].append(measure([*command, flag], output))
            with worker(2):
                for mode, flag in MODES.items():
                    results[mode, 3].append(measure([*cluster, flag], output))

    print_table(results, options.capture.stat().st_size / 1e6)


if __name__ == "__main__":
    main()
