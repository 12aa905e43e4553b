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
        look_ahead(worker, chunk.len(), frame, |worker, number| {
            input.admit(
                frame(number),
                #[inline(always)]
                |packet| worker.inspect(packet),
            );
        });
        input.flush_if_due(|packet| worker.inspect(packet));
        tell_findings(tell, 0, worker, input.position(), input.may_stall());
    }
    input.finish(finish_worker(tell, 0, worker));
}
