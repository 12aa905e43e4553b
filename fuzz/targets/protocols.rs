#![no_main]

nidsd_fuzz_targets::fuzz!(PROTOCOLS);
