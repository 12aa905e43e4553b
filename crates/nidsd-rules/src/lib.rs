//! Internal to nidsd: Snort 2, Snort 3 and Suricata rules lowered into one form
