//! The traffic: browsers that fetch pages from a web server, and datagrams that time the path.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream, UdpSocket};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use fastrand::Rng;
use nidsd_testkit::hosts::{Hosts, SERVER};

const BROWSERS: usize = 8;
const REQUESTS_A_CONNECTION: usize = 4;
const PAGES: usize = 256;
/// Bodies are spread evenly over the powers of two from 1 KiB to 256 KiB.
const SIZE_POWERS: std::ops::Range<f64> = 10.0..18.0;
const PROBE_EVERY: Duration = Duration::from_micros(500);
const PROBE_BYTES: usize = 100;
const PATIENCE: Duration = Duration::from_secs(10);
/// A datagram that takes longer is lost.
const LONGEST_DELAY: Duration = Duration::from_millis(100);

const WORDS: &str = "the of and to in is for that with as on by at from this are be or an it not have was which their \
    more page news home search contact about service product price order account help world time people data report";

/// Requests, each with its response.
pub struct Pages(Vec<[Vec<u8>; 2]>);

impl Pages {
    /// A third each of HTML, scripts and images.
    pub fn new() -> Self {
        let (mut rng, words) = (Rng::with_seed(1), Vec::from_iter(WORDS.split_whitespace()));
        let page = |number: usize| {
            let size =
                (SIZE_POWERS.start + rng.f64() * (SIZE_POWERS.end - SIZE_POWERS.start)).exp2() as usize;
            let (ending, kind, start) = [
                ("html", "text/html", &b"<!DOCTYPE html>\n<html><body>\n"[..]),
                ("js", "application/javascript", b"'use strict';\n"),
                ("jpg", "image/jpeg", b"\xff\xd8\xff\xe0\0\x10JFIF\0"),
            ][number % 3];
            let mut body = start.to_vec();
            while body.len() < size {
                let [a, b, c, d, e] = [(); 5].map(|()| words[rng.usize(..words.len())]);
                body.extend(match ending {
                    "html" => {
                        format!("<div class=\"{a}\"><a href=\"/{b}/{c}\">{d}</a> {e} {a} {c} {b}.</div>\n")
                            .into_bytes()
                    }
                    "js" => {
                        format!("function {a}_{b}({c}) {{ var {d} = {c}.length; return {e}({d}, '{a}'); }}\n")
                            .into_bytes()
                    }
                    _ => rng.u128(..).to_be_bytes().into(),
                });
            }
            let request = format!(
                "GET /{number}/{}.{ending} HTTP/1.1\r\nHost: www.example.com\r\nUser-Agent: Mozilla/5.0 (X11; Linux x86_64; \
                 rv:128.0) Gecko/20100101 Firefox/128.0\r\nAccept: */*\r\nAccept-Language: en-US,en;q=0.5\r\n\
                 Referer: http://www.example.com/\r\nCookie: id={:x}\r\n\r\n",
                words[number % words.len()],
                rng.u128(..),
            );
            let head = format!(
                "HTTP/1.1 200 OK\r\nServer: nginx\r\nContent-Type: {kind}\r\nContent-Length: {}\r\n\r\n",
                body.len()
            );
            [request.into_bytes(), [head.as_bytes(), &body].concat()]
        };
        Self((0..PAGES).map(page).collect())
    }

    fn serve(&self, connection: &TcpStream) -> io::Result<()> {
        let mut number = None;
        for line in BufReader::new(connection).lines() {
            let line = line?;
            number = number.or_else(|| line.split('/').nth(1)?.parse::<usize>().ok());
            if let Some(number) = number.take_if(|_| line.is_empty()) {
                (&*connection).write_all(&self.0[number][1])?;
            }
        }
        Ok(())
    }

