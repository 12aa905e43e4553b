//! The table of application protocols and of the buffers that their parsers fill.
//!
//! A row is all that the rule parser needs: its names become rule keywords.

mod vocabulary;

use crate::Directions;

/// How rules read a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BufferKind {
    /// Each name is a sticky keyword, and `content`, `pcre` and the like follow it.
    Bytes,
    /// Eight big-endian bytes. Each name is a keyword that takes a comparison, as in `dns.rcode:>0`.
    Number,
    /// A word. Each name is a keyword that takes a list of words, as in `ssl_state:client_hello`.
    Word,
    /// Reached only through a keyword with its own code in `nidsd-rules`.
    Internal,
}

macro_rules! protocols {
    ($($variant:ident [$name:literal $(, $alias:literal)*];)*) => {
        /// An application protocol that nidsd recognises.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum AppProtocol {
            $(#[doc = concat!("`", $name, "`")] $variant,)*
        }

        impl AppProtocol {
            /// Every protocol.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its name in EVE's `app_proto`.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// The protocol that a rule's header or `service:` calls `name`.
            pub fn from_name(name: &str) -> Option<Self> {
                match name { $($name $(| $alias)* => Some(Self::$variant),)* _ => None }
            }
        }
    };
}

macro_rules! buffers {
    ($($variant:ident $kind:ident $directions:ident [$($protocol:ident),*] [$($name:literal),+];)*) => {
        /// A part of a protocol message that rules can test. A message may hold several values of one.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Buffer { $($variant,)* }

        impl Buffer {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its keyword, then the older spellings.
            pub const fn names(self) -> &'static [&'static str] {
                match self { $(Self::$variant => &[$($name),+],)* }
            }

            pub const fn kind(self) -> BufferKind {
                match self { $(Self::$variant => BufferKind::$kind,)* }
            }

            /// The directions whose messages can hold it.
            pub const fn directions(self) -> Directions {
                match self { $(Self::$variant => Directions::$directions,)* }
            }

            /// The protocols that fill it. Empty means any.
            pub const fn protocols(self) -> &'static [AppProtocol] {
                match self { $(Self::$variant => &[$(AppProtocol::$protocol),*],)* }
            }
        }
    };
}

protocols! {
    Http ["http", "http1"];
    Http2 ["http2"];
    Dns ["dns"];
    Tls ["tls", "ssl"];
    Quic ["quic"];
    Ssh ["ssh"];
    Ftp ["ftp"];
    FtpData ["ftp-data"];
    Smtp ["smtp"];
    Smb ["smb", "netbios-ssn"];
    Dcerpc ["dcerpc"];
    Sip ["sip"];
    Imap ["imap"];
    Pop3 ["pop3"];
}

