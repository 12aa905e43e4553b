//! HTTP/1, and the buffers that HTTP/2 shares with it.

mod body;
mod connection;
mod decompress;
mod head;
mod headers;
mod multipart;
mod side;
mod start_line;
mod uri;

pub(crate) use body::{Body, Content};
pub(crate) use connection::Http;
pub(crate) use head::Request;
pub(crate) use headers::{Headers, Known, emit_snort3_header};
pub(crate) use start_line::probe;
