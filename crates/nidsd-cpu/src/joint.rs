//! Searches the same bytes for several groups in one pass, as when a body lies in its raw stream.
//!
//! A filter costs about the same for each byte however many patterns it has. So groups that keep being searched
//! together get a *joint* group, which has the patterns of them all.

use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use nidsd_automaton::parts::Group;
use nidsd_automaton::{Layout, Match, PatternSet, Search};

use crate::prefilter::Prefilter;

const MOST_MEMBERS: usize = 3;
/// Shorter ranges share the fixed cost of a search anyway.
const SHORTEST_RANGE: usize = 256;
/// Building a joint group costs about as much as searching this many bytes.
pub(crate) const BYTES_BEFORE_BUILDING: usize = 4 << 20;
/// Past these, searches are made one by one.
const MOST_JOINTS: usize = 16;
const MOST_COMBINATIONS: usize = 64;
const MOST_PATTERN_BYTES: usize = 128 << 10;

/// Groups, in the order of their searches.
type Members = [Option<u32>; MOST_MEMBERS];

pub(crate) struct Joint {
    members: Members,
    patterns: PatternSet,
    pub prefilter: Prefilter,
    /// Where each member's patterns start among all.
    starts: Vec<u32>,
}

/// The joint groups that a matcher's back ends have built.
#[derive(Clone, Default)]
pub(crate) struct SharedJoints(Arc<Mutex<Vec<Arc<Joint>>>>);

/// Groups that one back end has been asked to search together.
struct Combination {
    members: Members,
    bytes: usize,
    joint: Option<Arc<Joint>>,
    /// In the present batch, the first search of each run.
    leaders: Vec<u32>,
}

/// One back end's combinations.
pub(crate) struct Joiner {
    shared: SharedJoints,
    has_permutes: bool,
    combinations: Vec<Combination>,
}

impl Joint {
    fn new(members: Members, patterns: &PatternSet, has_permutes: bool) -> Option<Self> {
        let (mut all, mut starts) = (Vec::new(), Vec::new());
        for &group in members.iter().flatten() {
            starts.push(all.len() as u32);
            all.extend(patterns.groups()[group as usize].patterns());
        }
        if all.iter().map(|pattern| pattern.len()).sum::<usize>() > MOST_PATTERN_BYTES {
            return None;
        }
        let patterns = PatternSet::compile(&[all], Layout::Auto).ok()?;
        Some(Self {
            members,
            prefilter: Prefilter::new(&patterns.groups()[0], has_permutes),
            patterns,
            starts,
        })
    }

    pub fn group(&self) -> &Group {
        &self.patterns.groups()[0]
    }

    /// Gives the leaders' matches, which are those from `first` on, to the searches that they belong to.
    pub fn share_out(&self, searches: &[Search], matches: &mut Vec<Match>, first: usize) {
        let mut kept = first;
        for at in first..matches.len() {
            let Match { search: leader, pattern, end } = matches[at];
            let member = self.starts.partition_point(|&start| start <= pattern) - 1;
            let (search, end) =
                (leader + member as u32, searches[leader as usize].range.start + end as usize);
            let own = &searches[search as usize].range;
            if own.start + self.group().pattern_len(pattern) <= end && end <= own.end {
                let (pattern, end) = (pattern - self.starts[member], (end - own.start) as u32);
                (matches[kept], kept) = (Match { search, pattern, end }, kept + 1);
            }
        }
        matches.truncate(kept);
    }
}

impl SharedJoints {
    fn get_or_build(&self, members: Members, build: impl FnOnce() -> Option<Joint>) -> Option<Arc<Joint>> {
        let mut joints = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if joints.len() < MOST_JOINTS && joints.iter().all(|joint| joint.members != members) {
            joints.push(Arc::new(build()?));
        }
        joints.iter().find(|joint| joint.members == members).cloned()
    }
}

/// Whether `inner` lies in `outer`, and is most of it.
#[inline(always)]
fn fills(inner: &Range<usize>, outer: &Range<usize>) -> bool {
    outer.start <= inner.start && inner.end <= outer.end && 4 * inner.len() >= 3 * outer.len()
}

impl Joiner {
    pub fn new(shared: SharedJoints, has_permutes: bool) -> Self {
        Self { shared, has_permutes, combinations: Vec::new() }
    }

    /// Finds the runs of searches that fill their first one's range, among those of these `lengths`. It calls
    /// `on_joined` with each run that a joint group takes.
    pub fn plan(
        &mut self,
        searches: &[Search],
        patterns: &PatternSet,
        lengths: &Range<usize>,
        mut on_joined: impl FnMut(Range<usize>),
    ) {
        self.combinations.iter_mut().for_each(|it| it.leaders.clear());
        let (lengths, mut at) = (lengths.start.max(SHORTEST_RANGE)..lengths.end, 0);
        while let [leader, later @ ..] = &searches[at..] {
            let joins = |search: &&Search| {
                lengths.contains(&search.range.len()) && fills(&search.range, &leader.range)
            };
            let followers = later.iter().take(MOST_MEMBERS - 1).take_while(joins).count();
            let run = at..at + 1 + followers;
            if followers > 0
                && lengths.contains(&leader.range.len())
                && let Some(leaders) = self.leaders_for(&searches[run.clone()], patterns)
            {
                leaders.push(at as u32);
                on_joined(run.clone());
            }
            at = run.end;
        }
    }

    /// Counts the run, and gives its list if its groups have a joint one.
    fn leaders_for(&mut self, run: &[Search], patterns: &PatternSet) -> Option<&mut Vec<u32>> {
        let members = std::array::from_fn(|nth| run.get(nth).map(|search| search.group));
        let place = self.combinations.iter().position(|it| it.members == members);
        if place.is_none() && self.combinations.len() < MOST_COMBINATIONS {
            self.combinations.push(Combination { members, bytes: 0, joint: None, leaders: Vec::new() });
            return None;
        }
        let combination = &mut self.combinations[place?];
        if combination.bytes < BYTES_BEFORE_BUILDING {
            combination.bytes += run[0].range.len();
            if combination.bytes >= BYTES_BEFORE_BUILDING {
                let build = || Joint::new(members, patterns, self.has_permutes);
                combination.joint = self.shared.get_or_build(members, build);
            }
        }
        combination.joint.is_some().then_some(&mut combination.leaders)
    }

    /// Each joint group, with the leaders that were planned for it.
    pub fn planned(&self) -> impl Iterator<Item = (&Joint, &[u32])> {
        let with_work = self.combinations.iter().filter(|it| !it.leaders.is_empty());
        with_work.filter_map(|it| Some((it.joint.as_deref()?, &it.leaders[..])))
    }
}
