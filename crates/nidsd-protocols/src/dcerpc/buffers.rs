//! The buffers of DCE/RPC.

use crate::buffer::buffers;
use crate::common;

buffers! {
    from common::END;
    INTERFACE = internal(BOTH, &["dcerpc.iface"],
        "the UUID's 16 bytes, 2 of the major version, then 1 for a call's first fragment or else 0");
    OPNUM = internal(BOTH, &["dcerpc.opnum"], "the operation's number");
    STUB_DATA = bytes(BOTH, &["dcerpc.stub_data", "dce_stub_data"],
        "a call's arguments or results, with its fragments joined").streamed().in_snort()
        .snort_forms(&[SNORT_STUB_DATA]);
    SNORT_STUB_DATA = internal(BOTH, &["snort dce_stub_data"],
        "the same, without the 8 bytes of its header that Suricata counts to a response over TCP").streamed();
    SUMMARY = internal(BOTH, &["dcerpc summary"], "a message's type, call and sizes");
    CONTEXT = internal(BOTH, &["dcerpc context"], "each interface that a bind offers or a call uses");
    RESULTS = internal(BOTH, &["dcerpc results"], "the result for each interface that was offered");
}
