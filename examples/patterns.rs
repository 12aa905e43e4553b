//! The matcher alone: finds words in standard input, however long it is, ignoring ASCII case.
//!
//! ```text
//! cargo run --example patterns -- sqlmap etc/passwd < examples/demo.pcap
//! ```

use std::error::Error;
use std::io::{self, BufRead, Write};

use nidsd_automaton::{Batch, Layout, PatternSet, Scanner};
use nidsd_cpu::CpuMatcher;

fn main() -> Result<(), Box<dyn Error>> {
    let words: Vec<String> = std::env::args().skip(1).collect();
    if words.is_empty() {
        return Err("name the words to find in standard input".into());
    }
    let patterns = PatternSet::compile(std::slice::from_ref(&words), Layout::Auto)?;
    // For a GPU: `nidsd_cuda::CudaMatcher::new(patterns)?.backend()`.
    let mut scanner = Scanner::new(CpuMatcher::new(patterns).backend());
    let mut out = io::stdout().lock();

    // A batch: many buffers in one call. Here each word is searched for the others.
    let mut batch = Batch::default();
    for word in &words {
        batch.add_buffer(0, word.as_bytes());
    }
    for found in scanner.scan_batch(&batch)?.iter().filter(|found| found.search != found.pattern) {
        writeln!(out, "note: {} holds {}", words[found.search as usize], words[found.pattern as usize])?;
    }

    // A stream: a match may span two reads.
    let (mut stream, mut input) = (scanner.stream(0)?, io::stdin().lock());
    loop {
        let piece = input.fill_buf()?;
        let len = piece.len();
        if len == 0 {
            return Ok(());
        }
        for found in scanner.scan_stream(&mut stream, piece)? {
            let word = &words[found.pattern as usize];
            writeln!(out, "{word} at byte {}", found.end - word.len() as u64)?;
        }
        input.consume(len);
    }
}
