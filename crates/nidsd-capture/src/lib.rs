//! Internal to nidsd: frames from capture files, AF_XDP and AF_PACKET
