"""Times one and two Dask workers against `nidsd --workers 1`, on a capture that it cuts into 20 files.

Run it with the Python that has nidsd[cluster]. The scheduler and workers are processes of their own on
loopback, started beforehand, and a first run that isn't timed has the workers compile the rules.
"""

import argparse
import contextlib
import re
import shutil
import statistics
import struct
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import distributed

FILES = 20
MODES = {"Separate files": "--separate", "One rotated capture": "--one-stream"}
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
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL) as process:
        try:
            yield
        finally:
            process.kill()


def measure(command: list[str], output: Path, runs: int) -> tuple[float, float, Counter[bytes]]:
    """The median seconds of the scan, by its summary, and of the whole command; and its events."""
    scans, wholes = [], []
    for _ in range(1 + runs):
        shutil.rmtree(output, ignore_errors=True)
        output.mkdir()
        started = time.monotonic()
        done = subprocess.run(command, capture_output=True, text=True)
        wholes.append(time.monotonic() - started)
        if done.returncode or not (read := re.search(r"^read .* in ([\d.]+) s$", done.stderr, re.MULTILINE)):
            sys.exit(done.stderr)
        scans.append(max(float(read[1]), 0.01))
    events = Counter(line for path in output.glob("*.json") for line in path.read_bytes().splitlines())
    return statistics.median(scans[1:]), statistics.median(wholes[1:]), events


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("capture", type=Path)
    parser.add_argument("--rules", required=True)
    parser.add_argument("--nidsd", default="target/release/nidsd")
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    megabytes = options.capture.stat().st_size / 1e6

    with contextlib.ExitStack() as running:
        folder = Path(running.enter_context(tempfile.TemporaryDirectory()))
        cut(options.capture, folder / "pieces")
        inputs, output = ["--rules", options.rules, "--pcap", str(folder / "pieces")], folder / "out"
        nidsd = [options.nidsd, "--workers", "1", "--output", str(output / "eve.json"), *inputs]
        results = {mode: [measure([*nidsd, flag], output, options.runs)] for mode, flag in MODES.items()}

        running.enter_context(dask(folder, "scheduler", "--port", "0"))
        client = running.enter_context(distributed.Client(scheduler_file=str(folder / "scheduler.json")))
        cluster = [str(Path(sys.executable).with_name("nidsd-cluster")), "--output", str(output), *inputs]
        cluster += ["--scheduler", client.scheduler_info()["address"]]
        for workers in (1, 2):
            running.enter_context(dask(folder, "worker", "--nthreads", "1", "--no-nanny"))
            client.wait_for_workers(workers, timeout=120)
            for mode, flag in MODES.items():
                results[mode].append(measure([*cluster, flag], output, options.runs))
        client.close()

    print("| Files | Scanned by | Scan, s | MB/s | Rate against the row above | Whole command, s |")
    print("|---|---|--:|--:|--:|--:|")
    for mode, rows in results.items():
        for place, name in enumerate(["`nidsd --workers 1`", "1 Dask worker", "2 Dask workers"]):
            scan, whole, events = rows[place]
            ratio = f"{rows[place - 1][0] / scan:.2f}" if place else ""
            print(f"| {mode} | {name} | {scan:.2f} | {megabytes / scan:.0f} | {ratio} | {whole:.2f} |")
            if events != rows[0][2]:
                sys.exit("those events differ from nidsd's")


if __name__ == "__main__":
    main()