buffers! {
    // The name of an anomaly, as `app-layer-event` spells it: `http.unable_to_match_response_to_request`.
    AppEvent Word BOTH [] ["app-layer-event"];
    FileData Bytes BOTH [Http, Http2, Smtp, FtpData, Smb] ["file.data", "file_data"];
    FileName Bytes BOTH [Http, Http2, Smtp, FtpData, Smb] ["file.name"];

    HttpMethod Bytes TO_SERVER [Http, Http2] ["http.method"];
    HttpUri Bytes TO_SERVER [Http, Http2] ["http.uri"];
    HttpRawUri Bytes TO_SERVER [Http, Http2] ["http.uri.raw"];
    HttpRequestLine Bytes TO_SERVER [Http, Http2] ["http.request_line", "http_request_line"];
    HttpHost Bytes TO_SERVER [Http, Http2] ["http.host"];
    HttpRawHost Bytes TO_SERVER [Http, Http2] ["http.host.raw"];
    HttpUserAgent Bytes TO_SERVER [Http, Http2] ["http.user_agent"];
    HttpAccept Bytes TO_SERVER [Http, Http2] ["http.accept", "http_accept"];
    HttpAcceptEncoding Bytes TO_SERVER [Http, Http2] ["http.accept_enc", "http_accept_enc"];
    HttpAcceptLanguage Bytes TO_SERVER [Http, Http2] ["http.accept_lang", "http_accept_lang"];
    HttpReferer Bytes TO_SERVER [Http, Http2] ["http.referer", "http_referer"];
    HttpRequestHeader Bytes TO_SERVER [Http, Http2] ["http.request_header", "http_request_header"];
    HttpRequestBody Bytes TO_SERVER [Http, Http2] ["http.request_body"];
    HttpProtocol Bytes BOTH [Http, Http2] ["http.protocol", "http_protocol"];
    HttpStart Bytes BOTH [Http] ["http.start", "http_start"];
    HttpHeader Bytes BOTH [Http, Http2] ["http.header"];
    HttpRawHeader Bytes BOTH [Http, Http2] ["http.header.raw"];
    HttpHeaderNames Bytes BOTH [Http, Http2] ["http.header_names", "http_header_names"];
    HttpCookie Bytes BOTH [Http, Http2] ["http.cookie"];
    HttpConnection Bytes BOTH [Http, Http2] ["http.connection", "http_connection"];
    HttpContentType Bytes BOTH [Http, Http2] ["http.content_type", "http_content_type"];
    HttpContentLength Bytes BOTH [Http, Http2] ["http.content_len", "http_content_len"];
    HttpStatusCode Bytes TO_CLIENT [Http, Http2] ["http.stat_code"];
    HttpStatusMessage Bytes TO_CLIENT [Http, Http2] ["http.stat_msg"];
    HttpResponseLine Bytes TO_CLIENT [Http, Http2] ["http.response_line", "http_response_line"];
    HttpResponseHeader Bytes TO_CLIENT [Http, Http2] ["http.response_header", "http_response_header"];
    HttpServer Bytes TO_CLIENT [Http, Http2] ["http.server"];
    HttpLocation Bytes TO_CLIENT [Http, Http2] ["http.location"];

    // A number: the bytes of the body as they were sent, for the logs.
    HttpBodyLength Internal TO_CLIENT [Http, Http2] ["http body length"];

    // Snort normalises these differently from Suricata; docs/rules.md has the table.
    Snort2Uri Internal TO_SERVER [Http, Http2] ["snort2 http_uri"];
    Snort2Header Internal BOTH [Http, Http2] ["snort2 http_header"];
    Snort3Uri Internal TO_SERVER [Http, Http2] ["snort3 http_uri"];
    Snort3Header Internal BOTH [Http, Http2] ["snort3 http_header"];
    Snort3Cookie Internal BOTH [Http, Http2] ["snort3 http_cookie"];
    Snort3ClientBody Internal TO_SERVER [Http, Http2] ["snort3 http_client_body"];
    // A whole body of either direction, de-chunked and decompressed but not split into files.
    Snort3Body Internal BOTH [Http, Http2] ["snort3 http_raw_body"];

    DnsQuery Bytes TO_SERVER [Dns] ["dns.query", "dns_query"];
    DnsOpcode Number BOTH [Dns] ["dns.opcode"];
    DnsRcode Number BOTH [Dns] ["dns.rcode"];
    DnsRecordType Number BOTH [Dns] ["dns.rrtype"];
    DnsQueryName Bytes BOTH [Dns] ["dns.queries.rrname"];
    DnsAnswerName Bytes BOTH [Dns] ["dns.answers.rrname"];
    DnsAuthorityName Bytes BOTH [Dns] ["dns.authorities.rrname"];
    DnsAdditionalName Bytes BOTH [Dns] ["dns.additionals.rrname"];
    DnsResponseName Bytes TO_CLIENT [Dns] ["dns.response.rrname"];
    // The message as it was sent, for the logs.
    DnsMessage Internal BOTH [Dns] ["dns message"];

    TlsSni Bytes TO_SERVER [Tls] ["tls.sni", "tls_sni"];
    TlsCerts Bytes BOTH [Tls] ["tls.certs"];
    TlsCertSubject Bytes BOTH [Tls] ["tls.cert_subject", "tls_cert_subject"];
    TlsCertIssuer Bytes BOTH [Tls] ["tls.cert_issuer", "tls_cert_issuer"];
    TlsCertSerial Bytes BOTH [Tls] ["tls.cert_serial", "tls_cert_serial"];
    TlsCertFingerprint Bytes BOTH [Tls] ["tls.cert_fingerprint", "tls_cert_fingerprint"];
    TlsSubjectAltName Bytes TO_CLIENT [Tls] ["tls.subjectaltname"];
    TlsCertChainLength Number BOTH [Tls] ["tls.cert_chain_len"];
    TlsRandom Bytes BOTH [Tls] ["tls.random"];
    TlsRandomTime Bytes BOTH [Tls] ["tls.random_time"];
    TlsRandomBytes Bytes BOTH [Tls] ["tls.random_bytes"];
    TlsAlpn Bytes BOTH [Tls] ["tls.alpn"];
    // The wire value, such as 0x0303, as a number.
    TlsVersion Internal BOTH [Tls] ["tls.version"];
    // Seconds since the epoch, as numbers.
    TlsCertNotBefore Internal BOTH [Tls] ["tls_cert_notbefore"];
    TlsCertNotAfter Internal BOTH [Tls] ["tls_cert_notafter"];
    TlsState Word BOTH [Tls] ["ssl_state"];
    Ja3Hash Bytes TO_SERVER [Tls, Quic] ["ja3.hash", "ja3_hash"];
    Ja3String Bytes TO_SERVER [Tls, Quic] ["ja3.string", "ja3_string"];
    Ja3sHash Bytes TO_CLIENT [Tls, Quic] ["ja3s.hash"];
    Ja3sString Bytes TO_CLIENT [Tls, Quic] ["ja3s.string"];
    Ja4Hash Bytes TO_SERVER [Tls, Quic] ["ja4.hash", "ja4_hash"];

    // The 16 bytes of the UUID in its written order, the major version as two big-endian bytes, then 1
    // if the message is a call's first fragment and 0 if not.
    DcerpcInterface Internal BOTH [Dcerpc, Smb] ["dcerpc.iface"];
    // A number.
    DcerpcOpnum Internal BOTH [Dcerpc, Smb] ["dcerpc.opnum"];
    DcerpcStubData Bytes BOTH [Dcerpc, Smb] ["dcerpc.stub_data", "dce_stub_data"];

    SipMethod Bytes TO_SERVER [Sip] ["sip.method"];
    SipStatusCode Bytes TO_CLIENT [Sip] ["sip.stat_code"];
    SipHeader Bytes BOTH [Sip] ["sip_header"];
    SipBody Bytes BOTH [Sip] ["sip_body"];
    SipUri Bytes TO_SERVER [Sip] ["sip.uri"];
    SipRequestLine Bytes TO_SERVER [Sip] ["sip.request_line"];
    SipProtocol Bytes BOTH [Sip] ["sip.protocol"];
    SipStatusMessage Bytes TO_CLIENT [Sip] ["sip.stat_msg"];
    SipResponseLine Bytes TO_CLIENT [Sip] ["sip.response_line"];
    SipFrom Bytes BOTH [Sip] ["sip.from"];
    SipTo Bytes BOTH [Sip] ["sip.to"];
    SipVia Bytes BOTH [Sip] ["sip.via"];
    SipUserAgent Bytes BOTH [Sip] ["sip.user_agent"];
    SipContentType Bytes BOTH [Sip] ["sip.content_type"];
    SipContentLength Bytes BOTH [Sip] ["sip.content_length"];
    SdpOrigin Bytes BOTH [Sip] ["sdp.origin"];
    SdpSessionName Bytes BOTH [Sip] ["sdp.session_name"];
    SdpSessionInfo Bytes BOTH [Sip] ["sdp.session_info"];
    SdpUri Bytes BOTH [Sip] ["sdp.uri"];
    SdpEmail Bytes BOTH [Sip] ["sdp.email"];
    SdpPhoneNumber Bytes BOTH [Sip] ["sdp.phone_number"];
    SdpConnection Bytes BOTH [Sip] ["sdp.connection_data"];
    SdpBandwidth Bytes BOTH [Sip] ["sdp.bandwidth"];
    SdpTime Bytes BOTH [Sip] ["sdp.time"];
    SdpRepeatTime Bytes BOTH [Sip] ["sdp.repeat_time"];
    SdpTimeZone Bytes BOTH [Sip] ["sdp.timezone"];
    SdpKey Bytes BOTH [Sip] ["sdp.encryption_key"];
    SdpAttribute Bytes BOTH [Sip] ["sdp.attribute"];
    SdpMedia Bytes BOTH [Sip] ["sdp.media.media"];
    SdpMediaInfo Bytes BOTH [Sip] ["sdp.media.media_info"];
    SdpMediaConnection Bytes BOTH [Sip] ["sdp.media.connection_data"];
    SdpMediaKey Bytes BOTH [Sip] ["sdp.media.encryption_key"];

    Http2FrameType Number BOTH [Http2] ["http2.frametype"];
    Http2ErrorCode Number BOTH [Http2] ["http2.errorcode"];
    Http2Priority Number BOTH [Http2] ["http2.priority"];
    Http2Window Number BOTH [Http2] ["http2.window"];

    QuicSni Bytes TO_SERVER [Quic] ["quic.sni"];
    QuicVersion Bytes BOTH [Quic] ["quic.version"];

    SshProtocol Bytes BOTH [Ssh] ["ssh.proto", "ssh_proto"];
    SshSoftware Bytes BOTH [Ssh] ["ssh.software", "ssh_software"];
    SshHassh Bytes TO_SERVER [Ssh] ["ssh.hassh", "ssh-hassh"];
    SshHasshString Bytes TO_SERVER [Ssh] ["ssh.hassh.string", "ssh-hassh-string"];
    SshHasshServer Bytes TO_CLIENT [Ssh] ["ssh.hassh.server", "ssh-hassh-server"];
    SshHasshServerString Bytes TO_CLIENT [Ssh] ["ssh.hassh.server.string", "ssh-hassh-server-string"];

    FtpCommand Bytes TO_SERVER [Ftp] ["ftp.command"];
    FtpCommandData Bytes TO_SERVER [Ftp] ["ftp.command_data"];
    FtpReply Bytes TO_CLIENT [Ftp] ["ftp.reply"];
    FtpCompletionCode Bytes TO_CLIENT [Ftp] ["ftp.completion_code"];
    FtpDynamicPort Number TO_SERVER [Ftp] ["ftp.dynamic_port"];
    FtpMode Word TO_SERVER [Ftp] ["ftp.mode"];
    FtpDataCommand Word BOTH [FtpData] ["ftpdata_command"];

    SmtpHelo Bytes TO_SERVER [Smtp] ["smtp.helo"];
    SmtpMailFrom Bytes TO_SERVER [Smtp] ["smtp.mail_from"];
    SmtpRecipient Bytes TO_SERVER [Smtp] ["smtp.rcpt_to"];
    EmailFrom Bytes TO_SERVER [Smtp] ["email.from"];
    EmailTo Bytes TO_SERVER [Smtp] ["email.to"];
    EmailCc Bytes TO_SERVER [Smtp] ["email.cc"];
    EmailSubject Bytes TO_SERVER [Smtp] ["email.subject"];
    EmailDate Bytes TO_SERVER [Smtp] ["email.date"];
    EmailMessageId Bytes TO_SERVER [Smtp] ["email.message_id"];
    EmailMailer Bytes TO_SERVER [Smtp] ["email.x_mailer"];
    EmailReceived Bytes TO_SERVER [Smtp] ["email.received"];
    EmailUrl Bytes TO_SERVER [Smtp] ["email.url"];

    SmbNamedPipe Bytes TO_SERVER [Smb] ["smb.named_pipe", "smb_named_pipe"];
    SmbShare Bytes TO_SERVER [Smb] ["smb.share", "smb_share"];
    SmbNtlmUser Bytes TO_SERVER [Smb] ["smb.ntlmssp_user"];
    SmbNtlmDomain Bytes TO_SERVER [Smb] ["smb.ntlmssp_domain"];
}

