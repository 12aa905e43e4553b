"""From the options to a run, and from its end to the closing words."""

import argparse
import contextlib
import json
from pathlib import Path
from typing import Any

from nidsd import _native
from nidsd.captures import Capture, describe, is_url, list_captures
from nidsd.cluster.console import say
from nidsd.cluster.folder import Folder
from nidsd.cluster.job import Job, Recipe, digest_of
from nidsd.cluster.options import engine_settings, rule_source
from nidsd.cluster.run import Run
from nidsd.cluster.scheduler import Scheduler
from nidsd.engine import log_kinds
from nidsd.errors import SettingError
from nidsd.rules import accept
from nidsd.summary import Summary


def scan(options: argparse.Namespace) -> bool:
    """Says whether every capture was scanned."""
    log, settings = log_kinds(options.log), engine_settings(options)
    # What is wrong with these should be said before any cluster starts.
    _native.Settings(log, settings)
    _native.check_filter(options.filter)
    folder = _folder(options.output, options.pcap)
    source = rule_source(options)
    rules = _native.Rules(source)
    captures = list_captures(options.pcap)
    _check_stats(options.stats, rules, captures)
    for line in rules.report:
        say(line)
    accept(rules, strict=options.strict)

    job = Job(Recipe(source, digest_of(rules), log, settings), options.filter, options.format, folder)
    with folder.in_use(), contextlib.closing(Scheduler(options.scheduler, options.workers)) as scheduler:
        run = Run(
            job, rules, captures, scheduler, options.one_stream, options.shards, not options.no_progress
        )
        summary, is_whole = run.finish()
    if is_whole or summary.counters.get("decoder.pkts"):
        for line in str(summary).split("\n"):
            say(line)
        if options.stats:
            options.stats.write_text(json.dumps(_nested(summary)) + "\n")
    return is_whole


def _folder(output: str, inputs: list[str]) -> Folder:
    try:
        folder = Folder(output)
    except (ImportError, ValueError) as error:
        raise SettingError(f"--output: {describe(error)}") from None

    def resolved(path: str) -> str:
        path = path.removeprefix("file://")
        return (path if is_url(path) else str(Path(path).resolve())).rstrip("/") + "/"

    # The next run would take this one's files for captures.
    if any(resolved(output).startswith(resolved(path)) for path in inputs):
        raise SettingError(f"--output {folder.name} lies within a folder of captures")
    return folder


def _check_stats(path: Path | None, rules: _native.Rules, captures: list[Capture]) -> None:
    if path is None:
        return
    if not path.parent.is_dir():
        raise SettingError(f"--stats {path}: its folder doesn't exist")
    inputs = map(Path, [*rules.files, *(capture.path for capture in captures if capture.size)])
    if path.exists() and any(it.exists() and it.samefile(path) for it in inputs):
        raise SettingError(f"--stats {path} is also an input")


def _nested(summary: Summary) -> dict[str, Any]:
    """As in EVE's `stats` event."""
    root: dict[str, Any] = {"uptime": int(summary.seconds)}
    for name, value in summary.counters.items():
        *parents, last = name.split(".")
        node = root
        for parent in parents:
            node = node.setdefault(parent, {})
        node[last] = value
    return root
