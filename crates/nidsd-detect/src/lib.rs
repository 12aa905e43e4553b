//! Internal to nidsd: rules compiled into groups, and the checks of candidates
