"""The Rust side, which is private to the package. Each `output` is a path that gets lines of EVE."""

from collections.abc import Callable, Mapping, Sequence
from typing import BinaryIO, Final, Self, TypeAlias, TypedDict, final, type_check_only

from nidsd.rules import RuleSource

__all__ = [
    "VERSION",
    "Engine",
    "Matcher",
    "Rules",
    "Running",
    "Scanner",
    "Settings",
    "check_filter",
    "list_files",
    "printable",
    "streams",
    "summary_lines",
]

# A local path, or a function that opens a file at an offset.
_Place: TypeAlias = str | Callable[[int], BinaryIO]
# Its name in events, and its size.
_Capture: TypeAlias = tuple[str, int, _Place]
# The file, line, column, sid and reason.
_Problem: TypeAlias = tuple[str, int, int, int | None, str]
# The gid, sid, message and count.
_RuleRow: TypeAlias = tuple[int, int, str, int]

VERSION: Final[str]

@type_check_only
class Outcome(TypedDict):
    counters: dict[str, int]
    alerts: list[_RuleRow]
    unopened: dict[str, int]
    warnings: list[str]
    errors: list[str]

@final
class Rules:
    def __new__(cls, source: RuleSource) -> Self: ...
    @property
    def loaded(self) -> int: ...
    @property
    def skipped(self) -> list[_Problem]: ...
    @property
    def warnings(self) -> list[_Problem]: ...
    @property
    def files(self) -> list[str]: ...
    @property
    def report(self) -> list[str]:
        """The lines that the program prints when it has loaded them."""
    @property
    def refusal(self) -> str | None:
        """Why no scan can use them."""
    @property
    def strict_refusal(self) -> str | None: ...
    @property
    def changing_dataset(self) -> int | None:
        """The sid of a rule that tests a dataset which rules change."""
    @property
    def tagging_hosts(self) -> int | None:
        """The sid of a rule that tags a host."""

@final
class Settings:
    def __new__(cls, log: Sequence[str], pairs: Sequence[tuple[str, str]]) -> Self: ...
    def logs(self, kind: str) -> bool: ...
    @property
    def shows_traffic(self) -> bool:
        """Whether alerts carry payloads or frames."""

@final
class Running:
    @property
    def bytes_read(self) -> int: ...
    def stop(self) -> None: ...
    def wait(self, milliseconds: int) -> Outcome | None: ...

@final
class Scanner:
    def push(self, frames: Sequence[tuple[int, bytes]], link_type: int) -> bytes:
        """Takes frames with their times in nanoseconds, and returns the lines that are ready."""
    def flush(self) -> bytes: ...
    def finish(self) -> tuple[bytes, Outcome]: ...

@final
class Engine:
    def __new__(cls, rules: Rules, settings: Settings) -> Self: ...
    def scanner(self, name: str) -> Scanner: ...
    def scan(
        self,
        captures: Sequence[_Capture],
        one_stream: bool | None,
        workers: int | None,
        output: str,
        filter: str | None,
    ) -> Running: ...
    def scan_streams(self, streams: Sequence[Sequence[_Capture]], output: str, filter: str | None) -> Running:
        """On one thread."""
    def scan_shard(
        self,
        stream: Sequence[_Capture],
        shard: tuple[int, int],
        output: str,
        pending: str,
        filter: str | None,
    ) -> Running:
        """`shard` is an index and a count."""
    def decide_pending(self, pending: Sequence[_Place], output: str) -> Running: ...

@final
class Matcher:
    def __new__(cls, patterns: Sequence[bytes], ignore_case: bool) -> Self: ...
    def find(self, data: bytes | bytearray) -> list[tuple[int, int, int]]: ...

def check_filter(expression: str | None) -> None: ...
def list_files(path: str) -> list[str]:
    """The files under a folder. Any other path, or a folder that gives none, is returned as it is."""

def printable(text: str) -> str: ...
def streams(
    captures: Sequence[_Capture], one_stream: bool | None, settings: Settings
) -> tuple[list[list[str]], list[str]]:
    """The captures' names by stream, and a line for each rotated capture that was recognised."""

def summary_lines(
    counters: Mapping[str, int], alerts: Sequence[_RuleRow], unopened: Mapping[str, int], seconds: float
) -> list[str]: ...
