//! The steps of a transaction that a rule can wait for: Suricata's hooks, as in `tls:client_hello_done`, and
//! `app-layer-state`.
//!
//! A step has been reached when a buffer that it brings has come. One that brings none counts at the message's end.

use nidsd_protocols::{Buffer, BufferId, ProtocolId, ProtocolSet, common, http, smtp, ssh, tls};
use nidsd_types::{Direction, Directions, RangeSet};

use crate::builder::Lowered;
use crate::check::Check;
use crate::rule::{Input, Rule, Section};

/// One direction's steps in order, each with its names and its buffer.
type Steps = &'static [(&'static [&'static str], Option<BufferId>)];

/// By direction.
fn steps_of(protocol: Option<&str>) -> [Steps; 2] {
    const HELLO: Option<BufferId> = Some(tls::buffers::VERSION);
    const BANNER: Option<BufferId> = Some(ssh::buffers::PROTOCOL);
    const REQUEST: Option<BufferId> = Some(http::buffers::METHOD);
    const RESPONSE: Option<BufferId> = Some(http::buffers::STATUS_CODE);
    match protocol {
        Some("http") => [
            &[
                (&["request_started"], REQUEST),
                (&["request_line"], REQUEST),
                (&["request_headers"], REQUEST),
                (&["request_body"], None),
                (&["request_trailer"], None),
                (&["request_complete"], None),
            ],
            &[
                (&["response_started"], RESPONSE),
                (&["response_line"], RESPONSE),
                (&["response_headers"], RESPONSE),
                (&["response_body"], None),
                (&["response_trailer"], None),
                (&["response_complete"], None),
            ],
        ],
        Some("tls") => [
            &[
                (&["request_started", "client_in_progress"], HELLO),
                (&["client_hello_done"], HELLO),
                (&["client_cert_done"], None),
                (&["client_handshake_done"], None),
                (&["request_complete", "client_finished"], None),
            ],
            &[
                (&["response_started", "server_in_progress"], HELLO),
                (&["server_hello"], HELLO),
                (&["server_cert_done"], None),
                (&["server_hello_done"], None),
                (&["server_handshake_done"], None),
                (&["response_complete", "server_finished"], None),
            ],
        ],
        Some("ssh") => [
            &[
                (&["request_started", "request_in_progress"], BANNER),
                (&["request_banner_wait_eol"], BANNER),
                (&["request_banner_done"], BANNER),
                (&["request_complete", "request_finished"], None),
            ],
            &[
                (&["response_started", "response_in_progress"], BANNER),
                (&["response_banner_wait_eol"], BANNER),
                (&["response_banner_done"], BANNER),
                (&["response_complete", "response_finished"], None),
            ],
        ],
        Some("smtp") => [
            &[
                (&["request_started"], Some(smtp::buffers::MAIL_FROM)),
                (&["request_data"], None),
                (&["request_complete"], None),
            ],
            &[(&["response_started"], None), (&["response_data"], None), (&["response_complete"], None)],
        ],
        _ => [
            &[(&["request_started"], None), (&["request_complete"], None)],
            &[(&["response_started"], None), (&["response_complete"], None)],
        ],
    }
}

/// A step of one protocol.
#[derive(Clone, Copy)]
pub(crate) struct Hook {
    protocol: ProtocolId,
    direction: Direction,
    steps: Steps,
    place: usize,
}

impl Hook {
    /// `protocols` are those of the rule's header.
    pub fn named(protocols: Option<ProtocolSet>, name: &str) -> Lowered<Self> {
        let mut protocols = protocols.into_iter().flat_map(ProtocolSet::iter);
        let protocol = protocols.next().ok_or("the rule's header must name an application protocol")?;
        // A name that stands for several, as `http` does, has only the steps that all protocols have.
        let steps = steps_of(protocols.next().is_none().then(|| protocol.name()));
        let find = |direction: Direction| {
            let steps = steps[direction.index()];
            let place = steps.iter().position(|step| step.0.contains(&name))?;
            Some(Self { protocol, direction, steps, place })
        };
        Direction::BOTH.into_iter().find_map(find).ok_or_else(|| {
            let known = Vec::from_iter(steps.into_iter().flatten().flat_map(|step| step.0).copied());
            format!("`{name}` is no step of the rule's protocol, which has {}", known.join(", "))
        })
    }

    /// For a hook in the header. A rule that has buffers is checked when those come, which is at their step.
    pub fn apply(self, rule: &mut Rule) {
        let is_reached = rule.reads_transactions();
        self.restrict(rule, (!is_reached).then(|| self.section(self.place)));
    }

    /// For `app-layer-state`, whose `sign` is `<`, `>` or none.
    pub fn require(self, rule: &mut Rule, sign: &str) -> Lowered {
        let steps = self.steps;
        let section = match sign {
            ">" if self.place + 1 < steps.len() => self.section(self.place + 1),
            // The first step comes together with this one, so only a message that ends without both is before it.
            "<" if self.place > 0 && steps[0].1.is_some() && steps[0].1 == steps[self.place].1 => {
                let checks = vec![Check::Length { lengths: RangeSet::default(), relative: false }];
                Section { checks, passes_if_absent: true, ..self.section(0) }
            }
            "<" if self.place > 0 => self.section(0),
            "" => self.section(self.place),
            _ => return Err("no step passes it".into()),
        };
        self.restrict(rule, Some(section));
        Ok(())
    }

    fn restrict(self, rule: &mut Rule, section: Option<Section>) {
        rule.directions = rule.directions.intersection(Directions::NONE.with(self.direction));
        rule.sections.extend(section);
    }

    fn section(self, place: usize) -> Section {
        let marker = self.steps[place].1;
        // A section that passes whether or not its buffer is there is settled at the end.
        let buffer = marker.map_or(Buffer::common(common::EVENT), |id| self.protocol.buffer(id));
        let checks = vec![Check::Length { lengths: RangeSet::all(), relative: false }];
        Section { checks, passes_if_absent: marker.is_none(), ..Section::new(Input::Buffer(buffer)) }
    }
}
