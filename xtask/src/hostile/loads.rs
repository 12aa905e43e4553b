//! Long lists and large settings, whose cost must add to that of the rules and not multiply it.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::net::{Ipv4Addr, SocketAddr};
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use flate2::write::GzEncoder;
use nidsd_testkit::messages::http_get;
use nidsd_testkit::traffic::{Connection, end, write_pcap};

/// Writes its files into a folder, and gives the program's arguments. `rules` there links to the given rules.
type Prepare = fn(&Path, u32) -> Result<&'static str>;

const LOADS: [(&str, u32, Prepare); 9] = [
    ("Rules from a network to a `$HOME_NET` of one /24", 3_700, networks_to_home),
    ("Hosts in `$HOME_NET`", 1, home_net),
    ("Networks in `$HOME_NET`", 10_000, home_net),
    ("HTTP rules that differ only in their address", 37_000, http_by_address),
    ("`suppress` lines with `sig_id 0`", 10_000, suppressions),
    ("Junk lines in a gzipped feed", 10_000_000, junk),
    ("Lines in a dataset, one of them bad, that 1,000 rules name", 100_000, dataset),
    ("Flows that match, for `explain`", 10_000, explained_flows),
    ("Captures, with 64 workers and 32 descriptors", 300, many_captures),
];

pub fn print(program: &Path, rules: &Path) -> Result<()> {
    println!("| Load | Count | Seconds | MiB | Seconds at ten times | MiB |\n|---|---|---|---|---|---|");
    for (name, count, prepare) in LOADS {
        let [usual, tenfold] = [count, 10 * count].map(|count| measure(program, rules, prepare, count));
        println!("| {name} | {count} | {} | {} |", usual.context(name)?, tenfold.context(name)?);
    }
    Ok(())
}

/// The processor seconds and the peak MiB of a whole run, as two cells.
fn measure(program: &Path, rules: &Path, prepare: Prepare, count: u32) -> Result<String> {
    let folder = tempfile::tempdir()?;
    std::os::unix::fs::symlink(rules, folder.path().join("rules"))?;
    requests(&folder.path().join("a.pcap"), 10_000)?;
    let arguments = prepare(folder.path(), count)?;
    let mut command = Command::new("time");
    command.args(["-f", "%U %S %M", "-o", "usage", "prlimit", "--nofile=32"]).arg(program);
    command.args(arguments.split(' ')).current_dir(&folder).stdout(Stdio::null());
    let output = command.output().context("can't run GNU time")?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let usage = fs::read_to_string(folder.path().join("usage"))?;
    let usage = usage.split_whitespace().map(str::parse).collect::<Result<Vec<f64>, _>>()?;
    Ok(format!("{:.2} | {:.0}", usage[0] + usage[1], usage[2] / 1024.0))
}

/// Distinct, not adjacent, and public.
fn network(number: u32) -> Ipv4Addr {
    Ipv4Addr::from_bits(0x2000_0000 + (number << 9))
}

/// Connections from one host at home, each with a request to another network.
fn requests(path: &Path, count: u32) -> Result<()> {
    let visit = |number| {
        Connection::new(end("10.0.0.1:40000"), SocketAddr::from((network(number), 80))).talk(&[http_get(
            "h",
            "/gate.php",
            "",
        )])
    };
    Ok(write_pcap((0..count).flat_map(visit), &mut BufWriter::new(File::create(path)?))?)
}

fn write_lines(path: &Path, count: u32, line: impl Fn(u32) -> String) -> Result<()> {
    Ok(fs::write(path, String::from_iter((1..=count).map(|number| line(number) + "\n")))?)
}

fn networks_to_home(folder: &Path, count: u32) -> Result<&'static str> {
    let rule = |sid| format!("alert tcp {}/23 any -> $HOME_NET any (flags:SA; sid:{sid};)", network(sid));
    write_lines(&folder.join("a.rules"), count, rule)?;
    Ok("-S a.rules -r a.pcap --workers 1 --var HOME_NET=10.0.0.0/24")
}

fn home_net(folder: &Path, count: u32) -> Result<&'static str> {
    let prefix = if count > 10 { 24 } else { 32 };
    let others =
        String::from_iter((1..count).map(|number| format!(",{}/{prefix}", network(1_000_000 + number))));
    fs::write(folder.join("a.toml"), format!("rule.max-size = '4MiB'\nvar.HOME_NET = '[10.0.0.1{others}]'"))?;
    Ok("-c a.toml -S rules -r a.pcap --workers 1")
}

fn http_by_address(folder: &Path, count: u32) -> Result<&'static str> {
    let rule = |sid| {
        format!(
            r#"alert http $HOME_NET any -> {} any (http.uri; content:"/gate.php"; sid:{sid};)"#,
            network(sid)
        )
    };
    write_lines(&folder.join("a.rules"), count, rule)?;
    Ok("-S a.rules -r a.pcap --workers 1")
}

fn suppressions(folder: &Path, count: u32) -> Result<&'static str> {
    let line = |number| format!("suppress gen_id 1, sig_id 0, track by_dst, ip {}", network(2 * number));
    write_lines(&folder.join("suppress.conf"), count, line)?;
    fs::write(
        folder.join("a.rules"),
        r#"alert http any any -> any any (http.uri; content:"/gate"; sid:1;)"#,
    )?;
    Ok("-S rules a.rules suppress.conf -r a.pcap --workers 1")
}

fn junk(folder: &Path, count: u32) -> Result<&'static str> {
    let mut feed = GzEncoder::new(File::create(folder.join("a.rules.gz"))?, flate2::Compression::default());
    feed.write_all(b"alert udp any any -> any 9 (sid:1;)\n")?;
    (0..count / 1000).try_for_each(|_| feed.write_all(&b"x\n".repeat(1000)))?;
    feed.finish()?;
    Ok("-S a.rules.gz -r a.pcap --workers 1")
}

fn dataset(folder: &Path, count: u32) -> Result<&'static str> {
    write_lines(&folder.join("a.lst"), count, |number| {
        if number == count { "?".into() } else { format!("{number:032x}") }
    })?;
    let rule = |sid| {
        format!(
            r#"alert http any any -> any any (http.uri; content:"/{sid}/"; http.host; to_md5; dataset:isset,s{sid},type md5,load a.lst; sid:{sid};)"#
        )
    };
    write_lines(&folder.join("a.rules"), 1000, rule)?;
    Ok("-S a.rules -r a.pcap --workers 1")
}

fn explained_flows(folder: &Path, count: u32) -> Result<&'static str> {
    requests(&folder.join("a.pcap"), count)?;
    fs::write(
        folder.join("a.rules"),
        r#"alert http any any -> any any (http.uri; content:"/gate"; sid:1;)"#,
    )?;
    Ok("explain 1 -S a.rules -r a.pcap")
}

fn many_captures(folder: &Path, count: u32) -> Result<&'static str> {
    fs::create_dir(folder.join("many"))?;
    (0..count).try_for_each(|number| requests(&folder.join(format!("many/{number}.pcap")), 10))?;
    Ok("-r many --workers 64")
}
