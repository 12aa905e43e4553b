//! Conversations in which the protocol is hard to tell, or changes.

use nidsd_protocols::bytes;
use nidsd_protocols::sample::Case;
use nidsd_protocols::{common, ftp, http, smtp, tls};

pub fn cases() -> Vec<Case> {
    let hello = tls::samples::client_hello_record();
    vec![
        Case::tcp("lone request", 9999, "http")
            .client("GET /a HTTP/1.1\r\n")
            .gives(http::buffers::URI, ["/a"]),
        Case::tcp("lone response", 9999, "http")
            .server("HTTP/1.0 404 No\r\n\r\ngone")
            .gives(common::FILE_DATA, ["gone"])
            .gives(common::EVENT, ["http.unable_to_match_response_to_request"]),
        Case::tcp("odd method, answered", 9999, "http")
            .client("BREW /pot HTTP/1.1\r\n\r\n")
            .server("HTTP/1.1 418 Teapot\r\n\r\n")
            .gives(http::buffers::METHOD, ["BREW"]),
        Case::tcp("odd method, unanswered", 9999, "http")
            .client("BREW /pot HTTP/1.1\r\n\r\n")
            .gives(http::buffers::METHOD, ["BREW"]),
        Case::tcp("a line with a path, but no version", 9999, None)
            .client("BREW /pot now\r\n")
            .lacks(http::buffers::METHOD),
        Case::tcp("PROXY 1", 80, "http")
            .client("PROXY TCP4 192.0.2.1 192.0.2.2 1 80\r\nGET /a HTTP/1.1\r\n\r\n")
            .gives(http::buffers::URI, ["/a"]),
        Case::tcp("PROXY 2", 443, "tls")
            .client(bytes![b"\r\n\r\n\0\r\nQUIT\n\x21\x11\0\x0c", [7; 12], hello])
            .gives(tls::buffers::SNI, ["shop.example"]),
        Case::tcp("SOCKS 4a", 1080, "http")
            .client(b"\x04\x01\0\x50\0\0\0\x01me\0a.example\0")
            .server(b"\0\x5a\0\0\0\0\0\0")
            .client("GET /a HTTP/1.1\r\n\r\n")
            .server("HTTP/1.1 204 No\r\n\r\n")
            .gives(http::buffers::URI, ["/a"])
            .gives(http::buffers::STATUS_CODE, ["204"]),
        Case::tcp("SOCKS 5 with a password", 9050, "tls")
            .client([5, 2, 0, 2])
            .server([5, 2])
            .client(b"\x01\x02me\x03pwd")
            .server([1, 0])
            .client(b"\x05\x01\0\x03\x09a.example\x01\xbb")
            .server([5, 0, 0, 1, 0, 0, 0, 0, 0, 0])
            .client(&hello)
            .gives(tls::buffers::SNI, ["shop.example"]),
        Case::tcp("noise before a request", 9999, "http")
            .client([0xee; 30])
            .server("HTTP/1.1 400 Bad\r\nContent-Length: 0\r\n\r\n")
            .client("xxGET /b HTTP/1.1\r\n\r\n")
            .gives(http::buffers::URI, ["/b"]),
        Case::tcp("220, then FTP", 9999, "ftp")
            .server("220 hi\r\n")
            .client("USER a\r\n")
            .gives(ftp::buffers::REPLY, ["hi"]),
        Case::tcp("220, then SMTP", 9999, "smtp")
            .server("220 hi\r\n")
            .client("EHLO a\r\n")
            .gives(smtp::buffers::HELO, ["a"]),
        Case::tcp("STLS", 110, "tls")
            .server("+OK ready\r\n")
            .client("STLS\r\n")
            .server("+OK go\r\n")
            .client(&hello)
            .gives(tls::buffers::SNI, ["shop.example"]),
        Case::tcp("STARTTLS", 25, "tls")
            .server("220 hi\r\n")
            .client("EHLO a\r\n")
            .server("250 STARTTLS\r\n")
            .client("STARTTLS\r\n")
            .server("220 go\r\n")
            .client(&hello)
            .gives(tls::buffers::SNI, ["shop.example"]),
        Case::tcp("AUTH TLS", 21, "tls")
            .server("220 hi\r\n")
            .client("AUTH TLS\r\n")
            .server("234 go\r\n")
            .client(&hello)
            .gives(tls::buffers::SNI, ["shop.example"]),
        Case::tcp("CONNECT with an early hello", 3128, "tls")
            .client("CONNECT Shop.example:443 HTTP/1.0\r\n\r\n")
            .client(&hello)
            .server("HTTP/1.0 200 OK\r\n\r\n")
            .gives_in("http", http::buffers::HOST, ["shop.example"])
            .gives_in("http", http::buffers::URI, [""; 0])
            .gives(tls::buffers::SNI, ["shop.example"]),
        Case::tcp("CONNECT refused", 3128, "http")
            .client("CONNECT a:1 HTTP/1.0\r\n\r\nGET /next HTTP/1.0\r\n\r\n")
            .server("HTTP/1.0 407 Who\r\nContent-Length: 0\r\n\r\n")
            .gives(http::buffers::URI, ["/next"]),
        Case::tcp("upgrade to something else", 8000, None)
            .client("GET /ws HTTP/1.0\r\nUpgrade: chat\r\n\r\n")
            .server(b"HTTP/1.1 101 Go\r\nUpgrade: chat\r\n\r\n\x81\x05hello")
            .client(b"\x81\x85\xee\xee\xee\xeehello")
            .gives_in("http", http::buffers::STATUS_CODE, ["101"])
            .lacks(common::FILE_DATA),
    ]
}
