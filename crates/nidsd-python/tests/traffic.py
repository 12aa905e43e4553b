"""Builds the tests' captures and rules."""

import ipaddress
import random
import struct

START = 1_767_225_600
SYN, ACK, FIN = 0x02, 0x10, 0x01

# A plain rule, and one of each kind whose alerts depend on other address pairs.
RULES = """\
alert http any any -> any any (msg:"a secret"; http.uri; content:"/secret"; sid:1;)
alert tcp any any -> any 80 (msg:"limited"; flow:established; content:"GET"; \
threshold: type limit, track by_dst, count 3, seconds 20; sid:2;)
alert udp any any -> any 7 (msg:"counted"; detection_filter: track by_dst, count 5, seconds 15; sid:3;)
alert udp any any -> any 7 (msg:"marks"; content:"mark"; xbits:set,seen,track ip_src,expire 30; \
noalert; sid:4;)
alert http any any -> any any (msg:"marked"; http.method; content:"GET"; xbits:isset,seen,track ip_src; \
tag:session,2,packets; sid:5;)
"""


def checksum(data):
    total = sum(struct.unpack(f"!{(len(data) + 1) // 2}H", data + b"\0" * (len(data) % 2)))
    return struct.pack("!H", 0xFFFF - total % 0xFFFF)


def frame(protocol, source, destination, body, checksum_at):
    ends = ipaddress.ip_address(source).packed + ipaddress.ip_address(destination).packed
    of_body = checksum(ends + struct.pack("!HH", protocol, len(body)) + body)
    body = body[:checksum_at] + of_body + body[checksum_at + 2 :]
    start = struct.pack("!BBHIBB", 0x45, 0, 20 + len(body), 0, 64, protocol)
    return b"\2" * 6 + b"\4" * 6 + b"\x08\0" + start + checksum(start + ends) + ends + body


def udp(source, destination, payload, port=7):
    return frame(17, source, destination, struct.pack("!4H", 40000, port, 8 + len(payload), 0) + payload, 6)


def connection(client, server, port, pieces):
    """The frames of a connection to port 80. Each piece is whether the client sends it, and its bytes."""
    numbers = {True: 1000, False: 5000}
    steps = [(True, SYN, b""), (False, SYN | ACK, b""), (True, ACK, b"")]
    steps += [(is_client, ACK, data) for is_client, data in pieces]
    steps += [(True, FIN | ACK, b""), (False, FIN | ACK, b""), (True, ACK, b"")]
    for is_client, flags, data in steps:
        way = 1 if is_client else -1
        acknowledged = numbers[not is_client] if flags & ACK else 0
        fields = (*(port, 80)[::way], numbers[is_client], acknowledged, 0x50, flags, 65535, 0, 0)
        yield frame(6, *(client, server)[::way], struct.pack("!HHIIBBHHH", *fields) + data, 16)
        numbers[is_client] += len(data) + bool(flags & (SYN | FIN))


def busy_minute(seed=1, start=START, connections=240):
    """Timed frames of slow connections that overlap, so that any cut goes through some of them."""
    chance, timed = random.Random(seed), []
    for number in range(connections):
        client, begins = f"10.0.0.{chance.randrange(1, 40)}", start + chance.uniform(0, 60)
        request = b"GET %b HTTP/1.1\r\nHost: shop.example\r\n\r\n" % chance.choice([b"/secret", b"/open"])
        response = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"
        pieces = [(True, request[:8]), (True, request[8:]), (False, response)]
        frames = connection(client, f"192.0.2.{chance.randrange(1, 4)}", 1024 + number, pieces)
        timed += [(begins + step, it) for step, it in enumerate(frames)]
        sender, payload = f"10.0.0.{chance.randrange(1, 40)}", chance.choice([b"mark", b"ping", b"ping"])
        timed.append((begins, udp(sender, "198.51.100.7", payload)))
    arp = b"\xff" * 6 + b"\4" * 6 + b"\x08\x06" + b"\0\1\x08\0\6\4\0\1" + bytes(20)
    return sorted([(round(time, 6), it) for time, it in timed] + [(start + 30, arp)])


def pcap(timed):
    records = (
        struct.pack("<4I", *divmod(round(time * 1e6), 10**6), len(it), len(it)) + it for time, it in timed
    )
    return struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 1) + b"".join(records)


def write_rotated(folder, timed, count):
    folder.mkdir()
    step = -(-len(timed) // count)
    for number in range(count):
        (folder / f"eth0-{number + 8}.pcap").write_bytes(pcap(timed[number * step : (number + 1) * step]))
