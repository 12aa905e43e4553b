//! A veth pair whose ends live in two network namespaces of their own, so that a live test can't touch
//! the machine's interfaces. Every method panics on failure.
#![cfg(target_os = "linux")]

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Write};
use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime};

/// A silent link, with no addresses and no IPv6: the sensor sees only what [`send`](Self::send) sends.
pub struct VethPair {
    sensor: Arc<Namespace>,
    sender: Arc<Namespace>,
    sensor_end: String,
    sender_end: String,
    /// Kept, since closing one takes tens of milliseconds.
    socket: OnceLock<File>,
    hashing_socket: OnceLock<File>,
    /// For each queue, an allowed core whose frames take it.
    cores: Vec<Option<usize>>,
}

impl VethPair {
    /// Makes the pair, or reports a skip and returns `None` where that is not allowed.
    pub fn new(queues: usize) -> Option<Self> {
        Self::create(queues)
            .inspect_err(|error| crate::skip(&format!("a veth pair needs root and `ip`: {error}")))
            .ok()
    }

    pub fn create(queues: usize) -> io::Result<Self> {
        Self::between(Namespace::new()?.into(), Namespace::new()?.into(), 0, queues)
    }

    /// A second pair between the same namespaces, as for the other half of a tap.
    pub fn twin(&self) -> Self {
        Self::between(self.sensor.clone(), self.sender.clone(), 1, self.cores.len()).unwrap()
    }

    fn between(
        sensor: Arc<Namespace>,
        sender: Arc<Namespace>,
        number: u8,
        queues: usize,
    ) -> io::Result<Self> {
        let allowed = sys::allowed_cores()?;
        let cores = (0..queues).map(|queue| allowed.iter().copied().find(|core| core % queues == queue));
        let (sensor_end, sender_end) = (format!("sensor{number}"), format!("sender{number}"));
        let counts = format!("numrxqueues {queues} numtxqueues {queues}");
        let peer = format!("peer name {sender_end} netns {} {counts}", sender.0);
        sensor.ip(&format!("link add {sensor_end} {counts} type veth {peer}"))?;
        sensor.ip(&format!("link set {sensor_end} up"))?;
        sender.ip(&format!("link set {sender_end} up"))?;
        let (socket, hashing_socket) = Default::default();
        Ok(Self { sensor, sender, sensor_end, sender_end, socket, hashing_socket, cores: cores.collect() })
    }

    /// The name of the end to capture on.
    pub fn sensor_interface(&self) -> &str {
        &self.sensor_end
    }

    pub fn sender_interface(&self) -> &str {
        &self.sender_end
    }

    /// A command that runs in the sensor's namespace. `ip` execs the program, so the pid is its own.
    pub fn sensor_command(&self, program: impl AsRef<OsStr>) -> Command {
        self.sensor.command(program)
    }

    /// The same in the sender's.
    pub fn sender_command(&self, program: impl AsRef<OsStr>) -> Command {
        self.sender.command(program)
    }

