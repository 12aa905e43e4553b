#![no_main]

nidsd_fuzz_targets::fuzz!(BINARY_PROTOCOLS);
