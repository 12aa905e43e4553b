//! Rules and events for telnet.
