//! The checks that have one outcome at a cursor, and so are never tried again by themselves.

use std::net::Ipv4Addr;

use nidsd_protocols::ValueInfo;
use nidsd_rules::{ByteRead, Check, CountTest, DatasetTest, JumpFrom, MathOperator};
use sha2::Digest;

use super::program::{Code, Op};
use super::{Checker, DatasetValue, Unfinished, ber, number, transform};

impl Checker {
    /// The number, and the offset after it.
    fn read(&mut self, read: &ByteRead, bytes: &[u8], cursor: usize) -> Option<(u64, usize)> {
        let at = self.value(read.offset).checked_add(if read.relative { cursor as i64 } else { 0 })?;
        let length = usize::try_from(self.value(read.length)).ok()?;
        let number = number::read(read, bytes, at, length, self.bounds.is_big_endian);
        if length == 0 || at.saturating_add(length as i64) > bytes.len() as i64 {
            self.unfinished.add(Unfinished::BYTES);
        }
        number
    }

    /// Runs a check that has one way to pass, and gives the cursor after it.
    pub(super) fn step(&mut self, op: &Op, text: &[u8], bytes: &[u8], cursor: usize) -> Option<usize> {
        let left = &bytes[if op.is_relative() { cursor } else { 0 }..];
        let passes = match op {
            Op::Literal(_) | Op::Second(..) | Op::Regex { negated: false, .. } => {
                unreachable!("these can pass in several ways")
            }
            Op::Regex { source, .. } if self.bounds.awaits_bytes() => {
                let is_ruled_out = self.regexes.is_ruled_out_by_prefix(source, left);
                self.unless_stopped(is_ruled_out).unwrap_or(false)
            }
            Op::Regex { source, .. } => {
                let found = self.regexes.any_end(source, left);
                self.unless_stopped(found)?.is_none()
            }
            Op::Length { least, most, relative } => self.has_length(left, *relative, *least, *most),
            Op::Base64(base64) => {
                let encoded = transform::span(left, base64.offset, base64.length);
                let is_cut = self.bounds.lacks_end() && encoded.as_ptr_range().end == left.as_ptr_range().end;
                self.passes_decoded(Code { ops: &base64.then, text }, encoded, is_cut)
            }
            Op::Other(check) => return self.other_step(check, bytes, cursor),
        };
        if !passes {
            self.unfinished.add(Unfinished::END);
        }
        passes.then_some(cursor)
    }

    fn has_length(&self, bytes: &[u8], relative: bool, least: u64, most: u64) -> bool {
        let length = bytes.len() as u64 + if relative { 0 } else { self.bounds.skipped as u64 };
        least <= length && most >= if self.bounds.lacks_end() { u64::MAX } else { length }
    }

    #[inline(never)]
    fn passes_decoded(&mut self, code: Code<'_>, base64: &[u8], is_cut: bool) -> bool {
        self.retries.add_regex(base64.len());
        let mut decoded = self.spare_buffers.pop().unwrap_or_default();
        decoded.clear();
        transform::decode_base64(base64, false, &mut decoded);
        let outer = (self.furthest, self.spans.take(), self.bounds, self.last_negated, self.unfinished);
        (self.bounds, self.last_negated.0) = (ValueInfo::cut_if(is_cut).into(), 0);
        let passes = !decoded.is_empty() && self.run(code, &decoded, 0).is_ok();
        (self.furthest, self.spans, self.bounds, self.last_negated, self.unfinished) = outer;
        self.spare_buffers.push(decoded);
        passes
    }

    fn passes_dataset(&mut self, test: &DatasetTest, value: &[u8]) -> bool {
        let (least, greatest) = test.reputations;
        let entry = test.set.get(value).filter(|entry| (least..=greatest).contains(&entry.reputation));
        let passes = entry.is_some() == test.is_member;
        if let Some((key, context)) = test.context_key.as_ref().zip(entry.and_then(|entry| entry.context)) {
            // An earlier value may have passed this check and failed a later one.
            self.dataset_contexts.retain(|(earlier, _)| earlier != key);
            self.dataset_contexts.push((key.clone(), context));
        }
        passes
    }

