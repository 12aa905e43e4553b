//! One worker, on the thread that reads.

use nids::Engine;
use nidsd_capture::file::Chunk;
use nidsd_engine::Worker;

use super::{Crew, Input, Outlet, look_ahead};
use crate::failure::Failure;
use crate::harvest::Harvest;

pub(super) struct Solo<'a, 's> {
    worker: Worker,
    chunk: Chunk,
    outlet: &'a Outlet<'s>,
}

impl<'a, 's> Solo<'a, 's> {
    pub fn new(engine: &Engine, outlet: &'a Outlet<'s>) -> Result<Self, Failure> {
        Ok(Self { worker: engine.worker(1)?, chunk: Chunk::default(), outlet })
    }
}

impl Crew for Solo<'_, '_> {
    fn take_chunk(&mut self, input: &mut Input<'_>) -> bool {
        if !input.read(&mut self.chunk) {
            return false;
        }
        let frame = |number| self.chunk.frame(number);
        for (coming, current) in look_ahead(self.chunk.len()) {
            self.worker.anticipate(coming.map(frame));
            for number in current {
                input.admit(frame(number), |packet| self.worker.inspect(packet));
            }
        }
        self.outlet.collect(0, &mut self.worker, input.intake.position(), input.may_stall);
        true
    }

    fn finish(&mut self, total: &mut Harvest) {
        total.add(self.outlet.finish_worker(0, &mut self.worker));
    }
}
