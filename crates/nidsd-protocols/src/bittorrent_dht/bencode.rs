//! Bencoded values (BEP 3), read in place.

/// One whole value, as it was sent.
#[derive(Clone, Copy)]
pub(super) struct Value<'a>(&'a [u8]);

impl<'a> Value<'a> {
    /// Takes the next value off the front of `bytes`. It counts its way through nested ones, so any depth is safe.
    pub fn take(bytes: &mut &'a [u8]) -> Option<Self> {
        let (mut rest, mut depth) = (*bytes, 0_usize);
        loop {
            rest = match rest.split_first()? {
                (b'd' | b'l', inside) => {
                    depth += 1;
                    inside
                }
                (b'e', after) => {
                    depth = depth.checked_sub(1)?;
                    after
                }
                (b'i', number) => digits(number.strip_prefix(b"-").unwrap_or(number), b'e')?.1,
                _ => string(rest)?.1,
            };
            if depth == 0 {
                return bytes.split_off(..bytes.len() - rest.len()).map(Self);
            }
        }
    }

    pub fn bytes(self) -> Option<&'a [u8]> {
        Some(string(self.0)?.0)
    }

    pub fn number<T: TryFrom<u64>>(self) -> Option<T> {
        digits(self.0.strip_prefix(b"i")?, b'e')?.0.try_into().ok()
    }

    pub fn list(self) -> Option<impl Iterator<Item = Self>> {
        self.children(b'l')
    }

    /// `None` unless each key is a string and has a value.
    pub fn dictionary(self) -> Option<Dictionary<'a>> {
        let (mut children, mut last_key, mut is_sorted) = (self.children(b'd')?, None, true);
        while let Some(key) = children.next() {
            let key = Some(key.bytes()?);
            children.next()?;
            is_sorted &= std::mem::replace(&mut last_key, key) < key;
        }
        Some(Dictionary { value: self, is_sorted })
    }

    fn children(self, kind: u8) -> Option<impl Iterator<Item = Self>> {
        let mut inside = self.0.strip_prefix(&[kind])?;
        Some(std::iter::from_fn(move || Self::take(&mut inside)))
    }
}

#[derive(Clone, Copy)]
pub(super) struct Dictionary<'a> {
    value: Value<'a>,
    /// Its keys are in order and none is repeated, as they must be.
    pub is_sorted: bool,
}

impl<'a> Dictionary<'a> {
    /// The values of several keys, in one pass.
    pub fn get<const N: usize>(self, keys: [&str; N]) -> [Option<Value<'a>>; N] {
        let (mut values, mut children) = ([None; N], self.value.children(b'd').into_iter().flatten());
        while let (Some(key), Some(value)) = (children.next().map(Value::bytes), children.next()) {
            if let Some(at) = keys.iter().position(|wanted| Some(wanted.as_bytes()) == key) {
                values[at].get_or_insert(value);
            }
        }
        values
    }
}

/// A decimal number, and what follows the `end` after it. One that is too large becomes the largest.
fn digits(bytes: &[u8], end: u8) -> Option<(u64, &[u8])> {
    let (digits, rest) = bytes.split_at(bytes.iter().position(|byte| !byte.is_ascii_digit())?);
    let append = |number: u64, digit: &u8| number.saturating_mul(10).saturating_add((digit - b'0').into());
    Some((digits.iter().fold(0, append), rest.strip_prefix(&[end]).filter(|_| !digits.is_empty())?))
}

/// A string's bytes, and what follows them.
fn string(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let (length, rest) = digits(bytes, b':')?;
    rest.split_at_checked(length.try_into().ok()?)
}
