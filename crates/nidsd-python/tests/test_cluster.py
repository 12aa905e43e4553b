import json
import signal
import subprocess
import sys
from pathlib import Path

import duckdb
import pandas as pd
import psutil
import pyarrow.parquet
import pytest

import rig
import traffic
from nidsd import RulesError, _native
from nidsd.arrow import SCHEMA
from nidsd.cluster.job import Recipe, digest_of
from nidsd.rules import RuleSource

RULES = ("--rules", "test.rules")


def expected_lines(*arguments, status=0):
    return sorted(rig.nidsd(*RULES, *arguments, status=status)[0])


def stamps(folder="out"):
    """A file that is written again gets another."""
    return {path.name: (path.stat().st_ino, path.stat().st_mtime_ns) for path in Path(folder).glob("*.json")}


@pytest.mark.parametrize(
    ("arguments", "shards", "files"),
    [
        (["--pcap", "days", "rotated/eth0-9.pcap", "--separate"], [], 4),
        (["--pcap", "rotated"], [], 3),
        (
            ["--pcap", "days", "--one-stream", "--payload", "--var", "HOME_NET=10.0.0.0/8"],
            ["--shards", "5"],
            6,
        ),
    ],
)
def test_two_workers_give_the_events_counters_and_summary_of_one_nidsd(cluster, arguments, shards, files):
    arguments = [*RULES, *arguments, "--log", "all", "--stats", "stats"]
    expected, expected_words = rig.nidsd(*arguments)
    expected_counters = json.loads(Path("stats").read_text())
    assert set(rig.sids(expected)) == {1, 2, 3, 5}
    assert any('"event_type":"packet"' in line for line in expected)

    said = cluster.scan(*arguments, *shards, "--output", "out")
    assert rig.lines_in("out") == sorted(expected)
    assert len(stamps()) == files
    assert rig.summary_in(said) == rig.summary_in(expected_words)
    assert f"100% read, {files} of {files} tasks done" in said
    assert json.loads(Path("stats").read_text()) | {"uptime": 0} == expected_counters | {"uptime": 0}


def test_the_rotated_capture_needs_both_its_flows_and_its_thresholds_carried_over():
    whole, apart = (rig.sids(expected_lines("--pcap", "rotated", *flags)) for flags in ([], ["--separate"]))
    assert all(whole.count(sid) != apart.count(sid) for sid in (1, 2, 3, 5))


def test_rules_are_compiled_once_for_each_worker(cluster):
    def compilations():
        from nidsd.cluster.job import _compile

        return _compile.cache_info().misses

    before = cluster.client.run(compilations)
    cluster.scan(*RULES, "--pcap", "days", "rotated", "--separate", "--output", "out")
    assert {count - before[it] for it, count in cluster.client.run(compilations).items()} in ({1}, {0, 1})


# Under --one-stream, the file is opened to find its first frame, and then by both shards.
@pytest.mark.parametrize(("mode", "requests"), [("--separate", 1), ("--one-stream", 3)])
def test_a_worker_that_is_killed_in_the_middle_loses_and_doubles_nothing(cluster, mode, requests):
    expected = expected_lines("--pcap", "rotated", "--log", "all", mode)
    with rig.web_server("rotated", held="eth0-10") as server:
        arguments = [*RULES, "--pcap", f"{server.url}/", "--log", "all", mode, "--output", "out"]
        with subprocess.Popen(cluster.command(*arguments)) as scan:
            try:
                rig.wait_until(lambda: len(server.waiting) == requests)
                cluster.process_at(server.waiting[-1]).kill()
                cluster.add_worker()
            finally:
                server.release.set()
    assert scan.returncode == 0
    assert sorted(line.replace(server.url, "rotated") for line in rig.lines_in("out")) == expected
    rig.wait_until(lambda: len(cluster.client.nthreads()) == 2)


