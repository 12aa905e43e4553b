use nids::Counter;
use nidsd_protocols::{dnp3, enip, iec104, mms, modbus, s7commplus};
use nidsd_testkit::traffic::Capture;
use serde_json::json;

use crate::rig::{connection, logged, numbered, sample, scan};

/// Each row has a rule's options, and how many alerts they raise.
fn assert_alerts(protocol: &str, capture: &Capture, rows: &[(&str, usize)]) {
    for &(options, count) in rows {
        assert_eq!(scan(&numbered(protocol, &[options]), &[], capture).sids().len(), count, "{options}");
    }
}

#[test]
fn modbus_rules_test_a_request() {
    let rows = [
        ("modbus:function 3;", 1),
        ("modbus:function 4;", 0),
        ("modbus:unit 9<>11, function public;", 1),
        ("modbus:unit >10;", 0),
        ("modbus:function !assigned;", 0),
        ("modbus:access read holding, address 101;", 1),
        ("modbus:access read, address >101;", 0),
        ("modbus:access read, address <100;", 0),
        ("modbus:access read input;", 0),
        ("modbus:access write;", 0),
    ];
    assert_alerts("modbus", &sample(modbus::samples::cases(), "a read"), &rows);
    let rows = [
        ("modbus:function 8, subfunction 4;", 1),
        ("modbus:function 8, subfunction 1;", 0),
        ("modbus:function reserved;", 1),
        ("modbus:function 90;", 1),
        ("modbus:function 91;", 0),
    ];
    let name = "diagnostics, identification and a vendor's function";
    assert_alerts("modbus", &sample(modbus::samples::cases(), name), &rows);
}

#[test]
fn modbus_rules_find_the_value_written_to_an_address() {
    let rows = [
        ("modbus:access write coils, address 2, value 1;", 1),
        ("modbus:access write coils, address 32, value 1;", 1),
        ("modbus:access write coils, address 33, value 1;", 0),
        ("modbus:access write coils, address 33, value 0;", 1),
        ("modbus:access write coils, address 37, value 1;", 1),
        ("modbus:access write coils, address 38, value 0;", 0),
        ("modbus:access write holding, address 3, value >257;", 1),
        ("modbus:access write holding, address 2, value >257;", 0),
        ("modbus:access write holding, address 5;", 1),
        ("modbus:access write holding, address 15, value 7;", 1),
        ("modbus:access read holding, address 100;", 1),
        ("modbus:access write holding, address 100;", 0),
    ];
    assert_alerts("modbus", &sample(modbus::samples::cases(), "writes, answered out of order"), &rows);
}

