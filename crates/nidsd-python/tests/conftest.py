from pathlib import Path

import pytest

import traffic
from rig import Cluster


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    """Each test works in a folder with rules, three unrelated captures, and five pieces of a rotated one."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    Path("test.rules").write_text(traffic.RULES)
    traffic.write_rotated(Path("rotated"), traffic.busy_minute(), 5)
    Path("days").mkdir()
    for day, name in enumerate(["monday", "tuesday", "wednesday"]):
        timed = traffic.busy_minute(day, traffic.START + 86_400 * day, connections=60)
        Path(f"days/{name}.pcap").write_bytes(traffic.pcap(timed))


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    """A scheduler and two workers, each a process of its own."""
    cluster = Cluster(tmp_path_factory.mktemp("cluster"))
    try:
        cluster.start(workers=2)
        yield cluster
    finally:
        cluster.stop()
