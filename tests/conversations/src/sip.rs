use nidsd_types::AppProtocol::Sip;
use nidsd_types::Buffer::*;

use crate::case::Case;

pub fn cases() -> Vec<Case> {
    let description = [
        (SdpOrigin, "o=- 1 1 IN IP4 a"),
        (SdpSessionName, "s=call"),
        (SdpSessionInfo, "i=about"),
        (SdpUri, "u=/more"),
        (SdpEmail, "e=a@x"),
        (SdpPhoneNumber, "p=+1"),
        (SdpConnection, "c=IN IP4 a"),
        (SdpBandwidth, "b=AS:64"),
        (SdpTime, "t=0 0"),
        (SdpRepeatTime, "r=7d 1h 0"),
        (SdpTimeZone, "z=1 -1h"),
        (SdpKey, "k=prompt"),
        (SdpAttribute, "a=sendrecv"),
        (SdpMedia, "m=audio 1 RTP/AVP 0"),
        (SdpMediaInfo, "i=voice"),
        (SdpMediaConnection, "c=IN IP4 b"),
        (SdpMediaKey, "k=clear:x"),
    ];
    let body = format!("v=0\r\n{}\r\n", description.map(|(_, line)| line).join("\r\n"));
    let headers = format!(
        "Via: one\r\nv: two\r\nf: a\r\nTo: b\r\nUser-Agent: ua\r\nc: application/sdp\r\nl: {}\r\n\r\n",
        body.len()
    );
    let call = |case: Case| {
        let case = case
            .client(format!("OPTIONS sip:b@y SIP/2.0\r\n{headers}{body}"))
            .client("\r\n\r\n")
            .server("SIP/2.0 486 Busy Here\r\n\r\n")
            .gives(SipMethod, ["OPTIONS"])
            .gives(SipUri, ["sip:b@y"])
            .gives(SipRequestLine, ["OPTIONS sip:b@y SIP/2.0"])
            .gives(SipProtocol, ["SIP/2.0"; 2])
            .gives(SipStatusCode, ["486"])
            .gives(SipStatusMessage, ["Busy Here"])
            .gives(SipResponseLine, ["SIP/2.0 486 Busy Here"])
            .gives(SipVia, ["one", "two"])
            .gives(SipFrom, ["a"])
            .gives(SipTo, ["b"])
            .gives(SipUserAgent, ["ua"])
            .gives(SipContentType, ["application/sdp"])
            .gives(SipContentLength, [body.len().to_string()])
            .gives(SipHeader, [headers.as_str(), "\r\n"])
            .gives(SipBody, [&body]);
        description.iter().fold(case, |case, (buffer, line)| case.gives(*buffer, [&line[2..]]))
    };
    vec![
        call(Case::udp("datagrams", 5060, Sip)),
        call(Case::tcp("stream", 5070, Sip)),
        Case::udp("SSDP", 1900, None).client("NOTIFY * HTTP/1.1\r\n\r\n"),
    ]
}