impl Buffer {
    pub const fn index(self) -> usize {
        self as usize
    }

    pub const fn name(self) -> &'static str {
        self.names()[0]
    }

    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|buffer| buffer.names().contains(&name))
    }
}

/// What is known of a buffer's value, besides its bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ValueInfo {
    /// The bytes are a later stretch of the value, so offsets from its start are unknown.
    pub lacks_start: bool,
    /// The value has further bytes, or bytes in between, that rules can't see. They are unknown, not absent.
    pub lacks_end: bool,
    /// It is from a DCE/RPC message whose numbers are big-endian.
    pub is_big_endian: bool,
}

impl ValueInfo {
    pub const WHOLE: Self = Self::cut_if(false);

    pub const fn cut_if(lacks_end: bool) -> Self {
        Self { lacks_start: false, lacks_end, is_big_endian: false }
    }
}

/// A set of buffers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BufferSet([u64; Buffer::ALL.len().div_ceil(64)]);

impl BufferSet {
    #[inline]
    pub fn insert(&mut self, buffer: Buffer) {
        self.0[buffer.index() / 64] |= 1 << (buffer.index() % 64);
    }

    #[inline]
    pub fn contains(&self, buffer: Buffer) -> bool {
        self.0[buffer.index() / 64] >> (buffer.index() % 64) & 1 != 0
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.iter().all(|&word| word == 0)
    }

    #[inline]
    pub fn is_subset(&self, other: &Self) -> bool {
        self.0.iter().zip(other.0).all(|(mine, theirs)| mine & !theirs == 0)
    }

    #[inline]
    pub fn intersects(&self, other: &Self) -> bool {
        self.0.iter().zip(other.0).any(|(mine, theirs)| mine & theirs != 0)
    }

    #[inline]
    #[must_use]
    pub fn union(&self, other: &Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] | other.0[word]))
    }
}

impl FromIterator<Buffer> for BufferSet {
    fn from_iter<I: IntoIterator<Item = Buffer>>(buffers: I) -> Self {
        let mut set = Self::default();
        buffers.into_iter().for_each(|buffer| set.insert(buffer));
        set
    }
}
