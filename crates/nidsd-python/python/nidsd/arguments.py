"""Arguments that take one value or several."""

import os
from collections.abc import Iterable
from typing import TypeAlias

StrPath: TypeAlias = str | os.PathLike[str]
Paths: TypeAlias = StrPath | Iterable[StrPath]
Words: TypeAlias = str | int | Iterable[str | int]


def path_tuple(paths: Paths) -> tuple[str, ...]:
    return tuple(os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths))


def word_tuple(words: Words) -> tuple[str, ...]:
    return tuple(map(str, [words] if isinstance(words, str | int) else words))
