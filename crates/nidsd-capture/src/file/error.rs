use std::io;

/// Why a capture can't be read. Each message is one line, meant to follow the file's path.
#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error("cannot open it: {0}; {cure}", cure = cure_for(.0))]
    Open(io::Error),
    #[error("cannot read it: {0}; check that it is a readable file")]
    Read(io::Error),
    #[error("cannot decompress it: {cause}; test it with `{tool} -t`, and fetch it again if that fails")]
    Decompress { tool: &'static str, cause: io::Error },
    #[error("it is empty; check that the program that captured or copied it finished")]
    Empty,
    #[error("it is not a pcap or pcapng capture; convert other formats with `editcap -F pcapng`")]
    NotACapture,
    #[error("it is compressed with {tool}; unpack it first, as in `{tool} -dc FILE | nidsd --pcap -`")]
    OtherCompression { tool: &'static str },
    #[error("the record at byte {offset} {damage}; copy the file again, or repair it with `pcapfix`")]
    Corrupt { offset: u64, damage: &'static str },
}

fn cure_for(error: &io::Error) -> &'static str {
    match error.raw_os_error() {
        Some(libc::EMFILE | libc::ENFILE) => "raise `ulimit -n`, or use fewer --workers",
        _ => "check the path and its permissions",
    }
}
