//! What is known of addresses: their reputations, and their countries.

use std::fmt::{self, Debug, Display, Formatter};
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;
use ipnet::IpNet;
use maxminddb::{Reader, path};
use nidsd_types::grammar::Parsed;
use nidsd_types::{Address, RangeSet};

use super::list::lines;
use super::read_named;
use super::watched::Watched;

pub(crate) const HIGHEST_SCORE: u64 = 127;

pub(super) type Countries = Reader<Vec<u8>>;

/// By a category's short name, its networks.
pub(super) type Reputations = HashMap<Box<str>, Networks>;

#[derive(Default)]
pub(super) struct Networks {
    /// For each length of prefix, longest first: the bits that it leaves out, and the scores by prefix.
    by_length: Vec<(u8, HashMap<u128, u8>)>,
}

impl Networks {
    fn insert(&mut self, network: IpNet, score: u8) {
        let host_bits = network.max_prefix_len() - network.prefix_len();
        let at = self.by_length.binary_search_by_key(&host_bits, |it| it.0).unwrap_or_else(|at| {
            self.by_length.insert(at, (host_bits, HashMap::default()));
            at
        });
        self.by_length[at].1.insert(Address::from(network.addr()).0.unbounded_shr(host_bits.into()), score);
    }

    /// That of the smallest network that has the address.
    fn score(&self, address: Address) -> Option<u8> {
        self.by_length
            .iter()
            .find_map(|(bits, scores)| scores.get(&address.0.unbounded_shr((*bits).into())).copied())
    }
}

/// Categories are lines of `id,name,description`, and reputations lines of `address or network,id,score`.
pub(super) fn read_reputations(categories: &Path, files: &[PathBuf]) -> Parsed<Reputations> {
    let mut by_id = HashMap::<u8, (Box<str>, Networks)>::default();
    for_each_row(categories, "an id and a name, each of one category only", |fields| {
        let (id, name) = (fields.next()?.parse().ok()?, fields.next()?);
        let agrees = by_id.iter().all(|(&known, (known_name, _))| (known == id) == (**known_name == *name));
        agrees.then(|| drop(by_id.insert(id, (name.into(), Networks::default()))))
    })?;
    for file in files {
        for_each_row(file, "an address, a known category's id, and a score up to 127", |fields| {
            let text = fields.next()?;
            let network = text.parse::<IpAddr>().map(IpNet::from).or_else(|_| text.parse()).ok()?;
            let (_, networks) = by_id.get_mut(&fields.next()?.parse().ok()?)?;
            let score = fields.next()?.parse().ok().filter(|&score| u64::from(score) <= HIGHEST_SCORE)?;
            networks.insert(network, score);
            Some(())
        })?;
    }
    Ok(by_id.into_values().collect())
}

fn for_each_row(
    file: &Path,
    expected: &str,
    mut take: impl FnMut(&mut dyn Iterator<Item = &str>) -> Option<()>,
) -> Parsed {
    let text = read_named(file)?;
    let mut rows = lines(&text).peekable();
    // Every row has a number, so a first line with no digit names the columns.
    rows.next_if(|(line, _)| !line.bytes().any(|byte| byte.is_ascii_digit()));
    rows.try_for_each(|(line, number)| {
        let mut fields = line.split(',').map(|field| field.trim().trim_matches('"'));
        let problem = || format!("{}:{number}: expected {expected}, with commas between", file.display());
        take(&mut fields).ok_or_else(problem)
    })
}

pub(super) fn read_countries(file: &Path) -> Parsed<Countries> {
    Reader::open_readfile(file).map_err(|error| format!("can't read {}: {error}", file.display()))
}

/// Which of a packet's addresses must pass a test.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ends {
    Source,
    Destination,
    Either,
    Both,
}

/// `iprep` or `geoip`.
pub struct AddressTest {
    /// The option as it was written.
    pub(super) text: String,
    pub(super) ends: Ends,
    pub(super) question: Question,
}

pub(super) enum Question {
    /// `None` asks that the category lack the address.
    Score {
        reputations: Arc<Watched<Reputations>>,
        category: Box<str>,
        scores: Option<RangeSet<u64>>,
    },
    Country {
        countries: Arc<Watched<Countries>>,
        codes: Vec<String>,
        negated: bool,
    },
}

impl AddressTest {
    pub fn holds(&self, source: Address, destination: Address) -> bool {
        match self.ends {
            Ends::Source => self.passes(source),
            Ends::Destination => self.passes(destination),
            Ends::Either => self.passes(source) || self.passes(destination),
            Ends::Both => self.passes(source) && self.passes(destination),
        }
    }

    fn passes(&self, address: Address) -> bool {
        match &self.question {
            Question::Score { reputations, category, scores } => {
                match (reputations.with(|all| all.get(category)?.score(address)), scores) {
                    (Some(score), Some(scores)) => scores.contains(score.into()),
                    (score, scores) => score.is_none() && scores.is_none(),
                }
            }
            // An address that is in no country, such as a private one, passes neither form.
            Question::Country { countries, codes, negated } => countries.with(|countries| {
                let found = countries
                    .lookup(address.into())
                    .and_then(|it| it.decode_path::<&str>(&path!["country", "iso_code"]));
                found
                    .ok()
                    .flatten()
                    .is_some_and(|code| codes.iter().any(|it| it.eq_ignore_ascii_case(code)) != *negated)
            }),
        }
    }
}

impl Display for AddressTest {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl Debug for AddressTest {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}

impl PartialEq for AddressTest {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl Eq for AddressTest {}
