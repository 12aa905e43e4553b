"""The search for many strings at once."""

from collections.abc import Iterable
from typing import NamedTuple

from nidsd import _native
from nidsd.errors import SettingError


class Match(NamedTuple):
    """`data[start:end]` is an occurrence of the pattern with this index."""

    start: int
    end: int
    pattern: int


class Matcher:
    """Compiled patterns, which threads can share. A `str` stands for its UTF-8, and case is ASCII's."""

    def __init__(self, patterns: Iterable[bytes | str], *, ignore_case: bool = False) -> None:
        if isinstance(patterns, str | bytes):
            raise SettingError("give a list of patterns, even of one")
        self._native = _native.Matcher(
            [it.encode() if isinstance(it, str) else it for it in patterns], ignore_case
        )

    def find(self, data: bytes | bytearray) -> list[Match]:
        """Every occurrence, overlapping ones too, in the order of their starts."""
        return list(map(Match._make, self._native.find(data)))
