//! Small, valid application messages.

/// `bytes` after their length, which takes `width` bytes.
fn sized(width: usize, bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u32).to_be_bytes()[4 - width..], bytes].concat()
}

/// `headers` are whole lines.
pub fn http_get(host: &str, uri: &str, headers: &str) -> Vec<u8> {
    format!("GET {uri} HTTP/1.1\r\nHost: {host}\r\n{headers}\r\n").into()
}

pub fn http_response(headers: &str, body: &[u8]) -> Vec<u8> {
    [format!("HTTP/1.1 200 OK\r\n{headers}Content-Length: {}\r\n\r\n", body.len()).as_bytes(), body].concat()
}

/// A query for an address.
pub fn dns_query(name: &str) -> Vec<u8> {
    let labels: Vec<u8> = name.split('.').flat_map(|label| sized(1, label.as_bytes())).collect();
    [b"\x12\x34\x01\0\0\x01\0\0\0\0\0\0", &labels[..], b"\0\0\x01\0\x01"].concat()
}

fn tls_handshake(kind: u8, body: &[u8]) -> Vec<u8> {
    [&[22, 3, 3][..], &sized(2, &[&[kind][..], &sized(3, body)].concat())].concat()
}

/// For TLS 1.2.
pub fn tls_client_hello(server_name: &str) -> Vec<u8> {
    let names = sized(2, &[&[0][..], &sized(2, server_name.as_bytes())].concat());
    let extensions = sized(2, &[&[0, 0][..], &sized(2, &names)].concat());
    tls_handshake(1, &[&[3, 3][..], &[7; 32], &[0, 0, 2, 0xc0, 0x2f, 1, 0], &extensions].concat())
}

/// A TLS 1.2 server's hello, then its certificate.
pub fn tls_server_flight(certificate: &[u8]) -> Vec<u8> {
    let hello = tls_handshake(2, &[&[3, 3][..], &[9; 32], &[0, 0xc0, 0x2f, 0]].concat());
    [hello, tls_handshake(11, &sized(3, &sized(3, certificate)))].concat()
}

pub fn tls_application_data(bytes: &[u8]) -> Vec<u8> {
    [&[23, 3, 3][..], &sized(2, bytes)].concat()
}
