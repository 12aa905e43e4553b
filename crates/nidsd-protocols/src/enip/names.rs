//! The names that ODVA gives to codes, spelt as EVE has them.

pub(super) type Names = &'static [(&'static str, u64)];

#[rustfmt::skip]
pub(super) const COMMANDS: Names = &[
    ("nop", 0), ("list_services", 4), ("list_identity", 0x63), ("list_interfaces", 0x64),
    ("register_session", 0x65), ("unregister_session", 0x66), ("send_r_r_data", 0x6f), ("send_unit_data", 0x70),
    ("indicate_status", 0x72), ("cancel", 0x73),
];

#[rustfmt::skip]
pub(super) const STATUSES: Names = &[
    ("success", 0), ("invalid_cmd", 1), ("no_resources", 2), ("incorrect_data", 3), ("invalid_session", 0x64),
    ("invalid_length", 0x65), ("unsupported_prot_rev", 0x69), ("encap_header_error", 0x6a),
];

#[rustfmt::skip]
pub(super) const SEGMENTS: Names = &[
    ("class", 0x20), ("instance", 0x24), ("attribute", 0x30),
];

/// From 0x4b on a code's meaning depends on the class. These are the commonest.
#[rustfmt::skip]
pub(super) const SERVICES: Names = &[
    ("Get Attributes All", 1), ("Set Attributes All", 2), ("Get Attribute List", 3), ("Set Attribute List", 4),
    ("Reset", 5), ("Start", 6), ("Stop", 7), ("Create", 8), ("Delete", 9), ("Multiple Service Packet", 0xa),
    ("Apply Attributes", 0xd), ("Get Attributes Single", 0xe), ("Set Attributes Single", 0x10),
    ("Find Next Object Instance", 0x11), ("Restore", 0x15), ("Save", 0x16), ("No Forward Open", 0x17),
    ("Get Member", 0x18), ("Set Member", 0x19), ("Insert Member", 0x1a), ("Remove Member", 0x1b),
    ("Group Sync", 0x1c), ("Get Connection Point Member List", 0x1d), ("Execute PCCC Service", 0x4b),
    ("Read Data", 0x4c), ("Write Data", 0x4d), ("Read Write Modify Data", 0x4e), ("Read Data Fragmented", 0x52),
    ("Write Data Fragmented", 0x53), ("Forward Open", 0x54),
];

