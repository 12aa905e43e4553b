import concurrent.futures
import gzip
import json
import os
import random
import signal
import threading
import zipfile
from pathlib import Path

import fsspec
import pytest

import nidsd
import rig
import traffic
from nidsd.arrow import SCHEMA


def lines_of(scan):
    return [line.decode().rstrip("\n") for line in scan.lines()]


@pytest.mark.parametrize(
    ("captures", "one_stream", "flags"),
    [
        ("days", None, []),
        ("days", True, ["--one-stream"]),
        ("rotated", None, []),
        ("rotated", False, ["--separate"]),
    ],
)
def test_a_scan_gives_the_programs_events_and_summary(captures, one_stream, flags):
    expected, said = rig.nidsd("-S", "test.rules", "-r", captures, "--log", "all", *flags)
    scan = nidsd.Engine("test.rules", log="all").scan(captures, one_stream=one_stream)
    assert lines_of(scan) == expected
    assert rig.summary_in(f"{scan.summary}\n") == rig.summary_in(said)
    assert {rule.sid for rule in scan.summary.alerts} == {1, 2, 3, 5}


def test_settings_and_filters_mean_what_they_do_in_the_program():
    settings = {"payload": True, "stream.depth": "4", "log-options.eve.community-id": True}
    flags = ["--payload", "--set", "stream.depth=4", "--log-option", "eve.community-id=true"]
    expected, _ = rig.nidsd("-S", "test.rules", "-r", "days", "--filter", "host 192.0.2.1", *flags)
    events = list(nidsd.Engine("test.rules", settings=settings).scan("days", filter="host 192.0.2.1"))
    assert events == list(map(json.loads, expected))
    assert {"payload", "community_id"} <= events[0].keys()


def test_rules_can_be_chosen_and_given_variables_and_used_twice():
    text = "alert udp any any -> $HOME_NET $PORTS (sid:10;)\nalert udp any any -> any any (sid:11;)"
    rules = nidsd.Rules(text=text, variables={"HOME_NET": "192.0.2.0/24", "$PORTS": [7, 9]}, disable=11)
    ends = [("192.0.2.1", 9), ("192.0.2.1", 8), ("10.0.0.2", 7)]
    frames = [(1.5, traffic.udp("10.0.0.1", address, b"x", port)) for address, port in ends]
    for _ in range(2):
        [event] = nidsd.Engine(rules).scan_frames(frames)
        assert (event["alert"]["signature_id"], event["pcap_cnt"]) == (10, 1)
        assert event["timestamp"] == "1970-01-01T00:00:01.500000+0000"


def test_frames_give_the_events_of_their_file():
    timed, engine = traffic.busy_minute(), nidsd.Engine("test.rules", log=["http", "flow"])
    Path("all.pcap").write_bytes(traffic.pcap(timed))
    of_file, of_frames = engine.scan("all.pcap"), engine.scan_frames(timed, name="all.pcap")
    expected = list(of_file)
    assert list(of_frames) == expected
    assert of_frames.summary.alerts == of_file.summary.alerts

    scanner = engine.scanner(name="all.pcap")
    early = [event for pair in timed[:1000] for event in scanner.push(*pair)] + scanner.flush()
    late = [event for pair in timed[1000:] for event in scanner.push(*pair)] + scanner.finish()
    assert early
    assert early + late == expected
    assert scanner.summary.counters["decoder.pkts"] == len(timed)


def test_the_table_has_a_row_for_each_event():
    Path("odd.rules").write_text('alert udp any any -> any any (msg:"é \\" \t"; sid:4000000000;)')
    engine = nidsd.Engine(["test.rules", "odd.rules"], log="all")
    table, events = engine.scan("days").to_arrow(), list(engine.scan("days"))
    assert table.schema.equals(SCHEMA, check_metadata=True)
    assert "arp" in table["event_type"].to_pylist()
    for row, event in zip(table.to_pylist(), events, strict=True):
        assert json.loads(row.pop("eve")) == event
        assert row.pop("timestamp").strftime("%Y-%m-%dT%H:%M:%S.%f%z") == event["timestamp"]
        assert row == {name: (event | event.get("alert", {})).get(name) for name in row}
    assert engine.scan_frames([]).to_arrow().equals(SCHEMA.empty_table())


def test_urls_are_listed_joined_and_decompressed_like_files():
    timed = traffic.busy_minute(connections=1500)
    traffic.write_rotated(Path("large"), timed, 3)
    with zipfile.ZipFile("large.zip", "w") as archive:
        for number, path in enumerate(Path("large").iterdir()):
            content = path.read_bytes()
            fsspec.filesystem("memory").pipe(
                f"/pieces/{path.name}", content if number else gzip.compress(content)
            )
            archive.write(path)
    engine = nidsd.Engine("test.rules")

    def alerts(captures):
        return [{**event, "pcap_filename": None} for event in engine.scan(captures)]

    with rig.web_server("large") as server:
        for url in ["memory://pieces", "zip://large/*.pcap::file://large.zip", f"{server.url}/"]:
            assert alerts(url) == alerts("large")


def test_a_bad_capture_is_named_after_the_others_events():
    Path("days/notes.txt").write_text("no capture")
    Path("empty").mkdir()
    os.mkfifo("pipe")
    engine, events = nidsd.Engine("test.rules"), []
    with rig.web_server(".") as server:
        url = server.url.replace("//", "//me:hunter2@") + "/gone.pcap"
        scan = engine.scan(["missing.pcap", "days", "empty", "pipe", url, "nothing://x"])
    with pytest.raises(nidsd.CaptureError) as raised:
        events.extend(scan)
    named = [line.partition(": ")[0] for line in str(raised.value).splitlines()]
    assert named == [
        "missing.pcap",
        "days/notes.txt",
        "empty",
        "pipe",
        f"{server.url}/gone.pcap",
        "nothing://x",
    ]
    assert "hunter2" not in str(raised.value)
    with pytest.warns(nidsd.NidsdWarning, match="notes.txt"):
        assert events == list(engine.scan("days", ignore_errors=True))
    assert events