    /// One browser. With a rate, in bytes a second, it waits between pages.
    fn fetch(&self, browser: usize, duration: Duration, rate: Option<f64>) -> io::Result<()> {
        let (mut rng, started, mut bytes, mut body) =
            (Rng::with_seed(browser as u64), Instant::now(), 0, Vec::new());
        while started.elapsed() < duration {
            let mut connection = TcpStream::connect_timeout(&(SERVER, 80).into(), PATIENCE)?;
            connection.set_read_timeout(Some(PATIENCE))?;
            for _ in 0..REQUESTS_A_CONNECTION {
                let [request, response] = &self.0[rng.usize(..PAGES)];
                body.resize(response.len(), 0);
                connection.write_all(request).and_then(|()| connection.read_exact(&mut body))?;
                if body != *response {
                    return Err(io::Error::other("a page was changed on its way"));
                }
                bytes += response.len();
                let due = rate.map_or(Duration::ZERO, |rate| {
                    Duration::from_secs_f64(bytes as f64 / rate).min(duration)
                });
                thread::sleep(due.saturating_sub(started.elapsed()));
            }
        }
        Ok(())
    }
}

/// Fetches pages for about `duration`, as fast as they come or at `mbps`. Returns how long it took.
pub fn browse(hosts: &Hosts, pages: &Pages, duration: Duration, mbps: Option<f64>) -> Result<Duration> {
    let (listener, started) = (hosts.server.run(|| TcpListener::bind((SERVER, 80)))?, Instant::now());
    let rate = mbps.map(|mbps| mbps * 1e6 / 8.0 / BROWSERS as f64);
    thread::scope(|scope| {
        let serve = || {
            // A connection that fails shows at its client.
            listener
                .incoming()
                .map_while(Result::ok)
                .for_each(|it| drop(it.set_nodelay(true).and_then(|()| pages.serve(&it))));
        };
        (0..BROWSERS).for_each(|_| drop(scope.spawn(serve)));
        let browser = |number| scope.spawn(move || hosts.client.run(|| pages.fetch(number, duration, rate)));
        let browsers = Vec::from_iter((0..BROWSERS).map(browser));
        let outcomes =
            Vec::from_iter(browsers.into_iter().map(|it| it.join().expect("a browser doesn't panic")));
        // That ends every wait for a connection. Only a stream has the method.
        TcpStream::from(std::os::fd::OwnedFd::from(listener.try_clone()?)).shutdown(Shutdown::Both)?;
        outcomes.into_iter().collect::<io::Result<()>>()
    })?;
    Ok(started.elapsed())
}

fn datagram_sockets(hosts: &Hosts) -> Result<[UdpSocket; 2]> {
    let server = hosts.server.run(|| UdpSocket::bind((SERVER, 0)))?;
    let client = hosts.client.run(|| UdpSocket::bind("0.0.0.0:0"))?;
    client.connect(server.local_addr()?)?;
    server.connect(client.local_addr()?)?;
    [&client, &server].iter().try_for_each(|end| end.set_read_timeout(Some(LONGEST_DELAY)))?;
    Ok([client, server])
}

/// Sends datagrams in each direction by turns. Returns the time that each took, and how many were lost.
pub fn probe(hosts: &Hosts, duration: Duration) -> Result<(Vec<Duration>, usize)> {
    let (sockets, started, mut delays, mut lost) = (datagram_sockets(hosts)?, Instant::now(), Vec::new(), 0);
    for number in (0_usize..).take_while(|_| started.elapsed() < duration) {
        thread::sleep(PROBE_EVERY);
        let (probe, mut arrived) = (format!("{number:PROBE_BYTES$}"), [0; PROBE_BYTES]);
        let sent = Instant::now();
        sockets[number % 2].send(probe.as_bytes())?;
        while arrived != probe.as_bytes() && sockets[1 - number % 2].recv(&mut arrived).is_ok() {}
        if arrived == probe.as_bytes() { delays.push(sent.elapsed()) } else { lost += 1 }
    }
    Ok((delays, lost))
}

pub fn crosses(hosts: &Hosts, datagram: &[u8]) -> Result<bool> {
    let [client, server] = datagram_sockets(hosts)?;
    client.send(datagram)?;
    Ok(server.recv(&mut [0; PROBE_BYTES]).is_ok())
}
