//! KRPC messages (BEP 5), with the IPv6 nodes of BEP 32.

use std::net::{IpAddr, SocketAddr};

use super::bencode::{Dictionary, Value};

const NODE_ID_BYTES: usize = 20;

pub(super) struct Message<'a> {
    pub transaction: Option<&'a [u8]>,
    pub version: Option<&'a [u8]>,
    pub body: Body<'a>,
    is_sorted: bool,
}

pub(super) enum Body<'a> {
    Query(Query<'a>),
    Response(Response<'a>),
    Error { code: u16, text: &'a [u8] },
}

pub(super) struct Query<'a> {
    pub method: &'a str,
    pub id: &'a [u8],
    pub target: Option<&'a [u8]>,
    pub info_hash: Option<&'a [u8]>,
    pub token: Option<&'a [u8]>,
    pub implied_port: Option<u8>,
    pub port: Option<u16>,
}

pub(super) struct Response<'a> {
    pub id: &'a [u8],
    pub token: Option<&'a [u8]>,
    pub nodes: &'a [u8],
    pub nodes6: &'a [u8],
    values: Option<Value<'a>>,
}

/// `None` if there is a value, but not of the kind that `read` takes.
fn optional<'a, T>(value: Option<Value<'a>>, read: impl FnOnce(Value<'a>) -> Option<T>) -> Option<Option<T>> {
    value.map_or(Some(None), |value| read(value).map(Some))
}

impl<'a> Message<'a> {
    pub fn parse(mut datagram: &'a [u8]) -> Option<Self> {
        let message = Value::take(&mut datagram)?.dictionary()?;
        let [arguments, error, method, response, transaction, version, kind] =
            message.get(["a", "e", "q", "r", "t", "v", "y"]);
        let (body, is_sorted) = match kind?.bytes()? {
            b"q" => {
                let arguments = arguments?.dictionary()?;
                (Body::Query(Query::parse(method?, arguments)?), arguments.is_sorted)
            }
            b"r" => {
                let response = response?.dictionary()?;
                (Body::Response(Response::parse(response)?), response.is_sorted)
            }
            b"e" => {
                let mut items = error?.list()?;
                (Body::Error { code: items.next()?.number()?, text: items.next()?.bytes()? }, true)
            }
            _ => return None,
        };
        let (transaction, version) = (optional(transaction, Value::bytes)?, optional(version, Value::bytes)?);
        Some(Self { transaction, version, body, is_sorted: is_sorted && message.is_sorted })
    }

    pub fn is_well_formed(&self) -> bool {
        self.transaction.is_some() && self.is_sorted
    }
}

impl<'a> Query<'a> {
    fn parse(method: Value<'a>, arguments: Dictionary<'a>) -> Option<Self> {
        let [id, implied_port, info_hash, port, target, token] =
            arguments.get(["id", "implied_port", "info_hash", "port", "target", "token"]);
        Some(Self {
            method: str::from_utf8(method.bytes()?).ok()?,
            id: id?.bytes()?,
            target: optional(target, Value::bytes)?,
            info_hash: optional(info_hash, Value::bytes)?,
            token: optional(token, Value::bytes)?,
            implied_port: optional(implied_port, Value::number)?,
            port: optional(port, Value::number)?,
        })
    }
}

impl<'a> Response<'a> {
    fn parse(members: Dictionary<'a>) -> Option<Self> {
        let [id, nodes, nodes6, token, values] = members.get(["id", "nodes", "nodes6", "token", "values"]);
        optional(values, |values| values.list()?.try_for_each(|peer| endpoint(peer.bytes()?).map(drop)))?;
        Some(Self {
            id: id?.bytes()?,
            token: optional(token, Value::bytes)?,
            nodes: optional(nodes, Value::bytes)?.unwrap_or_default(),
            nodes6: optional(nodes6, Value::bytes)?.unwrap_or_default(),
            values,
        })
    }

    pub fn peers(&self) -> impl Iterator<Item = SocketAddr> {
        self.values.and_then(Value::list).into_iter().flatten().filter_map(|peer| endpoint(peer.bytes()?))
    }
}

/// Each node's id and endpoint, where an address has `address_bytes`.
pub(super) fn nodes(compact: &[u8], address_bytes: usize) -> impl Iterator<Item = (&[u8], SocketAddr)> {
    let all =
        compact.chunks_exact(NODE_ID_BYTES + address_bytes + 2).map(|node| node.split_at(NODE_ID_BYTES));
    all.filter_map(|(id, rest)| Some((id, endpoint(rest)?)))
}

fn endpoint(compact: &[u8]) -> Option<SocketAddr> {
    let (address, &port) = compact.split_last_chunk()?;
    let ipv4 = <[u8; 4]>::try_from(address).map(IpAddr::from);
    let address = ipv4.or_else(|_| <[u8; 16]>::try_from(address).map(IpAddr::from)).ok()?;
    Some(SocketAddr::new(address, u16::from_be_bytes(port)))
}