    /// Runs `work` on a thread in the sensor's namespace. Sockets that it opens stay there.
    pub fn in_sensor<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        self.sensor.run(work)
    }

    /// Runs `ip` in the sensor's namespace, with `arguments` split at spaces, and returns its output.
    pub fn sensor_ip(&self, arguments: &str) -> String {
        self.sensor.ip(arguments).unwrap()
    }

    pub fn in_sender<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        self.sender.run(work)
    }

    pub fn sender_ip(&self, arguments: &str) -> String {
        self.sender.ip(arguments).unwrap()
    }

    /// Its name, as `ip` takes it.
    pub fn sensor_namespace(&self) -> &str {
        &self.sensor.0
    }

    /// Sets the MTU of both ends.
    pub fn set_mtu(&self, mtu: usize) {
        self.sensor_ip(&format!("link set {} mtu {mtu}", self.sensor_end));
        self.sender.ip(&format!("link set {} mtu {mtu}", self.sender_end)).unwrap();
    }

    /// Has the link use this many of its queues. With an XDP program, the count can only grow.
    pub fn set_queues(&self, count: usize) {
        for (namespace, end, kind) in
            [(&self.sensor, &self.sensor_end, "rx"), (&self.sender, &self.sender_end, "tx")]
        {
            let output =
                namespace.command("ethtool").args(["-L", end, kind, &count.to_string()]).output().unwrap();
            assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        }
    }

    pub fn has_xdp_program(&self) -> bool {
        self.sensor_ip(&format!("link show {}", self.sensor_end)).contains("xdp")
    }

    /// Whether [`send`](Self::send) can reach every queue. The sending core picks the queue, so it takes
    /// a core for each.
    pub fn can_steer(&self) -> bool {
        self.cores.iter().all(Option::is_some)
    }

    /// Sends each frame, in order, to its queue of the sensor, or to another if no core leads there.
    pub fn send<'a>(&self, frames: impl Iterator<Item = (usize, &'a [u8])>) {
        let fallback = self.cores.iter().flatten().next().copied().expect("some core is allowed");
        let frames: Vec<_> =
            frames.map(|(queue, frame)| (self.cores[queue].unwrap_or(fallback), frame)).collect();
        self.sender.run(|| {
            let socket = self.socket.get_or_init(|| sys::packet_socket(&self.sender_end, true).unwrap());
            for run in frames.chunk_by(|a, b| a.0 == b.0) {
                sys::move_to_core(run[0].0).unwrap();
                run.iter().for_each(|(_, frame)| send_one(socket, frame));
            }
        });
    }

    /// Sends each frame, in order, to the queue that the kernel's symmetric hash of its addresses and ports picks.
    pub fn send_by_hash<'a>(&self, frames: impl Iterator<Item = &'a [u8]>) {
        let open = || {
            // Until the kernel has noticed the carrier, it discards such frames and reports no error.
            while !self.sender_ip(&format!("link show {}", self.sender_end)).contains("state UP") {
                std::thread::sleep(Duration::from_millis(10));
            }
            self.sender.run(|| sys::packet_socket(&self.sender_end, false).unwrap())
        };
        let socket = self.hashing_socket.get_or_init(open);
        frames.for_each(|frame| send_one(socket, frame));
    }
}

/// ENOBUFS means that the frame was not sent: the link is still coming up, or its own short ring is full.
fn send_one(mut socket: &File, frame: &[u8]) {
    for _ in 0..10_000 {
        match socket.write(frame) {
            Ok(_) => return,
            Err(error) if error.raw_os_error() == Some(libc::ENOBUFS) => {
                std::thread::sleep(Duration::from_millis(1));
            }
            Err(error) => panic!("cannot send a frame of {} bytes: {error}", frame.len()),
        }
    }
    panic!("the veth pair keeps refusing a frame of {} bytes", frame.len());
}

/// A named network namespace, deleted on drop.
pub struct Namespace(String);

impl Namespace {
    pub(crate) fn new() -> io::Result<Self> {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        // The time keeps clear of what a killed process with the same id left behind.
        let time = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros();
        let name = format!("nidsd-{}-{time}-{}", std::process::id(), COUNT.fetch_add(1, Ordering::Relaxed));
        ip(&format!("netns add {name}"))?;
        let namespace = Self(name);
        match namespace.run(|| fs::write("/proc/sys/net/ipv6/conf/default/disable_ipv6", "1")) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
            _ => Ok(namespace),
        }
    }

    /// As `ip` takes it.
    pub fn name(&self) -> &str {
        &self.0
    }

    /// Changes a setting under `/proc/sys/net`, each of which belongs to one namespace.
    pub fn set(&self, key: &str, value: &str) {
        self.run(|| fs::write(format!("/proc/sys/net/{key}"), value)).unwrap();
    }

    /// Runs a command line, which is split at spaces, and returns its output.
    pub fn execute(&self, line: &str) -> String {
        ip(&format!("netns exec {} {line}", self.0)).unwrap()
    }

    /// Sends the frames, in order, and all on one queue.
    pub fn send_frames(&self, interface: &str, frames: &[Vec<u8>]) {
        self.run(|| {
            sys::move_to_core(sys::allowed_cores()?[0])?;
            let socket = sys::packet_socket(interface, true)?;
            frames.iter().for_each(|frame| send_one(&socket, frame));
            io::Result::Ok(())
        })
        .unwrap();
    }

    pub fn ip(&self, arguments: &str) -> io::Result<String> {
        ip(&format!("-netns {} {arguments}", self.0))
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new("ip");
        command.args(["netns", "exec", &self.0]).arg(program);
        command
    }

    /// Runs `work` on a thread in it. Sockets that it opens stay there.
    pub fn run<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        let handle = File::open(format!("/var/run/netns/{}", self.0)).unwrap();
        let enter_and_work = || {
            sys::enter_namespace(&handle).unwrap();
            work()
        };
        std::thread::scope(|scope| scope.spawn(enter_and_work).join())
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

