"""Loading rules."""

import os
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from nidsd import _native
from nidsd.arguments import Paths, StrPath, Words, path_tuple, word_tuple
from nidsd.errors import NidsdWarning, RulesError


@dataclass(frozen=True)
class RuleSource:
    """Where rules come from and how they are read. Unlike loaded rules, it can be sent to another process."""

    paths: tuple[str, ...] = ()
    text: str | None = None
    variables: tuple[tuple[str, str], ...] = ()
    dialect: str = "auto"
    enable: tuple[str, ...] = ()
    disable: tuple[str, ...] = ()
    policy: str | None = None
    selection: tuple[str, ...] = ()
    config_files: tuple[str, ...] = ()
    datasets: tuple[str, ...] = ()
    iprep_categories: str | None = None
    iprep_files: tuple[str, ...] = ()
    geoip: str | None = None


class Problem(NamedTuple):
    """What is wrong with one rule or line."""

    file: str
    line: int
    column: int
    sid: int | None
    reason: str

    def __str__(self) -> str:
        rule = "" if self.sid is None else f"sid {self.sid}: "
        return _native.printable(f"{self.file}:{self.line}:{self.column}: {rule}{self.reason}")


def variable_pairs(variables: Mapping[str, Words]) -> tuple[tuple[str, str], ...]:
    """Each name without its `$`, and each list in the syntax of rules."""

    def spell(value: Words) -> str:
        return str(value) if isinstance(value, str | int) else f"[{','.join(word_tuple(value))}]"

    return tuple((name.lstrip("$"), spell(value)) for name, value in variables.items())


def accept(rules: _native.Rules, *, strict: bool) -> None:
    if refusal := rules.refusal or (rules.strict_refusal if strict else None):
        first = f"; first: {Problem(*rules.skipped[0])}" if rules.skipped else ""
        raise RulesError(refusal + first)


class Rules:
    """Loaded rules, ready to be compiled into an `Engine`.

    `paths` are what `nidsd --rules` takes, and `text` is rules from memory. A rule that is wrong or
    unsupported is skipped with a warning, or under `strict` raises `RulesError`.
    """

    def __init__(
        self,
        paths: Paths = (),
        *,
        text: str | None = None,
        variables: Mapping[str, Words] | None = None,
        dialect: Literal["auto", "snort2", "snort3", "suricata"] = "auto",
        strict: bool = False,
        enable: Words = (),
        disable: Words = (),
        policy: str | None = None,
        selection: Paths = (),
        config_files: Paths = (),
        datasets: Words = (),
        iprep_categories: StrPath | None = None,
        iprep_files: Paths = (),
        geoip: StrPath | None = None,
    ) -> None:
        source = RuleSource(
            paths=path_tuple(paths),
            text=text,
            variables=variable_pairs(variables or {}),
            dialect=dialect,
            enable=word_tuple(enable),
            disable=word_tuple(disable),
            policy=policy,
            selection=path_tuple(selection),
            config_files=path_tuple(config_files),
            datasets=word_tuple(datasets),
            iprep_categories=None if iprep_categories is None else os.fspath(iprep_categories),
            iprep_files=path_tuple(iprep_files),
            geoip=None if geoip is None else os.fspath(geoip),
        )
        self._native = _native.Rules(source)
        accept(self._native, strict=strict)
        if skipped := self.skipped:
            message = f"{self._native.report[-1]}; Rules.skipped lists them. First: {skipped[0]}"
            warnings.warn(message, NidsdWarning, stacklevel=2)

    @property
    def loaded(self) -> int:
        """How many rules are in force."""
        return self._native.loaded

    @property
    def skipped(self) -> list[Problem]:
        """The rules that didn't load."""
        return [Problem(*row) for row in self._native.skipped]

    @property
    def warnings(self) -> list[Problem]:
        """Remarks on what did load."""
        return [Problem(*row) for row in self._native.warnings]

    @property
    def files(self) -> list[str]:
        """Every file that was read, includes and datasets too."""
        return self._native.files

    def __repr__(self) -> str:
        return f"<nidsd.Rules: {self._native.report[-1]}>"
