"""What a scan has counted."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from nidsd import _native


class RuleAlerts(NamedTuple):
    """How often one rule alerted."""

    gid: int
    sid: int
    message: str
    alerts: int


@dataclass(frozen=True)
class Summary:
    """The totals of a scan. As a string, it is the closing summary of the `nidsd` program."""

    counters: dict[str, int]
    """By dotted name, such as `decoder.pkts`."""
    alerts: list[RuleAlerts]
    """The most frequent first."""
    unopened: dict[str, int]
    """How many frames of each kind held no IP packet."""
    warnings: list[str]
    errors: list[str]
    """A line for each capture that could not be read to its end."""
    seconds: float

    @classmethod
    def total(cls, parts: Iterable[Mapping[str, Any]], seconds: float) -> Self:
        """Adds up the outcomes of native scans."""
        counters: Counter[str] = Counter()
        unopened: Counter[str] = Counter()
        by_rule: Counter[tuple[int, int, str]] = Counter()
        # All the shards of a stream say the same of its files, so these are ordered sets.
        warnings: dict[str, None] = {}
        errors: dict[str, None] = {}
        for part in parts:
            counters.update(part["counters"])
            unopened.update(part["unopened"])
            for gid, sid, message, count in part["alerts"]:
                by_rule[gid, sid, message] += count
            warnings.update(dict.fromkeys(part["warnings"]))
            errors.update(dict.fromkeys(part["errors"]))
        alerts = [RuleAlerts(*rule, count) for rule, count in by_rule.items()]
        alerts.sort(key=lambda rule: (-rule.alerts, rule.gid, rule.sid))
        return cls(dict(counters), alerts, dict(unopened), list(warnings), list(errors), seconds)

    def __str__(self) -> str:
        return "\n".join(_native.summary_lines(self.counters, self.alerts, self.unopened, self.seconds))
