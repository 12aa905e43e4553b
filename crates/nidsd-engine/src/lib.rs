//! Internal to nidsd: a worker's pipeline and the ordered stage