    fn occurs_often(&mut self, test: &CountTest, bytes: &[u8]) -> bool {
        let (mut from, mut count) = (0, 0);
        while count < test.least && from <= bytes.len() {
            let found = match self.bounds.lacks_end() {
                true => self.regexes.find_in_prefix(&test.source, bytes, from),
                false => self.regexes.find(&test.source, bytes, from),
            };
            let Some(found) = self.unless_stopped(found).flatten() else { break };
            let counts = !test.is_card || passes_luhn(&bytes[found.clone()]);
            count += u32::from(counts);
            from = if counts { found.end.max(found.start + 1) } else { found.start + 1 };
        }
        count >= test.least
    }

    #[inline(never)]
    fn other_step(&mut self, check: &Check, bytes: &[u8], cursor: usize) -> Option<usize> {
        let base = if check.is_relative() { cursor } else { 0 };
        let left = &bytes[base..];
        if !matches!(
            check,
            Check::ByteTest { .. }
                | Check::ByteExtract { .. }
                | Check::ByteMath { .. }
                | Check::ByteJump { from: JumpFrom::AfterNumber | JumpFrom::Start, .. }
        ) {
            self.unfinished.add(Unfinished::END);
        }
        let passes = match check {
            Check::Content(_) | Check::Regex { .. } | Check::Base64 { .. } => {
                unreachable!("these run elsewhere")
            }
            Check::BytesLeft { negated: true, .. }
            | Check::ByteJump { from: JumpFrom::End, .. }
            | Check::Member { .. }
            | Check::Dataset(_)
                if self.bounds.lacks_end() =>
            {
                false
            }
            Check::BytesLeft { count, extra, negated, .. } => {
                (left.len() as i64 >= self.value(*count).saturating_add((*extra).into())) != *negated
            }
            Check::Length { lengths, relative } => {
                lengths.ranges().iter().any(|&(least, most)| self.has_length(left, *relative, least, most))
            }
            Check::ByteTest { read, comparison, value, negated } => {
                comparison.holds(self.read(read, bytes, cursor)?.0, self.bits(*value)) != *negated
            }
            Check::ByteJump { read, from, then } => {
                let (distance, after) = self.read(read, bytes, cursor)?;
                let origin = match from {
                    JumpFrom::AfterNumber => after,
                    JumpFrom::Start => 0,
                    JumpFrom::End => bytes.len(),
                };
                let target = (origin as i128 + i128::from(distance) + i128::from(self.value(*then))).max(0);
                if target > bytes.len() as i128 {
                    self.unfinished.add(Unfinished::BYTES);
                }
                return usize::try_from(target).ok().filter(|&target| target <= bytes.len());
            }
            Check::ByteExtract { read, variable } => {
                let (number, after) = self.read(read, bytes, cursor)?;
                self.variables[usize::from(*variable)] = number;
                return Some(after);
            }
            Check::ByteMath { read, operator, operand, variable } => {
                let (number, after) = self.read(read, bytes, cursor)?;
                self.variables[usize::from(*variable)] = calculate(number, *operator, self.bits(*operand))?;
                return Some(after);
            }
            Check::Number(values) => values.contains(u64::from_be_bytes(bytes.try_into().ok()?)),
            Check::IsPast(is_past) => {
                (u64::from_be_bytes(bytes.try_into().ok()?) < self.now.seconds()) == *is_past
            }
            Check::Dataset(test) if test.set.is_changed() => {
                self.dataset_values.push(DatasetValue { test: test.clone(), value: bytes.into() });
                true
            }
            Check::Dataset(test) => self.passes_dataset(test, bytes),
            Check::Address(test) => test.holds(self.sender, self.receiver),
            &Check::Entropy { offset, length, ref values } => {
                let measured = transform::span(bytes, offset, length);
                let is_whole = !self.bounds.lacks_end() || (length > 0 && measured.len() == length);
                self.retries.add_regex(measured.len());
                is_whole && !measured.is_empty() && values.contains(entropy(measured))
            }
            Check::Member { set, negated } => set.contains(bytes) != *negated,
            Check::Ber { tag, enter, optional } => {
                return ber::advance(left, *tag, *enter, *optional).map(|length| cursor + length);
            }
            Check::Asn1(asn1) => {
                ber::is_malformed(asn1, bytes.get(base.checked_add_signed(asn1.offset as isize)?..)?)
            }
            Check::Digest(test) => {
                let start = base.checked_add_signed(self.value(test.offset).try_into().ok()?)?;
                let text = bytes.get(start..).and_then(|rest| rest.get(..test.length.into()));
                self.retries.add_regex(text.map_or(0, <[u8]>::len));
                match (text.map(|text| has_digest(text, &test.digest)), test.negated) {
                    (Some(true), false) => return Some(start + usize::from(test.length)),
                    (None, negated) => negated && !self.bounds.lacks_end(),
                    (Some(is_same), negated) => negated && !is_same,
                }
            }
            Check::Count(test) => self.occurs_often(test, bytes),
            Check::FtpBounce => {
                port_command_address(bytes).is_some_and(|named| Some(named.to_bits()) != self.sender.as_v4())
            }
        };
        passes.then_some(cursor)
    }
}

