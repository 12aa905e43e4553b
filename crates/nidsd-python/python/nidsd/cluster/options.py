"""The command line. Options that `nidsd` has too mean the same."""

import argparse
import contextlib
import dataclasses
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from nidsd import _native
from nidsd.arguments import word_tuple
from nidsd.errors import SettingError
from nidsd.rules import RuleSource, variable_pairs

# The settings that are about loading rules, with their fields in RuleSource.
_RULE_SETTINGS = {
    "rule.config-files": "config_files",
    "dataset.define": "datasets",
    "iprep.categories": "iprep_categories",
    "iprep.files": "iprep_files",
    "geoip.database": "geoip",
}


def _pair(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text}: expected a name, `=` and a value")
    return name.strip(), value.strip()


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text}: expected a number from 1")
    return int(text)


def parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="nidsd-cluster",
        description="Scans captures on a Dask cluster. Run it again to do only what is missing.",
        allow_abbrev=False,
    )
    several: dict[str, Any] = {"action": "extend", "nargs": "+", "required": True, "metavar": "PATH"}
    repeated: dict[str, Any] = {"action": "append", "default": []}
    add = parser.add_argument
    add("--version", action="version", version=f"nidsd-cluster {_native.VERSION}")
    add(
        "-S",
        "--rules",
        **several,
        help="rule files, folders or a feed's archive, which every worker can read",
    )
    add("-r", "--pcap", **several, help="captures or folders, as paths or fsspec URLs")
    add(
        "-o", "--output", required=True, metavar="FOLDER", help="a path or URL that every worker can write to"
    )
    add("--format", choices=["eve", "parquet"], default="eve", help="of the files in it [default: eve]")

    cluster = parser.add_argument_group("the cluster")
    add = cluster.add_mutually_exclusive_group().add_argument
    add("--scheduler", metavar="ADDRESS", help="a Dask scheduler [default: start a cluster on this machine]")
    add(
        "--workers", type=_count, metavar="N", help="the processes to start here [default: one for each core]"
    )
    add = cluster.add_mutually_exclusive_group().add_argument
    add("--one-stream", action="store_const", const=True, help="take all files as pieces of one capture")
    add("--separate", action="store_const", const=False, dest="one_stream", help="take them as unrelated")
    add = cluster.add_argument
    add(
        "--shards", type=_count, metavar="N", help="divide every capture by address pair into this many tasks"
    )
    add("--no-progress", action="store_true", help="show no progress")

    add = parser.add_argument_group("rules").add_argument
    add("--var", **repeated, type=_pair, metavar="NAME=VALUE", help="a variable, such as HOME_NET=10.0.0.0/8")
    add("--dialect", choices=["auto", "snort2", "snort3", "suricata"], default="auto", help="whose syntax")
    add("--enable", **repeated, metavar="WHICH", help="turn rules on: a sid, group:FILE, re:REGEX and so on")
    add("--disable", **repeated, metavar="WHICH", help="turn rules off")
    add("--policy", metavar="NAME", help="keep the rules of one Talos policy")
    add("--selection", **repeated, metavar="PATH", help="an enable.conf, disable.conf or the like")
    add("--strict", action="store_true", help="exit with an error if any rule can't be loaded")

    add = parser.add_argument_group("inspection and events").add_argument
    add("--log", **repeated, metavar="LIST", help="EVE event types to write besides alerts, or all")
    add(
        "--log-option", **repeated, type=_pair, metavar="KIND.NAME=VALUE", help="what a kind of event carries"
    )
    add("--payload", action="store_true", help="add the payload to alerts")
    add("--packet", action="store_true", help="add the frame to alerts")
    add("--show-match", action="store_true", help="add the bytes that matched to alerts")
    add("--checksums", metavar="auto|verify|ignore", help="what to do with wrong checksums")
    add("--filter", metavar="EXPR", help="inspect only the frames that this tcpdump filter keeps")
    add("--set", **repeated, type=_pair, metavar="KEY=VALUE", help="a setting, such as stream.depth=4MiB")
    add("--stats", type=Path, metavar="PATH", help="write the counters here at exit, as JSON")
    return parser


def _absolute(paths: Iterable[str]) -> tuple[str, ...]:
    """Workers have working directories of their own."""
    return tuple(str(Path(path).absolute()) for path in paths)


def rule_source(options: argparse.Namespace) -> RuleSource:
    variables = [(key.removeprefix("var."), text) for key, text in options.set if key.startswith("var.")]
    source = RuleSource(
        paths=_absolute(options.rules),
        variables=variable_pairs(dict(variables + options.var)),
        dialect=options.dialect,
        enable=tuple(options.enable),
        disable=tuple(options.disable),
        policy=options.policy,
        selection=_absolute(options.selection),
    )
    changes: dict[str, Any] = {}
    for key, value in options.set:
        if (name := _RULE_SETTINGS.get(key)) is None:
            continue
        with contextlib.suppress(tomllib.TOMLDecodeError):
            value = tomllib.loads(f"value = {value}")["value"]
        if not isinstance(value, str | list) or (isinstance(value, list) and getattr(source, name) is None):
            raise SettingError(f"--set {key}: expected a string")
        words = word_tuple(value) if name == "datasets" else _absolute(word_tuple(value))
        changes[name] = words[0] if getattr(source, name) is None else words
    return dataclasses.replace(source, **changes)


def engine_settings(options: argparse.Namespace) -> tuple[tuple[str, str], ...]:
    pairs = [pair for pair in options.set if pair[0] not in _RULE_SETTINGS and not pair[0].startswith("var.")]
    pairs += [(f"log-options.{key}", value) for key, value in options.log_option]
    flags = {"payload": options.payload, "packet": options.packet, "show-match": options.show_match}
    pairs += [(key, "true") for key, is_given in flags.items() if is_given]
    if options.checksums:
        pairs.append(("checksums", options.checksums))
    return tuple(pairs)
