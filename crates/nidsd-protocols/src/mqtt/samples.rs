//! Conversations, for the tests and as the seeds of the fuzzer.

use nidsd_types::{Counter, Direction};

use super::buffers::*;
use crate::bytes;
use crate::common::EVENT;
use crate::sample::{Case, Step, prefixed};

fn variable(number: usize) -> Vec<u8> {
    if number < 0x80 { vec![number as u8] } else { bytes![[number as u8 | 0x80], variable(number >> 7)] }
}

fn sized(body: impl AsRef<[u8]>) -> Vec<u8> {
    bytes![variable(body.as_ref().len()), body]
}

fn text(text: &str) -> Vec<u8> {
    prefixed(2, text)
}

fn packet(first: u8, body: impl AsRef<[u8]>) -> Vec<u8> {
    bytes![[first], sized(body)]
}

fn connect() -> Vec<u8> {
    packet(0x10, bytes![text("MQTT"), [4, 2, 0, 60], text("lamp")])
}

fn publish(topic: &str, message: impl AsRef<[u8]>) -> Vec<u8> {
    packet(0x30, bytes![text(topic), message])
}

fn connected(name: &'static str) -> Case {
    Case::tcp(name, 1883, "mqtt").client(connect()).server([0x20, 2, 0, 0])
}

pub fn cases() -> Vec<Case> {
    let properties =
        sized(bytes![[33, 0, 20, 11, 0x81, 1, 38], text("room"), text("hall"), [22], text("token")]);
    let will = bytes![sized([24, 0, 0, 0, 9]), text("lamp/state"), text("gone")];
    let login =
        bytes![text("MQTT"), [5, 0xc6, 0, 60], properties, text("lamp"), will, text("ann"), text("hunter2")];
    let assured = |id: u8| packet(0x34, bytes![text("a"), [0, id], "x"]);
    let long = publish("log", [b'x'; 300]);
    vec![
        Case::tcp("version 5", 9999, "mqtt")
            .client(packet(0x10, login))
            .server(packet(0x20, bytes![[1, 0], sized([34, 0, 10])]))
            .client(packet(0x82, bytes![[0, 1, 0], text("lamp/+"), [1], text("#"), [0]]))
            .server(packet(0x90, [0, 1, 0, 1, 0x87]))
            .server(packet(0x33, bytes![text("lamp/set"), [0, 7, 0], "on"]))
            .client(packet(0x40, [0, 7]))
            .client(packet(0xa2, bytes![[0, 2, 0], text("lamp/+")]))
            .server(packet(0xb0, [0, 2, 0, 17]))
            .server(packet(0xe0, bytes![[0x8b], sized(bytes![[31], text("bye")])]))
            .gives_numbers(TYPE, [1, 2, 8, 9, 3, 4, 10, 11, 14])
            .gives_numbers(QOS, [0, 0, 1, 0, 1, 0, 1, 0, 0])
            .gives_numbers(FLAGS, [0, 0, 2, 0, 3, 0, 2, 0, 0])
            .gives_numbers(VERSION, [5; 5])
            .gives_numbers(REASON_CODE, [0, 1, 0x87, 0, 17, 0x8b])
            .gives_numbers(SESSION_PRESENT, [1])
            .gives_numbers(CONNECT_FLAGS, [0xc6])
            .gives(CLIENT_ID, ["lamp"])
            .gives(USER, ["ann"])
            .gives(PASSWORD, ["hunter2"])
            .gives(WILL_TOPIC, ["lamp/state"])
            .gives(WILL_MESSAGE, ["gone"])
            .gives(SUBSCRIBED, ["lamp/+", "#"])
            .gives(UNSUBSCRIBED, ["lamp/+"])
            .gives(TOPIC, ["lamp/set"])
            .gives(MESSAGE, ["on"])
            .counts(Counter::Transactions, 5)
            .lacks(EVENT),
        Case::tcp("version 3.1", 1883, "mqtt")
            .client(packet(0x10, bytes![text("MQIsdp"), [3, 0xc2, 0, 60], text("old")]))
            .server([0x20, 2, 0, 0])
            .client(assured(1))
            .server([0x50, 2, 0, 1])
            .client([0x62, 2, 0, 1])
            .server([0x70, 2, 0, 1])
            .client([0xc0, 0, 0xe0, 0])
            .gives(PROTOCOL_NAME, ["MQIsdp"])
            .counts(Counter::Transactions, 4)
            .lacks(EVENT),
        connected("a long packet")
            .with_option("mqtt.max-msg-length", 200)
            .client(bytes![long, publish("log", [b'y'; 195])])
            .gives(MESSAGE, [[b'x'; 195], [b'y'; 195]])
            .counts(Counter::UnparsedBytes, 105),
        connected("gaps")
            .client(&long[..20])
            .step(Step::Gap(Direction::ToServer, 100))
            .client(bytes![&long[120..], publish("a", "next")])
            .step(Step::Gap(Direction::ToServer, 50))
            .client(bytes!["xx1\0", [0xc0, 0], publish("b", "found")])
            .server([0x40, 2, 0, 9])
            .gives(MESSAGE, ["xxxxxxxxxxxx", "next", "found"])
            .lacks(EVENT),
        Case::tcp("a packet before CONNECT", 1883, "mqtt")
            .client(publish("a", "x"))
            .server([0x20, 2, 0, 0])
            .gives(PACKET, [publish("a", "x"), vec![0x20, 2, 0, 0]])
            .gives(CONTEXT, [[0, 0], [1, 0]])
            .gives(EVENT, [NOT_CONNECTED, MISSING_CONNECT]),
        Case::tcp("a packet on another port", 9999, None).client(publish("a", "x")),
        connected("packets out of turn")
            .server([0x40, 2, 0, 9, 0x90, 3, 0, 9, 0, 0xb0, 2, 0, 9])
            .client(connect())
            .gives(EVENT, [MISSING_PUBLISH, MISSING_SUBSCRIBE, MISSING_UNSUBSCRIBE, SECOND_CONNECT]),
        connected("bad packets")
            .client(bytes![[0, 0], packet(0x36, bytes![text("a"), [0, 1]]), assured(0), [0x30, 2, 0, 9]])
            .client([0x30, 0x80, 0x80, 0x80, 0x80])
            .gives(EVENT, [UNASSIGNED_TYPE, INVALID_QOS, MISSING_ID, MALFORMED, MALFORMED]),
        connected("too much at once")
            .with_option("mqtt.max-tx", 2)
            .with_option("mqtt.max-messages", 2)
            .client([1, 2, 3, 4].map(assured).concat())
            .server([0x50, 2, 0, 4].repeat(2))
            .gives(EVENT, [MANY_TRANSACTIONS, MANY_PACKETS])
            .counts(Counter::TransactionsEvicted, 2),
        Case::tcp("many properties", 1883, "mqtt")
            .client(packet(0x10, bytes![text("MQTT"), [5, 2, 0, 60], sized([1, 0].repeat(257)), text("a")]))
            .gives(EVENT, [MANY_PROPERTIES]),
    ]
}