fn calculate(left: u64, operator: MathOperator, right: u64) -> Option<u64> {
    let shift = u32::try_from(right).unwrap_or(u32::MAX);
    match operator {
        MathOperator::Add => Some(left.wrapping_add(right)),
        MathOperator::Subtract => Some(left.wrapping_sub(right)),
        MathOperator::Multiply => Some(left.wrapping_mul(right)),
        MathOperator::Divide => left.checked_div(right),
        MathOperator::ShiftLeft => Some(left.checked_shl(shift).unwrap_or(0)),
        MathOperator::ShiftRight => Some(left.checked_shr(shift).unwrap_or(0)),
    }
}

fn has_digest(text: &[u8], digest: &[u8]) -> bool {
    match digest.len() {
        16 => md5::Md5::digest(text)[..] == *digest,
        32 => sha2::Sha256::digest(text)[..] == *digest,
        _ => sha2::Sha512::digest(text)[..] == *digest,
    }
}

fn passes_luhn(text: &[u8]) -> bool {
    let digits = text.iter().rev().filter_map(|&byte| char::from(byte).to_digit(10));
    let products = digits.zip([1, 2].into_iter().cycle()).map(|(digit, weight)| digit * weight);
    products.map(|product| product / 10 + product % 10).sum::<u32>().is_multiple_of(10)
}

/// In millionths of a bit for each byte.
fn entropy(bytes: &[u8]) -> u64 {
    let mut counts = [0_u32; 256];
    bytes.iter().for_each(|&byte| counts[usize::from(byte)] += 1);
    let shares =
        counts.into_iter().filter(|&count| count > 0).map(|count| f64::from(count) / bytes.len() as f64);
    (shares.map(|share| -share * share.log2()).sum::<f64>() * 1e6).round() as u64
}

fn port_command_address(bytes: &[u8]) -> Option<Ipv4Addr> {
    let is_port_command =
        |line: &&[u8]| line.get(..5).is_some_and(|word| word.eq_ignore_ascii_case(b"PORT "));
    let command = bytes.split(|&byte| byte == b'\n').find(is_port_command)?;
    let mut numbers =
        std::str::from_utf8(&command[5..]).ok()?.split(',').map(|number| number.trim().parse().ok());
    Some(Ipv4Addr::new(numbers.next()??, numbers.next()??, numbers.next()??, numbers.next()??))
}
