//! Serves the counters to Prometheus.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use nids::sensor::{Blindness, Snapshot};
use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::ConstCounter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::registry::Registry;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;

use super::socket::PAUSE;
use super::state::Service;
use crate::console;
use crate::failure::Failure;

const MOST_CLIENTS: usize = 32;
const CLIENT_TIMEOUT: Duration = Duration::from_secs(5);
const LONGEST_HEAD: usize = 16 << 10;
const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub(super) fn bind(address: SocketAddr) -> Result<TcpListener, Failure> {
    let listen = || {
        let listener = std::net::TcpListener::bind(address)?;
        listener.set_nonblocking(true)?;
        console::say(format_args!("metrics at http://{}/metrics", listener.local_addr()?));
        TcpListener::from_std(listener)
    };
    listen().map_err(|error| Failure::Run(format!("can't serve metrics on {address}: {error}")))
}

pub(super) async fn serve(listener: TcpListener, service: Arc<Service>) {
    let permits = Arc::new(Semaphore::new(MOST_CLIENTS));
    while let Ok(permit) = permits.clone().acquire_owned().await {
        let Ok((stream, _)) = listener.accept().await else {
            tokio::time::sleep(PAUSE).await;
            continue;
        };
        let service = service.clone();
        tokio::spawn(async move {
            let _ = tokio::time::timeout(CLIENT_TIMEOUT, answer(stream, &service)).await;
            drop(permit);
        });
    }
}

/// `None` if it is no GET request.
async fn requested_path(stream: &mut TcpStream) -> Option<String> {
    let mut head = Vec::with_capacity(LONGEST_HEAD);
    while head.len() < LONGEST_HEAD && stream.read_buf(&mut head).await.ok()? > 0 {
        let mut headers = [httparse::EMPTY_HEADER; 64];
        let mut request = httparse::Request::new(&mut headers);
        if request.parse(&head).ok()?.is_complete() {
            return request
                .path
                .filter(|_| request.method == Some("GET"))?
                .split('?')
                .next()
                .map(String::from);
        }
    }
    None
}

async fn answer(mut stream: TcpStream, service: &Service) -> io::Result<()> {
    let (status, kind, body) = match requested_path(&mut stream).await.as_deref() {
        Some("/metrics") => match service.snapshot().await {
            Ok(snapshot) => ("200 OK", OPEN_METRICS, render(&snapshot, service)),
            Err(reason) => ("503 Service Unavailable", "text/plain", reason),
        },
        Some(_) => ("404 Not Found", "text/plain", "see /metrics\n".into()),
        None => ("400 Bad Request", "text/plain", "GET /metrics\n".into()),
    };
    let head = format!("Content-Type: {kind}\r\nContent-Length: {}\r\nConnection: close", body.len());
    stream.write_all(format!("HTTP/1.1 {status}\r\n{head}\r\n\r\n{body}").as_bytes()).await
}

fn render(Snapshot { counters, blind, .. }: &Snapshot, service: &Service) -> String {
    let (mut registry, report) = (Registry::with_prefix("nidsd"), &service.rules().report);
    for (counter, value) in counters.iter() {
        let (name, help) = (counter.name().replace('.', "_"), counter.blind_spot().unwrap_or(counter.name()));
        match counter.is_gauge() {
            true => registry.register(name, help, ConstGauge::new(value)),
            // The encoder adds this suffix itself.
            false => registry.register(name.trim_end_matches("_total"), help, ConstCounter::new(value)),
        }
    }
    let reasons = Family::<_, Gauge>::default();
    for reason in Blindness::ALL {
        reasons.get_or_create(&[("reason", reason.name())]).set(blind.contains(&reason).into());
    }
    registry.register("blind", "1 while the sensor is missing traffic for this reason", reasons);
    registry.register("uptime_seconds", "time since capture began", ConstGauge::new(service.uptime()));
    registry.register("rules_loaded", "rules in force", ConstGauge::new(report.loaded as u64));
    registry.register(
        "rules_skipped",
        "rules that did not load",
        ConstGauge::new(report.skipped.len() as u64),
    );
    let mut text = String::new();
    encode(&mut text, &registry).expect("writing to a string can't fail");
    text
}
