"""Divides a run into tasks, and tells from the output folder which of them are done."""

import hashlib
import json
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from typing import Self

from nidsd.captures import Capture
from nidsd.cluster.folder import MANIFEST, STATE, Folder
from nidsd.cluster.job import Job
from nidsd.cluster.tasks import DecideTask, Outcome, ScanTask, Stream, Task, pending_file, receipt_file
from nidsd.errors import OutputError

VERSION = 1
"""Of all the state in the folder: the manifest and the receipts."""

# Each shard reads every frame, so more of them would add little but load on the storage.
MOST_SHARDS = 16


def fingerprint(context: object, streams: Sequence[Sequence[Capture]]) -> str:
    files = [[(it.name, it.address, it.size, it.version) for it in stream] for stream in streams]
    return hashlib.sha256(json.dumps([context, files]).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Entry:
    """What the manifest says of one unit."""

    job: str
    captures: list[str]
    shards: int


@dataclass
class Manifest:
    """The units whose files the folder may hold. It is written before any of those."""

    units: dict[str, Entry] = field(default_factory=dict)
    # The streams of the last run that ended well, since finding them may mean decompressing every file.
    listing: str = ""
    streams: list[list[str]] = field(default_factory=list)

    @classmethod
    def read(cls, folder: Folder) -> Self:
        if not folder.has(MANIFEST):
            return cls()
        try:
            stored = json.loads(folder.read(MANIFEST))
            if (version := stored["version"]) != VERSION:
                raise OutputError(
                    f"{folder.name} is in the format of version {version}, and this nidsd has {VERSION}; "
                    "choose another folder"
                )
            units = {name: Entry(**entry) for name, entry in stored["units"].items()}
            return cls(units, stored["listing"], stored["streams"])
        except (ValueError, LookupError, TypeError, AttributeError):
            raise OutputError(f"{folder.name}/{MANIFEST} is damaged; choose another folder") from None

    def write(self, folder: Folder) -> None:
        folder.write(MANIFEST, json.dumps({"version": VERSION, **asdict(self)}).encode())


@dataclass(frozen=True)
class Unit:
    """Captures whose events depend on each other: one file, or the pieces of a rotated capture."""

    name: str
    """It has no dot, and all the unit's files start with it."""
    streams: tuple[Stream, ...]

    @classmethod
    def of(cls, job_key: str, streams: tuple[Stream, ...]) -> Self:
        first = streams[0][0].name.partition("::")[0].rpartition("/")[2]
        stem = re.sub(r"[^A-Za-z0-9]+", "-", re.sub(r"\.pcap(ng)?", "", first)).strip("-")[:64]
        return cls(f"{stem or 'capture'}-{fingerprint(job_key, streams)}", streams)

    @property
    def captures(self) -> list[Capture]:
        return [capture for stream in self.streams for capture in stream]

    @property
    def size(self) -> int:
        return sum(capture.size for capture in self.captures)

    def fair_shards(self, all_bytes: int, threads: int) -> int:
        """As many as its share of the cluster's threads."""
        return min(max(math.ceil(threads * self.size / max(all_bytes, 1)), 1), MOST_SHARDS)

    def tasks(self, shards: int) -> list[Task]:
        if shards == 1:
            return [ScanTask(self.name, self.streams)]
        names = tuple(f"{self.name}.{index + 1}-of-{shards}" for index in range(shards))
        scans = [ScanTask(name, self.streams, (index, shards)) for index, name in enumerate(names)]
        return [*scans, DecideTask(f"{self.name}.across-{shards}", names)]


@dataclass
class Plan:
    to_do: list[Task] = field(default_factory=list)
    done: list[Outcome] = field(default_factory=list)
    replaced: list[Entry] = field(default_factory=list)
    """The units whose files were removed, since their rules, settings or captures have changed."""
    others: list[Entry] = field(default_factory=list)
    """The units of captures that this run doesn't name. Their files stay."""


def prepare(job: Job, manifest: Manifest, units: Sequence[tuple[Unit, int]]) -> Plan:
    """Removes the files that are out of date, and enters the units, each with its shards, in the manifest."""
    plan, sizes, job_key = Plan(), job.folder.sizes(), job.key()
    current = {unit.name for unit, _ in units}
    addresses = {capture.address for unit, _ in units for capture in unit.captures}
    outdated = set()
    for name, entry in manifest.units.items():
        if name in current:
            continue
        if addresses.isdisjoint(entry.captures):
            plan.others.append(entry)
        else:
            outdated.add(name)
    plan.replaced = [manifest.units.pop(name) for name in outdated]

    kept: set[str] = set()
    for unit, shards in units:
        manifest.units[unit.name] = Entry(job_key, [it.address for it in unit.captures], shards)
        is_whole = True
        for task in unit.tasks(shards):
            # A decision is only as good as the shards that it was made from.
            outcome = _outcome(job, task, sizes) if is_whole or isinstance(task, ScanTask) else None
            if outcome is None:
                is_whole = False
                plan.to_do.append(task)
            else:
                plan.done.append(outcome)
                kept.update((job.events_file(task.name), pending_file(task.name), receipt_file(task.name)))
    job.folder.remove(name for name in _files_of(current | outdated, sizes) if name not in kept)
    manifest.write(job.folder)
    return plan


def _files_of(units: set[str], sizes: dict[str, int]) -> Iterator[str]:
    """Only those that a task writes, and not a user's copy such as `NAME.json.gz`."""
    for name in sizes:
        found = re.fullmatch(rf"(?:{STATE}/)?([^.]+)(?:\.[\w-]+-\d+)?\.(?:json|parquet|done|pending)", name)
        if found and found[1] in units:
            yield name


def _outcome(job: Job, task: Task, sizes: dict[str, int]) -> Outcome | None:
    """`None` unless the task has read all its captures, and its files are still there."""
    if receipt_file(task.name) not in sizes:
        return None
    try:
        receipt = json.loads(job.folder.read(receipt_file(task.name)))
        outcome: Outcome = receipt["outcome"]
        is_intact = all(sizes.get(name) == size for name, size in receipt["files"].items())
        return outcome if is_intact and not outcome["errors"] else None
    except (ValueError, LookupError, TypeError):
        return None
