//! Gathers the bytes behind an alert while its rule is checked.

use nidsd_rules::{Input, Section};
use nidsd_types::{BufferKind, Evidence, Excerpt};

use crate::Reporting;
use crate::check::Checker;

pub(super) struct Witness {
    reporting: Reporting,
    /// With the number of the section that each is from.
    excerpts: Vec<(usize, Excerpt)>,
}

impl Witness {
    /// `None` if no evidence is asked for.
    pub fn new(reporting: Reporting) -> Option<Self> {
        (reporting.payload || reporting.excerpts).then_some(Self { reporting, excerpts: Vec::new() })
    }

    pub fn begin_rule(&mut self) {
        self.excerpts.clear();
    }

    /// `bytes` have passed the rule's section number `at`, and replace any that did before.
    #[cold]
    pub fn note_section(&mut self, at: usize, section: &Section, bytes: &[u8], checker: &mut Checker) {
        let name = match section.input {
            _ if !self.reporting.excerpts => return,
            Input::Buffer(buffer) if buffer.kind() == BufferKind::Number => return,
            Input::Buffer(buffer) => buffer.name().rsplit(' ').next().unwrap_or_default(),
            Input::Payload => "payload",
            Input::IpHeader | Input::TransportHeader => "header",
            Input::SourceAddress | Input::DestinationAddress => "address",
        };
        let (bytes, mut spans) = checker.locate(section, bytes);
        if spans.is_empty() {
            spans.push(0..0);
        }
        self.excerpts.retain(|(other, _)| *other != at);
        self.excerpts.extend(spans.into_iter().map(|span| (at, Excerpt::new(name, &bytes, span))));
    }

    #[cold]
    pub fn evidence(&mut self, payload: &[u8]) -> Box<Evidence> {
        let mut evidence = Box::<Evidence>::default();
        evidence.excerpts = self.excerpts.drain(..).map(|(_, excerpt)| excerpt).collect();
        if self.reporting.payload {
            evidence.payload = payload.to_vec();
        }
        evidence
    }
}
