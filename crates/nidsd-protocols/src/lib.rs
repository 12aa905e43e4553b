//! Internal to nidsd: application bytes in, named rule buffers out
