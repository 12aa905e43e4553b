"""What every task of a run has in common."""

import functools
import hashlib
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from nidsd import _native
from nidsd.cluster.folder import Folder
from nidsd.errors import RulesError
from nidsd.rules import RuleSource


def digest_of(rules: _native.Rules) -> str:
    """A hash of every file that the rules were read from, and of the version that read them."""
    digest = hashlib.sha256(_native.VERSION.encode())
    for path in filter(Path.is_file, map(Path, rules.files)):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


@dataclass(frozen=True)
class Recipe:
    """All that goes into an engine."""

    source: RuleSource
    digest: str
    log: tuple[str, ...]
    settings: tuple[tuple[str, str], ...]

    def native_settings(self) -> _native.Settings:
        return _native.Settings(self.log, self.settings)

    def engine(self) -> _native.Engine:
        """This process's engine. While one thread compiles it, the others wait."""
        with _compiling:
            return _compile(self)


_compiling = threading.Lock()


# A worker may serve a few runs at once.
@functools.lru_cache(maxsize=3)
def _compile(recipe: Recipe) -> _native.Engine:
    rules = _native.Rules(recipe.source)
    if digest_of(rules) != recipe.digest:
        raise RulesError(
            "a worker has other rules, or another version of nidsd; give all machines the same, "
            "and leave the rules unchanged during a run"
        )
    return _native.Engine(rules, recipe.native_settings())


@dataclass(frozen=True)
class Job:
    recipe: Recipe
    filter: str | None
    format: Literal["eve", "parquet"]
    folder: Folder

    def key(self) -> str:
        """It changes with anything but the captures that could change the output."""
        return hashlib.sha256(repr((self.recipe, self.filter, self.format)).encode()).hexdigest()

    def events_file(self, task: str) -> str:
        return f"{task}.{'json' if self.format == 'eve' else 'parquet'}"
