//! `flowbits` and `flowint`, with their names turned into numbers.

use foldhash::HashMap;
use nidsd_rules::{BitChange, Bits, Comparison, FlowTest, FlowUpdate, IntChange, IntOperand, Rule};

/// One flow's bits and numbers. A flow has a few at most, so lists beat tables.
#[derive(Default)]
pub(crate) struct FlowState {
    bits: Vec<u32>,
    numbers: Vec<(u32, u32)>,
}

#[derive(Clone, Copy)]
enum Operand {
    Constant(u32),
    Number(u32),
}

enum Test {
    Bits { bits: Box<[u32]>, set: bool, any: bool },
    NumberIsSet { number: u32, set: bool },
    Number { number: u32, comparison: Comparison, operand: Operand },
}

enum Update {
    Bits { bits: Box<[u32]>, change: BitChange },
    Number { number: u32, change: IntChange, operand: Operand },
}

/// What one rule tests and changes.
pub(crate) struct FlowProgram {
    tests: Box<[Test]>,
    updates: Box<[Update]>,
}

impl FlowState {
    fn number(&self, wanted: u32) -> Option<u32> {
        self.numbers.iter().find(|(number, _)| *number == wanted).map(|&(_, value)| value)
    }

    fn operand(&self, operand: Operand) -> u32 {
        match operand {
            Operand::Constant(value) => value,
            Operand::Number(number) => self.number(number).unwrap_or(0),
        }
    }
}

impl FlowProgram {
    pub fn changes_state(&self) -> bool {
        !self.updates.is_empty()
    }

    /// The place of the first test that fails.
    #[inline]
    pub fn failed_test(&self, state: &FlowState) -> Option<usize> {
        self.tests.iter().position(|test| !match test {
            Test::Bits { bits, set, any: true } => bits.iter().any(|bit| state.bits.contains(bit) == *set),
            Test::Bits { bits, set, any: false } => bits.iter().all(|bit| state.bits.contains(bit) == *set),
            Test::NumberIsSet { number, set } => state.number(*number).is_some() == *set,
            Test::Number { number, comparison, operand } => state
                .number(*number)
                .is_some_and(|value| comparison.holds(value.into(), state.operand(*operand).into())),
        })
    }

    pub fn update(&self, state: &mut FlowState) {
        for update in &self.updates {
            match update {
                Update::Bits { bits, change } => {
                    for bit in bits {
                        match (state.bits.iter().position(|set| set == bit), change) {
                            (None, BitChange::Set | BitChange::Toggle) => state.bits.push(*bit),
                            (Some(at), BitChange::Unset | BitChange::Toggle) => {
                                state.bits.swap_remove(at);
                            }
                            _ => {}
                        }
                    }
                }
                Update::Number { number, change, operand } => {
                    let (old, operand) = (state.number(*number).unwrap_or(0), state.operand(*operand));
                    let new = match change {
                        IntChange::Assign => operand,
                        IntChange::Add => old.wrapping_add(operand),
                        IntChange::Subtract => old.wrapping_sub(operand),
                    };
                    state.numbers.retain(|(other, _)| other != number);
                    state.numbers.push((*number, new));
                }
            }
        }
    }
}

#[derive(Default)]
struct Names<'a> {
    ids: HashMap<&'a str, u32>,
    /// Every bit that some rule sets, with the group that it puts it in.
    members: Vec<(Option<&'a str>, u32)>,
}

impl<'a> Names<'a> {
    fn id(&mut self, name: &'a str) -> u32 {
        let next = self.ids.len() as u32;
        *self.ids.entry(name).or_insert(next)
    }

    fn bits(&mut self, bits: &'a Bits) -> Box<[u32]> {
        let mut ids: Vec<_> = match bits {
            Bits::Named(names) => names.iter().map(|name| self.id(name)).collect(),
            Bits::Group(group) => {
                self.members.iter().filter(|member| member.0 == Some(group)).map(|member| member.1).collect()
            }
            Bits::All => self.members.iter().map(|member| member.1).collect(),
        };
        ids.sort_unstable();
        ids.dedup();
        ids.into()
    }

    fn operand(&mut self, operand: &'a IntOperand) -> Operand {
        match operand {
            IntOperand::Constant(value) => Operand::Constant(*value),
            IntOperand::Named(name) => Operand::Number(self.id(name)),
        }
    }

    fn test(&mut self, test: &'a FlowTest) -> Test {
        match test {
            FlowTest::Bits { bits, set, any } => Test::Bits { bits: self.bits(bits), set: *set, any: *any },
            FlowTest::IntIsSet { name, set } => Test::NumberIsSet { number: self.id(name), set: *set },
            FlowTest::Int { name, comparison, operand } => Test::Number {
                number: self.id(name),
                comparison: *comparison,
                operand: self.operand(operand),
            },
        }
    }

    fn update(&mut self, update: &'a FlowUpdate) -> Update {
        match update {
            FlowUpdate::Bits { bits, change, .. } => Update::Bits { bits: self.bits(bits), change: *change },
            FlowUpdate::Int { name, change, operand } => {
                Update::Number { number: self.id(name), change: *change, operand: self.operand(operand) }
            }
        }
    }
}

pub(super) fn compile(rules: &[Rule]) -> Vec<FlowProgram> {
    let mut names = Names::default();
    for update in rules.iter().flat_map(|rule| &rule.flow_updates) {
        if let FlowUpdate::Bits { bits: bits @ Bits::Named(_), group, .. } = update {
            let ids = names.bits(bits);
            names.members.extend(ids.iter().map(|&id| (group.as_deref(), id)));
        }
    }
    let mut programs = Vec::with_capacity(rules.len());
    for rule in rules {
        let tests = rule.flow_tests.iter().map(|test| names.test(test)).collect();
        programs.push(FlowProgram {
            tests,
            updates: rule.flow_updates.iter().map(|update| names.update(update)).collect(),
        });
    }
    programs
}
