//! For each protocol, rules and traffic in, and EVE events out.

mod dhcp;
mod krb5;
mod rig;