def test_what_may_cost_alerts_is_a_warning():
    with pytest.warns(nidsd.NidsdWarning, match="1 skipped"):
        rules = nidsd.Rules("test.rules", text="\nalert ip any any -> any any (nonsense; sid:9;)")
    assert (rules.loaded, [(it.line, it.sid) for it in rules.skipped]) == (5, [(2, 9)])
    Path("cut.pcap").write_bytes(Path("days/monday.pcap").read_bytes()[:-5])
    with pytest.warns(nidsd.NidsdWarning, match="cut.pcap: it is cut off"):
        assert list(nidsd.Engine(rules).scan("cut.pcap"))


@pytest.mark.parametrize(
    ("call", "kind", "words"),
    [
        (lambda: nidsd.Rules("missing.rules"), nidsd.RulesError, "missing.rules"),
        (lambda: nidsd.Rules(text="alert nonsense"), nidsd.RulesError, "no rule was loaded"),
        (lambda: nidsd.Rules("test.rules", text="alert nonsense", strict=True), nidsd.RulesError, "<text>:1"),
        (lambda: nidsd.Rules("test.rules", dialect="zeek"), nidsd.SettingError, "found `zeek`"),
        (lambda: nidsd.Rules("test.rules", variables={"HOME_NET": "1.2.3"}), nidsd.SettingError, "HOME_NET"),
        (lambda: nidsd.Engine("test.rules", log="dsn"), nidsd.SettingError, "found `dsn`"),
        (lambda: nidsd.Engine("test.rules", settings={"stream.dept": 1}), nidsd.SettingError, "stream.depth"),
        (lambda: nidsd.Engine("test.rules", settings={"stream.depth": -1}), nidsd.SettingError, "a size"),
        (lambda: nidsd.Engine("test.rules").scan("days", filter="tcp and"), nidsd.SettingError, "filter"),
        (lambda: nidsd.Engine("test.rules").scan("days", workers=0), nidsd.SettingError, "workers"),
        (lambda: nidsd.Engine("test.rules").scanner().push(-1, b""), nidsd.SettingError, "time"),
        (lambda: nidsd.Engine("test.rules").scan("days").summary, nidsd.Error, "have been read"),
        (lambda: nidsd.Matcher([b"a", b""]), nidsd.SettingError, "pattern 1 .*is empty"),
        (lambda: nidsd.Matcher("abc"), nidsd.SettingError, "a list"),
    ],
)
def test_errors_have_types_and_name_their_cause(call, kind, words):
    with pytest.raises(kind, match=words):
        call()


def scanning_threads():
    def name(task):
        try:
            return (task / "comm").read_text()
        except OSError:
            return ""

    return [task for task in Path("/proc/self/task").iterdir() if name(task).startswith(("nidsd", "worker-"))]


def test_a_scan_that_is_left_early_stops_and_cannot_be_read_again():
    Path("large.pcap").write_bytes(traffic.pcap(traffic.busy_minute(connections=2000)))
    with nidsd.Engine("test.rules", log="all").scan("large.pcap") as scan:
        events = iter(scan)
        next(events)
        assert scanning_threads()
    rig.wait_until(lambda: not scanning_threads())
    with pytest.raises(nidsd.Error, match="only once"):
        scan.to_arrow()


def interrupt_when(condition):
    """From another thread, which can't run while the GIL is held."""
    # A shell starts a background job with SIGINT ignored, and Python leaves it so.
    signal.signal(signal.SIGINT, signal.default_int_handler)

    def interrupt():
        rig.wait_until(condition)
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=interrupt, daemon=True).start()


def test_ctrl_c_ends_a_scan_that_waits_for_its_capture():
    with rig.web_server("days", held="monday") as server:
        interrupt_when(lambda: server.waiting)
        with pytest.raises(KeyboardInterrupt):
            nidsd.Engine("test.rules").scan(f"{server.url}/monday.pcap").to_arrow()
    rig.wait_until(lambda: not scanning_threads())


def test_ctrl_c_ends_the_wait_for_rules():
    os.mkfifo("slow.rules")
    writer = os.open("slow.rules", os.O_RDWR)
    interrupt_when(scanning_threads)
    with pytest.raises(KeyboardInterrupt):
        nidsd.Rules("slow.rules")
    os.close(writer)
    rig.wait_until(lambda: not scanning_threads())


def test_threads_share_an_engine():
    engine = nidsd.Engine("test.rules")
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: list(engine.scan("rotated", workers=1)), range(4)))
    assert results == [list(engine.scan("rotated"))] * 4


@pytest.mark.parametrize("ignore_case", [False, True])
def test_the_matcher_finds_what_a_plain_search_does(ignore_case):
    chance = random.Random(5)
    patterns = [bytes(chance.choices(b"abAB", k=chance.randint(1, 6))) for _ in range(30)]
    # The search goes a mebibyte at a time, and some matches lie across that.
    offset, text = 2**20 - 100, bytes(chance.choices(b"abAB", k=200))
    fold = bytes.lower if ignore_case else bytes
    expected = [
        (offset + start, offset + start + len(pattern), index)
        for index, pattern in enumerate(patterns)
        for start in range(len(text))
        if fold(text).startswith(fold(pattern), start)
    ]
    assert nidsd.Matcher(patterns, ignore_case=ignore_case).find(bytes(offset) + text) == sorted(expected)
