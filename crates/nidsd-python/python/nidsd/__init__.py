"""Snort 2, Snort 3 and Suricata rules over packet captures.

Load `Rules`, compile them into an `Engine`, and read the events of its `scan`.
"""

from nidsd import _native
from nidsd.engine import Engine, Scanner
from nidsd.errors import CaptureError, Error, NidsdWarning, OutputError, RulesError, SettingError
from nidsd.matcher import Match, Matcher
from nidsd.rules import Problem, Rules
from nidsd.scan import Event, Scan
from nidsd.summary import RuleAlerts, Summary

__version__ = _native.VERSION
__all__ = [
    "CaptureError",
    "Engine",
    "Error",
    "Event",
    "Match",
    "Matcher",
    "NidsdWarning",
    "OutputError",
    "Problem",
    "RuleAlerts",
    "Rules",
    "RulesError",
    "Scan",
    "Scanner",
    "SettingError",
    "Summary",
]