def test_a_second_run_does_only_what_is_missing_or_has_changed(cluster):
    def scan_again(*more):
        before = stamps()
        said = cluster.scan(*RULES, "--pcap", "days", "rotated", "--log", "flow", "--output", "out", *more)
        expected, expected_words = rig.nidsd(*RULES, "--pcap", "days", "rotated", "--log", "flow", *more)
        assert rig.lines_in("out") == sorted(expected)
        assert rig.summary_in(said) == rig.summary_in(expected_words)
        return said, sorted(name[:4] for name, stamp in stamps().items() if before.get(name) != stamp)

    Path("days/monday.pcap").unlink()
    all_files = scan_again()[1]
    assert all_files == ["eth0"] * 3 + ["tues", "wedn"]
    assert scan_again()[1] == []

    next(Path("out").glob("*.2-of-2.json")).unlink()
    Path("days/tuesday.pcap").write_bytes(traffic.pcap(traffic.busy_minute(9, traffic.START + 86_400, 20)))
    said, written = scan_again()
    assert written == ["eth0", "eth0", "tues"]
    assert "the captures have changed" in said

    Path("threshold.config").write_text("suppress gen_id 1, sig_id 1\n")
    said, written = scan_again()
    assert written == all_files
    assert "the rules or settings have changed" in said


def test_files_of_other_captures_and_of_the_user_are_left_alone(cluster):
    cluster.scan(*RULES, "--pcap", "days", "--output", "out")
    [monday] = Path("out").glob("monday*")
    copies = [Path("out/notes.txt"), Path(f"{monday}.gz")]
    for path in copies:
        path.write_text("mine")
    said = cluster.scan(*RULES, "--disable", "1", "--pcap", "days/monday.pcap", "--output", "out")
    assert "also keeps the events of 2 files that this run doesn't name, from other rules" in said
    assert all(path.exists() for path in copies)
    others = expected_lines("--pcap", "days/tuesday.pcap", "days/wednesday.pcap")
    assert rig.lines_in("out") == sorted(
        others + expected_lines("--disable", "1", "--pcap", "days/monday.pcap")
    )


def test_a_signal_stops_the_workers_too_and_the_next_run_goes_on(cluster):
    with rig.web_server("days", held="monday") as server:
        arguments = [*RULES, "--pcap", f"{server.url}/", "--separate", "--output", "out"]
        with subprocess.Popen(cluster.command(*arguments)) as scan:
            rig.wait_until(lambda: server.waiting and list(Path("out/.nidsd").glob("*.done")))
            assert "another nidsd-cluster" in cluster.scan(*arguments, status=1)
            scan.send_signal(signal.SIGINT)
        assert scan.returncode == 130
        rig.wait_until(cluster.is_idle)
        assert not list(Path("out").glob("monday*"))
        server.release.set()
        assert "done by an earlier run" in cluster.scan(*arguments)
    assert sorted(it.replace(server.url, "days") for it in rig.lines_in("out")) == expected_lines(
        "-r", "days"
    )


def test_a_bad_capture_is_named_and_tried_again_and_the_others_are_scanned(cluster):
    Path("days/notes.txt").write_text("no capture")
    piece = Path("rotated/eth0-12.pcap")
    piece.write_bytes(piece.read_bytes() + b"\xff" * 40)
    captures = ["--pcap", "days", "rotated", "missing.pcap"]
    for _ in range(2):
        said = cluster.scan(*RULES, *captures, "--output", "out", status=1)
        named = sorted(line.split(": ")[1] for line in said.splitlines() if line.startswith("error: "))
        assert named == ["days/notes.txt", "missing.pcap", "rotated/eth0-12.pcap"]
        assert rig.lines_in("out") == expected_lines(*captures, status=1)
    assert "3 done by an earlier run" in said


def test_a_dataset_that_rules_change_lasts_through_all_captures(cluster):
    Path("test.rules").write_text(
        "alert http any any -> any any (http.uri; dataset:set,uris,type string; sid:1;)\n"
    )
    assert "one worker scans them all" in cluster.scan(*RULES, "-r", "days", "rotated", "-o", "out")
    assert rig.lines_in("out") == expected_lines("-r", "days", "rotated")
    assert len(rig.lines_in("out")) == 2