impl Drop for Namespace {
    fn drop(&mut self) {
        let _ = ip(&format!("netns delete {}", self.0));
    }
}

fn ip(arguments: &str) -> io::Result<String> {
    let output = Command::new("ip").args(arguments.split(' ')).output()?;
    if !output.status.success() {
        return Err(io::Error::other(format!(
            "ip {arguments}: {}",
            String::from_utf8_lossy(&output.stderr).trim()
        )));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

#[allow(unsafe_code)]
mod sys {
    use std::ffi::CString;
    use std::fs::File;
    use std::io;
    use std::os::fd::{AsRawFd, FromRawFd};

    fn check(status: libc::c_int) -> io::Result<libc::c_int> {
        if status < 0 { Err(io::Error::last_os_error()) } else { Ok(status) }
    }

    pub fn enter_namespace(handle: &File) -> io::Result<()> {
        // SAFETY: the call takes no pointers.
        check(unsafe { libc::setns(handle.as_raw_fd(), libc::CLONE_NEWNET) }).map(drop)
    }

    pub fn allowed_cores() -> io::Result<Vec<usize>> {
        // SAFETY: zero is an empty set, its size is given, and every core tested lies inside it.
        unsafe {
            let mut set: libc::cpu_set_t = std::mem::zeroed();
            check(libc::sched_getaffinity(0, size_of_val(&set), &mut set))?;
            Ok((0..libc::CPU_SETSIZE as usize).filter(|&core| libc::CPU_ISSET(core, &set)).collect())
        }
    }

    pub fn move_to_core(core: usize) -> io::Result<()> {
        // SAFETY: zero is an empty set, its size is given, and `CPU_SET` checks its index.
        unsafe {
            let mut set: libc::cpu_set_t = std::mem::zeroed();
            libc::CPU_SET(core, &mut set);
            check(libc::sched_setaffinity(0, size_of_val(&set), &set)).map(drop)
        }
    }

    /// One that `is_direct` bypasses queueing, and so sends on the queue numbered as its core.
    pub fn packet_socket(interface: &str, is_direct: bool) -> io::Result<File> {
        let name = CString::new(interface)?;
        // SAFETY: the descriptor is new, zero is a valid address, and each pointer is to a live value
        // of the size given.
        unsafe {
            let fd = check(libc::socket(libc::AF_PACKET, libc::SOCK_RAW | libc::SOCK_CLOEXEC, 0))?;
            let socket = File::from_raw_fd(fd);
            let flag = i32::from(is_direct);
            check(libc::setsockopt(
                fd,
                libc::SOL_PACKET,
                libc::PACKET_QDISC_BYPASS,
                (&raw const flag).cast(),
                4,
            ))?;
            let mut address: libc::sockaddr_ll = std::mem::zeroed();
            address.sll_family = libc::AF_PACKET as u16;
            address.sll_ifindex = libc::if_nametoindex(name.as_ptr()).cast_signed();
            check(libc::bind(fd, (&raw const address).cast(), size_of_val(&address) as u32))?;
            Ok(socket)
        }
    }
}