#[test]
fn snorts_modbus_options_read_both_directions() {
    let rows = [
        ("modbus_func:read_holding_registers; modbus_unit:10;", 2),
        ("flow:to_server; modbus_func:3;", 1),
        ("modbus_func:3; modbus_unit:11;", 0),
        (r#"service:modbus; modbus_data; content:"|00 63|", depth 2;"#, 1),
        (r#"modbus_data; content:"|03|"; depth:1;"#, 0),
        (r#"modbus_func:3; content:"|0a 03 04|"; offset:6; depth:3;"#, 1),
    ];
    assert_alerts("tcp", &sample(modbus::samples::cases(), "a read"), &rows);
}

#[test]
fn a_modbus_event_has_the_request_and_its_response() {
    let turns = [[6, 0, 1, 0, 2], [6, 0, 1, 0, 3]].map(|pdu| modbus::samples::message(1, pdu));
    let message = |faults, data| {
        json!({
            "transaction_id": 1, "protocol_id": 0, "unit_id": 10, "function_raw": 6, "function_code": "WrSingleReg",
            "access_type": "WRITE | HOLDING | SINGLE | WRITE_SINGLE", "category": "PUBLIC_ASSIGNED",
            "error_flags": faults, "write": {"address": 1, "data": data},
        })
    };
    let expected = json!({"id": 1, "request": message("NONE", 2), "response": message("DATA_VALUE", 3)});
    assert_eq!(logged("modbus", &[], &connection(502, &turns)), [expected]);
    assert_alerts("modbus", &connection(502, &turns), &[("app-layer-event:modbus.value_mismatch;", 1)]);
}

#[test]
fn raw_rules_see_the_flows_and_cause_no_parsing() {
    for (capture, protocol) in [
        (sample(modbus::samples::cases(), "a read"), "modbus"),
        (sample(dnp3::samples::cases(), "a poll"), "dnp3"),
        (sample(enip::samples::cases(), "a session"), "enip"),
    ] {
        let outcome = scan(&numbered(protocol, &[r#"content:"|00|";"#]), &[], &capture);
        assert_eq!(outcome.members("alert", "app_proto")[0], protocol);
        assert_eq!(outcome.counters[Counter::Transactions], 0);
    }
}

#[test]
fn dnp3_rules_load_in_each_dialects_form() {
    let rows = [
        ("dnp3_func:read;", 1),
        ("dnp3_func:129; dnp3_ind:need_time;", 1),
        ("dnp3_ind:config_corrupt,device_restart;", 1),
        (r#"service:dnp3; dnp3_ind:"config_corrupt device_restart";"#, 1),
        ("dnp3_ind:need_time; dnp3_ind:device_trouble;", 0),
        ("dnp3_obj:32,7;", 1),
        ("dnp3_obj:group 60, var 2;", 1),
        ("dnp3_obj:32,1;", 0),
        // A CRC lies between these bytes on the wire.
        (r#"dnp3_data; content:"|07 01 fe ff|";"#, 1),
        (r#"dnp3.data; content:"|c1 01|"; startswith;"#, 1),
    ];
    assert_alerts("tcp", &sample(dnp3::samples::cases(), "a poll"), &rows);
}

#[test]
fn a_dnp3_event_has_the_points() {
    let capture = sample(dnp3::samples::cases(), "a poll");
    let response = &logged("dnp3", &[], &capture)[1];
    assert_eq!(
        [&response["type"], &response["src"], &response["dst"]],
        [&json!("response"), &json!(10), &json!(1)]
    );
    assert_eq!(response["iin"], json!({"indicators": ["device_restart", "need_time"]}));
    assert_eq!(response["application"]["complete"], true);
    let points = |at: usize| &response["application"]["objects"][at]["points"];
    assert_eq!(
        *points(0),
        json!([{"prefix": 0, "index": 3, "state": 0}, {"prefix": 0, "index": 4, "state": 1}])
    );
    assert_eq!(points(1)[0]["value"], -2);
    let event = json!([{
        "prefix": 9, "index": 9, "online": 1, "restart": 0, "comm_lost": 0, "remote_forced": 0, "local_forced": 0,
        "over_range": 1, "reference_err": 0, "reserved0": 0, "value": 1.5, "timestamp": 513,
    }]);
    assert_eq!(*points(2), event);
    let alerts = scan(&numbered("dnp3", &["dnp3_func:response;"]), &[], &capture);
    assert_eq!(alerts.members("alert", "dnp3"), [json!({"response": response})]);
}

#[test]
fn a_dnp3_event_has_no_password() {
    let events = logged("dnp3", &[], &sample(dnp3::samples::cases(), "a command, a file and strings"));
    assert_eq!(events[1]["application"]["objects"][0]["points"][0]["username"], "ann");
    assert!(!json!(events).to_string().contains("secret"));
}

#[test]
fn enip_rules_test_a_devices_identity() {
    let capture = sample(enip::samples::cases(), "an identity");
    let rows = [
        ("enip_command:list_identity; enip.status:success;", 2),
        ("enip.vendor_id:1; enip.revision:0x403; enip.serial:>76;", 1),
        (r#"enip.product_name; content:"Bridge";"#, 1),
        ("enip.device_type:14;", 0),
        ("service:cip; enip_req; enip_command:99;", 1),
        ("enip_rsp; flow:to_server;", 0),
        ("cip_req;", 0),
    ];
    assert_alerts("udp", &capture, &rows);
    let identity = json!({
        "protocol_version": 1, "revision": "4.3", "vendor_id": "Rockwell Automation/Allen-Bradley",
        "device_type": "Communications Adapter", "product_code": 58, "status": 48, "serial": 77,
        "product_name": "Bridge", "state": 3,
    });
    let request = json!({"command": "list_identity", "status": "success"});
    let response = json!({"command": "list_identity", "status": "success", "identity": identity});
    assert_eq!(logged("enip", &[], &capture), [json!({"request": request, "response": response})]);
}

#[test]
fn cip_rules_and_events_reach_the_messages_in_a_bundle() {
    let capture = sample(enip::samples::cases(), "several services at once");
    let rows = [
        ("cip_service:16,245,5;", 1),
        ("cip_service:16,1;", 0),
        ("cip_service:3,1,7;", 1),
        ("cip_service:16,245,!5;", 0),
        ("enip.status:0; cip_service:16;", 2),
        ("service:cip; cip_service:15<>17;", 1),
        ("service:cip; cip_service:>16;", 0),
        ("cip_req; cip_class:245; cip_instance:1; cip_attribute:4<=>5;", 1),
        ("cip_rsp; cip_status:15;", 1),
        ("enip.cip_status:1;", 0),
    ];
    assert_alerts("tcp", &capture, &rows);
    let event = &logged("enip", &[], &capture)[0];
    assert_eq!(event["request"]["cip"]["multiple"][0]["class_name"], "TCP/IP Interface");
    let refusal = json!({"service": "Set Attributes Single", "status": "Privilege Violation"});
    assert_eq!(event["response"]["cip"]["multiple"][0], refusal);
}

#[test]
fn enip_has_frames() {
    let rows = [
        (r#"frame:hdr; content:"|70 00|"; startswith; bsize:24;"#, 2),
        (r#"frame:pdu; content:"|70 00|"; startswith; content:"|83 00 00 00|"; endswith;"#, 1),
        (r#"frame:data; content:"|00 00 02 00 a1|"; offset:4; depth:5;"#, 2),
        (r#"frame:enip.enip.item; content:"|a1 00 04 00|"; bsize:8;"#, 2),
        (r#"frame:cip; content:"|0a 02 20 02|"; startswith; bsize:33;"#, 1),
        (r#"frame:cip; content:"|10 03 20 f5|"; startswith; bsize:9;"#, 1),
    ];
    assert_alerts("enip", &sample(enip::samples::cases(), "several services at once"), &rows);
}

#[test]
fn snorts_options_read_s7commplus_mms_and_iec104() {
    let rows = [
        ("service:s7commplus; s7commplus_opcode:request; s7commplus_func:createobject;", 1),
        ("s7commplus_func:0x542;", 1),
        ("s7commplus_func:explore;", 0),
        (r#"s7commplus_content; content:"ServerSession";"#, 1),
    ];
    assert_alerts("tcp", &sample(s7commplus::samples::cases(), "a session"), &rows);
    let rows = [
        (r#"service:mms; mms_data; content:"|a8|", depth 1;"#, 1),
        (r#"flow:to_server; content:"|a0|"; mms_func:get_name_list;"#, 1),
        ("mms_func:76;", 1),
        ("mms_func:write;", 0),
    ];
    assert_alerts("tcp", &sample(mms::samples::cases(), "a session"), &rows);
    let rows = [
        ("service:iec104; iec104_apci_type:unnumbered_control_function;", 2),
        ("iec104_apci_type:s;", 1),
        ("iec104_apci_type:I; iec104_asdu_func:c_sc_na_1;", 1),
        ("iec104_asdu_func:C_RP_NA_1;", 0),
    ];
    assert_alerts("tcp", &sample(iec104::samples::cases(), "an interrogation and a command"), &rows);
}
