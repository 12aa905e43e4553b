//! Hands the scripts and macros in a file to rules.

use nidsd_files::{Macros, Scripts};

use crate::common::{EXTRACT, Extract};
use crate::output::{MessageId, Sink};

pub(super) struct Extraction {
    scripts: Option<Scripts>,
    macros: Option<Macros>,
    length: usize,
}

fn emit(kind: Extract, text: &[u8], sink: &mut Sink<'_>) {
    sink.build(EXTRACT, |arena| {
        arena.push(kind as u8);
        arena.extend_from_slice(text);
    });
}

impl Extraction {
    /// `None` unless a rule reads either.
    #[inline]
    pub fn open(sink: &Sink<'_>) -> Option<Box<Self>> {
        let service = sink.file_service();
        (sink.wants(EXTRACT) && !(service.skips_scripts && service.skips_macros)).then(|| {
            let scripts = (!service.skips_scripts).then(Scripts::default);
            Box::new(Self { scripts, macros: (!service.skips_macros).then(Macros::default), length: 0 })
        })
    }

    #[inline(never)]
    pub fn push(&mut self, bytes: &[u8], message: MessageId, sink: &mut Sink<'_>) {
        self.length += bytes.len();
        self.macros.iter_mut().for_each(|macros| macros.push(bytes));
        if let Some(scripts) = &mut self.scripts {
            scripts.push(bytes, |text| {
                emit(Extract::Scripts, text, sink);
                message.end_part(sink);
            });
        }
    }

    /// Leaves the part for the caller to end.
    #[inline(never)]
    pub fn close(self, sink: &mut Sink<'_>) {
        if let Some(scripts) = self.scripts {
            scripts.finish(|text| emit(Extract::Scripts, text, sink));
        }
        if let Some((source, is_cut)) = self.macros.map(Macros::finish) {
            sink.unparsed(if is_cut { self.length } else { 0 });
            if !source.is_empty() {
                emit(Extract::Macros, &source, sink);
            }
        }
    }

    pub fn memory(&self) -> usize {
        size_of::<Self>()
            + self.scripts.as_ref().map_or(0, Scripts::memory)
            + self.macros.as_ref().map_or(0, Macros::memory)
    }
}
