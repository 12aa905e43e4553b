"""The manual's examples run, and print what it shows."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest

import rig
from nidsd.arrow import SCHEMA

PYTHON = os.environ.get("EXAMPLE_PYTHON", sys.executable)


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_examples_print_what_the_page_shows(page):
    shutil.copytree(rig.ROOT / "rules", "rules")
    shutil.copytree(rig.ROOT / "examples", "examples")
    blocks = re.findall(r"^```python\n(.*?)^```", (rig.ROOT / page).read_text(), re.MULTILINE | re.DOTALL)
    Path("example.py").write_text("".join(blocks))
    printed = rig.run(PYTHON, "-W", "error", "example.py").stdout.splitlines()
    shown = re.findall(r"^ *# prints: (.*)", "".join(blocks), re.MULTILINE)
    assert shown
    assert [line for line in shown if line not in printed] == []


def test_the_manual_lists_the_columns():
    section = (rig.ROOT / "docs/cluster.md").read_text().partition("## Parquet")[2].partition("\n## ")[0]
    rows = re.findall(r"^\| (`.*?`) \| (.*?) \|", section, re.MULTILINE)
    listed = [(name, kind) for names, kind in rows for name in re.findall("`(.*?)`", names)]
    assert sorted(listed) == sorted((field.name, str(field.type)) for field in SCHEMA)
