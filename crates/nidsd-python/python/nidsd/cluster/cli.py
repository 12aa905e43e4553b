"""The entry point of `nidsd-cluster`."""

import argparse
import importlib.util
import signal
import sys

from nidsd.cluster.options import parser
from nidsd.errors import Error, SettingError


class _Stopped(KeyboardInterrupt):
    def __init__(self, number: int) -> None:
        self.number = number


def _stop(number: int, _frame: object) -> None:
    # A second signal ends the process at once.
    signal.signal(number, signal.SIG_DFL)
    raise _Stopped(number)


def main() -> int:
    options: argparse.Namespace = parser().parse_args()
    if not all(map(importlib.util.find_spec, ("cryptography", "distributed", "tqdm"))):
        print(
            "error: nidsd-cluster needs Dask; install nidsd with its extra, nidsd[cluster]", file=sys.stderr
        )
        return 1
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _stop)

    from nidsd.captures import describe
    from nidsd.cluster.command import scan
    from nidsd.cluster.console import say

    try:
        return 0 if scan(options) else 1
    except _Stopped as stopped:
        say("warning: a signal stopped the scan; the same command does the rest")
        return 128 + stopped.number
    except (Error, OSError) as error:
        say(f"error: {error if isinstance(error, Error) else describe(error)}")
        return 2 if isinstance(error, SettingError) else 1
