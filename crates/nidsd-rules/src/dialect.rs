//! The rule languages that nidsd reads.

use std::fmt;

/// A rule language.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Dialect {
    /// Snort 2.9.
    Snort2,
    /// Snort 3.
    Snort3,
    /// Suricata 8.
    Suricata,
}

impl fmt::Display for Dialect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["Snort 2", "Snort 3", "Suricata"][*self as usize])
    }
}

/// A set of dialects.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Dialects(u8);

impl Dialects {
    pub const NONE: Self = Self(0);
    pub const SNORT2: Self = Self(1);
    pub const SNORT3: Self = Self(2);
    pub const SNORT: Self = Self(3);
    pub const SURICATA: Self = Self(4);
    pub const NOT_SNORT3: Self = Self(5);
    pub const NOT_SNORT2: Self = Self(6);
    pub const ANY: Self = Self(7);

    pub fn contains(self, dialect: Dialect) -> bool {
        self.0 >> dialect as u8 & 1 != 0
    }

    pub fn intersection(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn iter(self) -> impl Iterator<Item = Dialect> {
        [Dialect::Suricata, Dialect::Snort2, Dialect::Snort3]
            .into_iter()
            .filter(move |&dialect| self.contains(dialect))
    }

    pub fn only(self) -> Option<Dialect> {
        self.iter().next().filter(|_| self.0.is_power_of_two())
    }
}

impl fmt::Display for Dialects {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.iter().map(|dialect| dialect.to_string()).collect::<Vec<_>>().join(" or "))
    }
}
