//! Whoever else needs an interface's frames, and would be blinded by AF_XDP.

use std::net::IpAddr;
use std::path::Path;
use std::{fmt, fs, io};

use netlink_packet_core::Parseable;
use netlink_packet_route::address::{AddressAttribute, AddressMessage};
use netlink_packet_route::neighbour::{NeighbourAttribute, NeighbourMessage};
use netlink_packet_route::route::{RouteAddress, RouteAttribute, RouteMessage, RouteType};
use netlink_packet_route::{AddressFamily, RouteNetlinkMessage};

use super::link::Link;
use super::netlink;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum User {
    /// The host, through this address.
    Address(IpAddr),
    /// The host, through a route to this network, as on an unnumbered link.
    Route(String),
    /// A bond, bridge, VLAN or the like.
    Upper {
        name: String,
        kind: String,
    },
    /// An interface with this MAC address, perhaps in another namespace.
    StackedAddress([u8; 6]),
    PacketSocket {
        inode: u64,
        owner: u32,
    },
    /// Looking failed.
    Unknown(String),
}

/// As a clause about the interface. For a packet socket it searches `/proc` for the program.
impl fmt::Display for User {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Address(address) => write!(f, "it has a routable address, {address}"),
            Self::Route(network) => write!(f, "the host's route to {network} leads through it"),
            Self::Upper { name, kind } => write!(f, "it is part of the {kind} {name}"),
            Self::StackedAddress(address) => {
                let address = address.map(|byte| format!("{byte:02x}")).join(":");
                write!(f, "it receives for another interface, {address}, such as a container's macvlan")
            }
            Self::PacketSocket { inode, owner } => match holder_of(*inode) {
                Some((id, name)) => write!(f, "{name} (pid {id}) has a packet socket on it"),
                None => write!(f, "a program of user {owner} has a packet socket on it (`ss -0p` names it)"),
            },
            Self::Unknown(reason) => write!(f, "nidsd can't tell who else uses it: {reason}"),
        }
    }
}

/// `own` are the inodes of nidsd's own sockets.
pub fn all(link: &Link, own: &[u64]) -> Vec<User> {
    [announced(link), unannounced(link, own)].concat()
}

/// Those whose coming the kernel announces.
pub fn announced(link: &Link) -> Vec<User> {
    let upper = Link::all().map(|links| {
        Vec::from_iter(
            link.upper(&links)
                .map(|upper| User::Upper { name: upper.name.clone(), kind: upper.kind.clone() }),
        )
    });
    gather([addresses(link), routes(link), upper])
}

/// Those that have to be looked for.
pub fn unannounced(link: &Link, own: &[u64]) -> Vec<User> {
    gather([stacked_addresses(link), packet_sockets(link, own)])
}

fn gather(found: impl IntoIterator<Item = io::Result<Vec<User>>>) -> Vec<User> {
    found
        .into_iter()
        .flat_map(|users| users.unwrap_or_else(|error| vec![User::Unknown(error.to_string())]))
        .collect()
}

/// Every interface that is up may have a link-local address, so those don't count.
fn addresses(link: &Link) -> io::Result<Vec<User>> {
    netlink::dump(RouteNetlinkMessage::GetAddress(AddressMessage::default()), |body| {
        let AddressMessage { header, attributes, .. } = AddressMessage::parse(body).ok()?;
        // On a point-to-point link, `Address` is the peer's.
        let own = attributes.iter().filter_map(|attribute| match attribute {
            AddressAttribute::Local(address) => Some((0, *address)),
            AddressAttribute::Address(address) => Some((1, *address)),
            _ => None,
        });
        let is_routable = header.index == link.index && u8::from(header.scope) < libc::RT_SCOPE_LINK;
        own.min().filter(|_| is_routable).map(|(_, address)| User::Address(address))
    })
}

