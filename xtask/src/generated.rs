//! The files that are checked in although a command makes them, so that building needs no clang.

use std::fs;

use anyhow::{Result, ensure};

use crate::command::output_of;

const PRINTED: [(&str, &str); 4] = [
    (
        "kernels/search.ptx",
        "clang-14 -x cuda --cuda-device-only --cuda-gpu-arch=sm_50 -nocudainc -nocudalib -O2 -S kernels/search.cu -o -",
    ),
    (
        "kernels/xdp_redirect.o",
        "clang-14 -O2 -Wall -Werror -target bpfel -mcpu=v1 -fno-ident -c kernels/xdp_redirect.c -o -",
    ),
    ("docs/keywords.md", "cargo run --quiet -- keywords --markdown"),
    ("docs/nidsd.toml", "cargo run --quiet -- settings"),
];

pub fn update(only_check: bool) -> Result<()> {
    let settle = |path: &str, bytes: Vec<u8>| {
        if fs::read(path).ok().as_ref() != Some(&bytes) {
            ensure!(!only_check, "{path} no longer matches its source; run `cargo xtask generate`");
            fs::write(path, bytes)?;
            println!("wrote {path}");
        }
        Ok(())
    };
    settle("examples/demo.pcap", nidsd_testkit::demo::capture().to_pcap())?;
    PRINTED.iter().try_for_each(|(path, command)| settle(path, output_of(command)?))
}
