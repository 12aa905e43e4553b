//! One worker, on the thread that reads. No packet is copied or queued.

use nidsd_capture::file::Chunk;
use nidsd_engine::Worker;

use super::input::Input;
use super::message::Message;
use crate::worker::{Source, Turn, WorkerLoop, look_ahead};

struct FileSource<'a, 'input> {
    input: &'a mut Input<'input>,
    chunk: &'a mut Chunk,
}

impl Source for FileSource<'_, '_> {
    fn feed(&mut self, worker: &mut Worker) -> Option<Turn> {
        let take = if worker.is_inline() { inspect_chunk_inline } else { inspect_chunk };
        self.input.read(self.chunk).then(|| take(self.input, self.chunk, worker))
    }
}

/// As arguments of a call, the three are known not to overlap, which spares loads in the loop.
#[inline(never)]
fn inspect_chunk(input: &mut Input<'_>, chunk: &Chunk, worker: &mut Worker) -> Turn {
    let frame = |number| chunk.frame(number);
    look_ahead(
        worker,
        chunk.len(),
        frame,
        #[inline(always)]
        |worker, number| {
            input.admit(
                frame(number),
                #[inline(always)]
                |packet| worker.inspect(packet),
            );
        },
    );
    input.flush_if_due(|packet| worker.inspect(packet));
    input.turn()
}

/// The verdicts show only in the events and the counters.
fn inspect_chunk_inline(input: &mut Input<'_>, chunk: &Chunk, worker: &mut Worker) -> Turn {
    let frame = |number| chunk.frame(number);
    look_ahead(worker, chunk.len(), frame, |worker, number| input.admit_inline(frame(number), worker));
    worker.verdicts();
    input.turn()
}

pub(super) fn scan(worker: &mut Worker, chunk: &mut Chunk, mut input: Input<'_>) {
    let outbox = input.outbox;
    outbox.send(Message::Begin { workers: 1 });
    let stats = WorkerLoop::new(0, worker, &outbox).run(&mut FileSource { input: &mut input, chunk });
    input.finish(stats);
}
