//! One worker, on the thread that reads.

use nidsd_capture::file::Chunk;
use nidsd_engine::Worker;

use super::report::{finish_worker, tell_findings};
use super::{Input, Report, look_ahead};

pub(super) fn inspect(worker: &mut Worker, chunk: &mut Chunk, mut input: Input<'_>) {
    let tell = input.tell;
    tell(Report::Begin { workers: 1 });
    while input.read(chunk) {
        let frame = |number| chunk.frame(number);
        for (coming, current) in look_ahead(chunk.len()) {
            worker.anticipate(coming.map(frame));
            for number in current {
                input.admit(frame(number), |packet| worker.inspect(packet));
            }
        }
        tell_findings(tell, 0, worker, input.position(), input.may_stall());
    }
    input.finish(finish_worker(tell, 0, worker));
}
