//! The few libpcap calls that filters need. It is loaded at run time, so that nidsd starts without it.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};

use libloading::Library;
use nidsd_types::{Frame, LinkType};

/// Debian keeps a name of its own for the same library.
const OTHER_NAMES: [&str; 3] = ["libpcap.so.0.8", "libpcap.so", "libpcap.A.dylib"];
const ERROR_BYTES: usize = 256;
const SNAP_LENGTH: c_int = 1 << 18;
/// Classic BPF loads from here on ask the kernel about the frame.
const ANCILLARY: u32 = 0xffff_f000;

#[derive(Clone, Copy)]
#[repr(C)]
struct Instruction(u16, u8, u8, u32);

#[repr(C)]
struct RawProgram {
    length: c_uint,
    instructions: *const Instruction,
}

#[repr(C)]
struct PacketHeader {
    time: libc::timeval,
    captured: u32,
    wire_length: u32,
}

/// Instructions that libpcap compiled, and so can safely run.
#[derive(Clone)]
pub struct Program(Box<[Instruction]>);

impl Program {
    /// The places of the loads that only the kernel can answer, each with what it asks.
    pub fn questions(&self) -> Vec<(usize, u32)> {
        // An absolute load of any width.
        let asks =
            |&(_, &Instruction(code, .., k)): &(usize, &Instruction)| code & 0xe7 == 0x20 && k >= ANCILLARY;
        self.0.iter().enumerate().filter(asks).map(|(at, &Instruction(.., k))| (at, k - ANCILLARY)).collect()
    }

    /// Makes one of [`Self::questions`] a load of this constant.
    pub fn answer(&mut self, at: usize, value: u32) {
        self.0[at] = Instruction(0, 0, 0, value);
    }
}

pub struct Libpcap {
    open: unsafe extern "C" fn(*mut libc::FILE, *mut c_char) -> *mut c_void,
    open_live: unsafe extern "C" fn(*const c_char, c_int, c_int, c_int, *mut c_char) -> *mut c_void,
    look_up_network: unsafe extern "C" fn(*const c_char, *mut u32, *mut u32, *mut c_char) -> c_int,
    close: unsafe extern "C" fn(*mut c_void),
    compile: unsafe extern "C" fn(*mut c_void, *mut RawProgram, *const c_char, c_int, u32) -> c_int,
    last_error: unsafe extern "C" fn(*mut c_void) -> *const c_char,
    free_program: unsafe extern "C" fn(*mut RawProgram),
    run: unsafe extern "C" fn(*const RawProgram, *const PacketHeader, *const u8) -> c_int,
    _library: Library,
}

impl Libpcap {
    pub fn load() -> Result<Self, libloading::Error> {
        // SAFETY: loading libpcap has no preconditions. Each field has its function's documented
        // signature, and the library is kept for as long as they are.
        unsafe {
            let library = Library::new("libpcap.so.1")
                .or_else(|error| OTHER_NAMES.iter().find_map(|name| Library::new(name).ok()).ok_or(error))?;
            Ok(Self {
                open: *library.get(b"pcap_fopen_offline")?,
                open_live: *library.get(b"pcap_open_live")?,
                look_up_network: *library.get(b"pcap_lookupnet")?,
                close: *library.get(b"pcap_close")?,
                compile: *library.get(b"pcap_compile")?,
                last_error: *library.get(b"pcap_geterr")?,
                free_program: *library.get(b"pcap_freecode")?,
                run: *library.get(b"pcap_offline_filter")?,
                _library: library,
            })
        }
    }

    pub fn compile(&self, expression: &CStr, link: LinkType) -> Result<Program, String> {
        self.compile_and_close(self.open_empty_file(link)?, expression, 0)
    }

    /// What `tcpdump -i` would give the kernel.
    pub fn compile_live(&self, expression: &CStr, interface: &CStr) -> Result<Program, String> {
        let (mut error, mut network, mut netmask) = ([0; ERROR_BYTES], 0, 0);
        // SAFETY: the name is a live C string, and the error buffer has the size that libpcap expects.
        unsafe {
            if (self.look_up_network)(interface.as_ptr(), &mut network, &mut netmask, error.as_mut_ptr()) != 0
            {
                netmask = 0;
            }
            let handle = (self.open_live)(interface.as_ptr(), SNAP_LENGTH, 0, 1, error.as_mut_ptr());
            if handle.is_null() {
                return Err(one_line(CStr::from_ptr(error.as_ptr())));
            }
            self.compile_and_close(handle, expression, netmask)
        }
    }

    fn compile_and_close(
        &self,
        handle: *mut c_void,
        expression: &CStr,
        netmask: u32,
    ) -> Result<Program, String> {
        let mut raw = RawProgram { length: 0, instructions: std::ptr::null() };
        // SAFETY: the handle is open until the last line. The instructions and the error text are read
        // only on the outcome that sets them, and are copied before they are freed.
        unsafe {
            let outcome = if (self.compile)(handle, &mut raw, expression.as_ptr(), 1, netmask) == 0 {
                let program =
                    Program(std::slice::from_raw_parts(raw.instructions, raw.length as usize).into());
                (self.free_program)(&mut raw);
                Ok(program)
            } else {
                Err(one_line(CStr::from_ptr((self.last_error)(handle))))
            };
            (self.close)(handle);
            outcome
        }
    }

    pub fn run(&self, program: &Program, frame: &Frame<'_>) -> bool {
        let raw = RawProgram { length: program.0.len() as c_uint, instructions: program.0.as_ptr() };
        let header = PacketHeader {
            time: libc::timeval { tv_sec: 0, tv_usec: 0 },
            captured: frame.bytes.len() as u32,
            wire_length: frame.wire_length,
        };
        // SAFETY: the program is libpcap's own, and it checks each load against `captured`.
        unsafe { (self.run)(&raw, &header, frame.bytes.as_ptr()) != 0 }
    }

    /// A file handle, unlike `pcap_open_dead`'s, takes portable link numbers and compiles what
    /// `tcpdump -r` would, with no loads that only a live kernel can answer.
    fn open_empty_file(&self, link: LinkType) -> Result<*mut c_void, String> {
        let version =
            u32::from_ne_bytes(if cfg!(target_endian = "big") { [0, 2, 0, 4] } else { [2, 0, 4, 0] });
        let header: [u32; 6] = [0xa1b2_c3d4, version, 0, 0, SNAP_LENGTH as u32, link.0.into()];
        let mut error = [0; ERROR_BYTES];
        // SAFETY: the stream owns its buffer, and is checked before use. A handle takes it over, and
        // otherwise it is closed here. The error buffer has the size that libpcap expects.
        unsafe {
            let stream = libc::fmemopen(std::ptr::null_mut(), 2 * size_of_val(&header), c"w+".as_ptr());
            if stream.is_null() {
                return Err(std::io::Error::last_os_error().to_string());
            }
            libc::fwrite(header.as_ptr().cast(), size_of_val(&header), 1, stream);
            libc::rewind(stream);
            let handle = (self.open)(stream, error.as_mut_ptr());
            if handle.is_null() {
                libc::fclose(stream);
                return Err(one_line(CStr::from_ptr(error.as_ptr())));
            }
            Ok(handle)
        }
    }
}

fn one_line(message: &CStr) -> String {
    message.to_string_lossy().replace(char::is_control, " ")
}
