//! Internal to nidsd: borrowed views of link, tunnel, IP and transport headers
