//! The ISO transport over TCP.
