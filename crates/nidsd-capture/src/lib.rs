//! Frames from capture files, AF_XDP queues and AF_PACKET rings. Internal to nidsd.

pub mod file;