/// The first only, since a router has a million.
fn routes(link: &Link) -> io::Result<Vec<User>> {
    let (mut request, mut is_found) = (RouteMessage::default(), false);
    request.attributes.push(RouteAttribute::Oif(link.index));
    netlink::dump(RouteNetlinkMessage::GetRoute(request), |body| {
        let network = if is_found { None } else { routed_network(&RouteMessage::parse(body).ok()?) };
        network.inspect(|_| is_found = true).map(User::Route)
    })
}

fn routed_network(RouteMessage { header, attributes, .. }: &RouteMessage) -> Option<String> {
    let destination = attributes.iter().find_map(|attribute| match attribute {
        RouteAttribute::Destination(RouteAddress::Inet(address)) => Some(IpAddr::from(*address)),
        RouteAttribute::Destination(RouteAddress::Inet6(address)) => Some(IpAddr::from(*address)),
        _ => None,
    });
    match destination {
        _ if header.kind != RouteType::Unicast => None,
        Some(IpAddr::V4(address)) if address.is_link_local() => None,
        Some(IpAddr::V6(address)) if address.is_unicast_link_local() || address.is_multicast() => None,
        Some(address) => Some(format!("{address}/{}", header.destination_prefix_length)),
        None => Some("everywhere else".into()),
    }
}

/// A macvlan in another namespace shows here only by the address that it has the card accept.
fn stacked_addresses(link: &Link) -> io::Result<Vec<User>> {
    let mut request = NeighbourMessage::default();
    (request.header.family, request.header.ifindex) = (AddressFamily::Bridge, link.index);
    netlink::dump(RouteNetlinkMessage::GetNeighbour(request), |body| {
        let entry = NeighbourMessage::parse(body).ok().filter(|entry| entry.header.ifindex == link.index)?;
        let address: [u8; 6] = entry.attributes.into_iter().find_map(|attribute| match attribute {
            NeighbourAttribute::LinkLayerAddress(bytes) => bytes.try_into().ok(),
            _ => None,
        })?;
        (address[0] & 1 == 0 && address != link.address).then_some(User::StackedAddress(address))
    })
}

fn packet_sockets(link: &Link, own: &[u64]) -> io::Result<Vec<User>> {
    let user = |line: &str| {
        let [_, _, _, protocol, interface, _, _, owner, inode] =
            line.split_whitespace().collect::<Vec<_>>()[..]
        else {
            return None;
        };
        // Protocols such as ARP and LLDP use broadcasts and multicasts, which the host keeps.
        let wants_ip = [libc::ETH_P_ALL, libc::ETH_P_IP, libc::ETH_P_IPV6]
            .contains(&i32::from_str_radix(protocol, 16).ok()?);
        let (interface, inode) = (interface.parse::<u32>().ok()?, inode.parse().ok()?);
        let is_on_link = interface == link.index || (interface == 0 && wants_ip);
        (is_on_link && !own.contains(&inode))
            .then_some(User::PacketSocket { inode, owner: owner.parse().ok()? })
    };
    Ok(fs::read_to_string("/proc/thread-self/net/packet")?.lines().filter_map(user).collect())
}

/// The id and name of a process that has the socket open, if it may be seen.
fn holder_of(inode: u64) -> Option<(String, String)> {
    let socket = format!("socket:[{inode}]");
    let is_socket =
        |entry: fs::DirEntry| fs::read_link(entry.path()).is_ok_and(|target| target == Path::new(&socket));
    let holds = |process: &fs::DirEntry| {
        fs::read_dir(process.path().join("fd")).is_ok_and(|all| all.flatten().any(is_socket))
    };
    let is_process =
        |entry: &fs::DirEntry| entry.file_name().to_str().is_some_and(|name| name.parse::<u32>().is_ok());
    let process = fs::read_dir("/proc").ok()?.flatten().filter(is_process).find(holds)?;
    let name = fs::read_to_string(process.path().join("comm")).ok()?;
    Some((process.file_name().into_string().ok()?, name.trim_end().into()))
}