#[rustfmt::skip]
pub(super) const CLASSES: Names = &[
    ("Identity", 1), ("Message Router", 2), ("DeviceNet", 3), ("Assembly", 4), ("Connection", 5),
    ("Connection Manager", 6), ("Register", 7), ("Discrete Input Point", 8), ("Discrete Output Point", 9),
    ("Analog Input Point", 0xa), ("Analog Output Point", 0xb), ("Presence Sensing", 0xe), ("Parameter", 0xf),
    ("Parameter Group", 0x10), ("Group", 0x12), ("Discrete Input Group", 0x1d), ("Discrete Output Group", 0x1e),
    ("Discrete Group", 0x1f), ("Analog Input Group", 0x20), ("Analog Output Group", 0x21),
    ("Analog Group", 0x22), ("Position Sensor", 0x23), ("Position Controller Supervisor", 0x24),
    ("Position Controller", 0x25), ("Block Sequencer", 0x26), ("Command Block", 0x27), ("Motor Data", 0x28),
    ("Control Supervisor", 0x29), ("AC/DC Drive", 0x2a), ("Acknowledge Handler", 0x2b), ("Overload", 0x2c),
    ("Softstart", 0x2d), ("Selection", 0x2e), ("S-Device Supervisor", 0x30), ("S-Analog Sensor", 0x31),
    ("S-Analog Actuator", 0x32), ("S-Single Stage Controller", 0x33), ("S-Gas Calibration", 0x34),
    ("Trip Point", 0x35), ("File", 0x37), ("S-Partial Pressure", 0x38), ("Safety Supervisor", 0x39),
    ("Safety Validator", 0x3a), ("Safety Discrete Output Point", 0x3b), ("Safety Discrete Output Group", 0x3c),
    ("Safety Discrete Input Point", 0x3d), ("Safety Discrete Input Group", 0x3e),
    ("Safety Dual Channel Output", 0x3f), ("S-Sensor Calibration", 0x40), ("Event Log", 0x41),
    ("Motion Device Axis", 0x42), ("Time Sync", 0x43), ("Modbus", 0x44), ("Originator Connection List", 0x45),
    ("Modbus Serial Link", 0x46), ("Device Level Ring (DLR)", 0x47), ("QoS", 0x48),
    ("Safety Analog Input Point", 0x49), ("Safety Analog Input Group", 0x4a),
    ("Safety Dual Channel Analog Input", 0x4b), ("SERCOS III Link", 0x4c), ("Target Connection List", 0x4d),
    ("Base Energy", 0x4e), ("Electrical Energy", 0x4f), ("Non-Electrical Energy", 0x50), ("Base Switch", 0x51),
    ("SNMP", 0x52), ("Power Management", 0x53), ("RSTP Bridge", 0x54), ("RSTP Port", 0x55),
    ("PRP/HSR Protocol", 0x56), ("PRP/HSR Nodes Table", 0x57), ("Safety Feedback", 0x58),
    ("Safety Dual Channel Feedback", 0x59), ("Safety Stop Functions", 0x5a), ("Safety Limit Functions", 0x5b),
    ("Power Curtailment", 0x5c), ("CIP Security", 0x5d), ("EtherNet/IP Security", 0x5e),
    ("Certificate Management", 0x5f), ("PCCC Class", 0x67), ("ControlNet", 0xf0), ("ControlNet Keeper", 0xf1),
    ("ControlNet Scheduling", 0xf2), ("Connection Configuration", 0xf3), ("Port", 0xf4),
    ("TCP/IP Interface", 0xf5), ("Ethernet Link", 0xf6), ("CompoNet", 0xf7), ("CompoNet Repeater", 0xf8),
];

#[rustfmt::skip]
pub(super) const CIP_STATUSES: Names = &[
    ("Success", 0), ("Connection Failure", 1), ("Resource Unavailable", 2), ("Invalid Parameter Value", 3),
    ("Path Segment Error", 4), ("Path Destination Unknown", 5), ("Partial Transfer", 6), ("Connection Lost", 7),
    ("Service Not Supported", 8), ("Invalid Attribute Value", 9), ("Attribute List Error", 0xa),
    ("Already In Requested Mode/State", 0xb), ("Object State Conflict", 0xc), ("Object Already Exists", 0xd),
    ("Attribute Not Settable", 0xe), ("Privilege Violation", 0xf), ("Device State Conflict", 0x10),
    ("Reply Data Too Large", 0x11), ("Fragmentation Of A Primitive Value", 0x12), ("Not Enough Data", 0x13),
    ("Attribute Not Supported", 0x14), ("Too Much Data", 0x15), ("Object Does Not Exist", 0x16),
    ("Service Fragmentation Sequence Not In Progress", 0x17), ("No Stored Attribute Data", 0x18),
    ("Store Operation Failure", 0x19), ("Routing Failure, Request Packet Too Large", 0x1a),
    ("Routing Failure, Response Packet Too Large", 0x1b), ("Missing Attribute List Entry Data", 0x1c),
    ("Invalid Attribute Value List", 0x1d), ("Embedded Service Error", 0x1e), ("Vendor Specific Error", 0x1f),
    ("Invalid Parameter", 0x20), ("Write-Once Value Or Medium Already Written", 0x21),
    ("Invalid Reply Received", 0x22), ("Buffer Overflow", 0x23), ("Invalid Message Format", 0x24),
    ("Key Failure In Path", 0x25), ("Path Size Invalid", 0x26), ("Unexpected Attribute In List", 0x27),
    ("Invalid Member ID", 0x28), ("Member Not Settable", 0x29), ("Group 2 Only Server General Failure", 0x2a),
    ("Unknown Modbus Error", 0x2b), ("Attribute Not Gettable", 0x2c), ("Still Processing", 0xff),
];

