//! Internal to nidsd: alerts as EVE, fast and Snort JSON lines