def test_a_capture_is_not_divided_while_hosts_are_tagged(cluster):
    Path("test.rules").write_text(
        'alert udp any any -> any 7 (content:"mark"; tag:host,5,packets,src; sid:1;)'
    )
    assert "sid 1 tags hosts" in cluster.scan(*RULES, "-r", "rotated", "--log", "packet", "-o", "out")
    assert rig.lines_in("out") == expected_lines("-r", "rotated", "--log", "packet")
    assert len(stamps()) == 1


def test_a_worker_refuses_rules_that_differ_from_the_commands():
    source = RuleSource(paths=("test.rules",))
    recipe = Recipe(source, digest_of(_native.Rules(source)), (), ())
    Path("test.rules").write_text(traffic.RULES.replace("/secret", "/hidden"))
    with pytest.raises(RulesError, match="other rules"):
        recipe.engine()


def test_duckdb_and_pandas_read_the_parquet_as_it_is(cluster):
    Path("days/quiet.pcap").write_bytes(traffic.pcap([]))
    arguments = ["--pcap", "days", "rotated", "--log", "all"]
    cluster.scan(*RULES, *arguments, "--output", "out", "--format", "parquet")
    expected = expected_lines(*arguments)
    assert sorted(pd.read_parquet("out")["eve"]) == expected
    query = "select signature_id from 'out/*.parquet' where event_type = 'alert' and year(timestamp) < 2027"
    assert sorted(sid for (sid,) in duckdb.sql(query).fetchall()) == sorted(rig.sids(expected))
    for path in Path("out").glob("*.parquet"):
        assert pyarrow.parquet.read_schema(path).equals(SCHEMA, check_metadata=True)


def test_the_output_can_be_a_url_that_is_no_local_folder(cluster):
    Path("bucket").mkdir()
    arguments = [*RULES, "--pcap", "rotated", "--output", f"dir://out::file://{Path('bucket').absolute()}"]
    cluster.scan(*arguments)
    assert rig.lines_in("bucket") == expected_lines("--pcap", "rotated")
    assert "3 done by an earlier run" in cluster.scan(*arguments)


def test_with_no_scheduler_it_starts_a_cluster_that_only_this_machine_can_reach():
    with rig.web_server("days", held="monday") as server:
        command = [rig.NIDSD_CLUSTER, *RULES, "--pcap", f"{server.url}/", "--separate", "--output", "out"]
        with psutil.Popen([*command, "--workers", "2"]) as scan:
            try:
                rig.wait_until(lambda: server.waiting)
                processes = [scan, *scan.children(recursive=True)]
                sockets = [socket for process in processes for socket in process.net_connections()]
            finally:
                server.release.set()
    assert scan.returncode == 0
    assert {socket.laddr.ip for socket in sockets} == {"127.0.0.1"}
    assert sum(socket.status == psutil.CONN_LISTEN for socket in sockets) >= 3
    assert sorted(it.replace(server.url, "days") for it in rig.lines_in("out")) == expected_lines(
        "-r", "days"
    )


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["--set", "stream.dept=1"], 2, "did you mean stream.depth?"),
        (["--output", "days/out"], 2, "lies within"),
        (["--stats", "test.rules"], 2, "is also an input"),
        (["--set", "geoip.database=missing.mmdb", "--rules", "missing.rules"], 1, "missing."),
        (["--disable", "re:."], 1, "no rule was loaded"),
        (["--output", "later"], 1, "format of version 2"),
    ],
)
def test_a_mistake_is_named_before_any_cluster_starts(arguments, status, words):
    Path("later/.nidsd").mkdir(parents=True)
    Path("later/.nidsd/manifest").write_text('{"version": 2}')
    said = rig.run(rig.NIDSD_CLUSTER, *RULES, "-r", "days", "-o", "out", *arguments, status=status).stderr
    assert words in said
    assert "starting" not in said
    assert not Path("out").exists()


def test_the_benchmark_runs_and_finds_the_same_alerts():
    Path("all.pcap").write_bytes(traffic.pcap(traffic.busy_minute()))
    benchmark = rig.ROOT / "crates/nidsd-python/benchmark.py"
    said = rig.run(sys.executable, benchmark, "all.pcap", *RULES, "--nidsd", rig.NIDSD, "--runs", "1").stdout
    assert said.count("| 2 Dask workers |") == 2