/// The commonest of their extended statuses.
#[rustfmt::skip]
pub(super) const CONNECTION_FAILURES: Names = &[
    ("Connection in use or duplicate Forward Open", 0x100),
    ("Transport class and trigger combination not supported", 0x103), ("Ownership conflict", 0x106),
    ("Target connection not found", 0x107), ("Invalid network connection parameter", 0x108),
    ("Invalid connection size", 0x109), ("Target for connection not configured", 0x110),
    ("RPI not supported", 0x111), ("RPI value(s) not acceptable", 0x112), ("Out of connections", 0x113),
    ("Vendor ID or product code mismatch", 0x114), ("Device type mismatch", 0x115),
    ("Revision mismatch", 0x116), ("Invalid produced or consumed application path", 0x117),
    ("Invalid or inconsistent configuration application path", 0x118),
    ("Non-listen only connection not opened", 0x119), ("Target object out of connections", 0x11a),
    ("Connection timed out", 0x203), ("Unconnected request timed out", 0x204), ("Port not available", 0x311),
    ("Link address not valid", 0x312), ("Invalid segment in connection path", 0x315),
];

#[rustfmt::skip]
pub(super) const DEVICE_TYPES: Names = &[
    ("Generic Device (deprecated)", 0), ("AC Drive Device", 2), ("Motor Overload", 3), ("Limit Switch", 4),
    ("Inductive Proximity Switch", 5), ("Photoelectric Sensor", 6), ("General Purpose Discrete I/O", 7),
    ("Resolver", 9), ("Communications Adapter", 0xc), ("Programmable Logic Controller", 0xe),
    ("Position Controller", 0x10), ("DC Drive", 0x13), ("Contactor", 0x15), ("Motor Starter", 0x16),
    ("Softstart Starter", 0x17), ("Human-Machine Interface", 0x18), ("Mass Flow Controller", 0x1a),
    ("Pneumatic Valve(s)", 0x1b), ("Vacuum Pressure Gauge", 0x1c), ("Process Control Value", 0x1d),
    ("Residual Gas Analyzer", 0x1e), ("DC Power Generator", 0x1f), ("RF Power Generator", 0x20),
    ("Turbomolecular Vacuum Pump", 0x21), ("Encoder", 0x22), ("Safety Discrete I/O Device", 0x23),
    ("Fluid Flow Controller", 0x24), ("CIP Motion Drive", 0x25), ("CompoNet Repeater", 0x26),
    ("Mass Flow Controller Enhanced", 0x27), ("CIP Modbus Device", 0x28), ("CIP Modbus Translator", 0x29),
    ("Safety Analog I/O Device", 0x2a), ("Generic Device (keyable)", 0x2b), ("Managed Ethernet Switch", 0x2c),
    ("CIP Motion Safety Drive Device", 0x2d), ("Safety Drive Device", 0x2e), ("CIP Motion Encoder", 0x2f),
    ("CIP Motion Converter", 0x30), ("CIP Motion I/O", 0x31), ("ControlNet Physical Layer Component", 0x32),
    ("Embedded Component", 0xc8),
];

/// The largest of them.
#[rustfmt::skip]
pub(super) const VENDORS: Names = &[
    ("Rockwell Automation/Allen-Bradley", 1), ("Honeywell Inc.", 3), ("Rockwell Automation/Reliance Elec.", 5),
    ("Molex Incorporated", 8), ("Festo Corporation", 26), ("Wago Corporation", 40),
    ("ABB Industrial Systems", 46), ("Omron Corporation", 47), ("Turck Inc.", 48), ("Pepperl + Fuchs", 57),
    ("HMS Industrial Networks AB", 90), ("Beckhoff Automation GmbH", 108),
    ("Mitsubishi Electric Corporation", 161), ("Schneider Automation Inc.", 243), ("Hilscher GmbH", 283),
    ("Bosch Rexroth Corporation, Indramat", 287), ("ifm efector, inc.", 322), ("Fanuc Robotics America", 356),
    ("Keyence Corporation", 367), ("Phoenix Contact", 562), ("FANUC Ltd.", 591), ("SICK AG", 808),
    ("Moxa Networking Co.Ltd.", 991), ("Siemens AG", 1251),
];
