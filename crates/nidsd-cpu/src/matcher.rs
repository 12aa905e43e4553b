//! The public types.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use nidsd_automaton::parts::{Selective, Sorter};
use nidsd_automaton::{Backend, BackendError, Batch, Layout, Match, PatternSet, Search};

use crate::joint::{Joiner, Joint, SharedJoints};
use crate::lookahead::Lookahead;
use crate::pack::{LONGEST_PACKED, Pack};
use crate::prefilter::{PIECE_LEN, Prefilter, Scratch};
use crate::vector::{InstructionSet, Task, Vector};
use crate::walk;

/// Small enough for a live sensor's delay, and for a tight memory budget.
const BATCH_BYTES: usize = 128 << 10;

/// Patterns prepared for the CPU. Clones share them.
#[derive(Clone)]
pub struct CpuMatcher {
    patterns: Arc<PatternSet>,
    /// One for each group, or none at all when a layout was asked for.
    prefilters: Arc<[Prefilter]>,
    joints: SharedJoints,
    instruction_set: InstructionSet,
    has_permutes: bool,
}

/// Searches batches on the calling thread.
pub struct CpuBackend {
    matcher: CpuMatcher,
    scratch: Scratch,
    pack: Pack,
    pub(crate) joiner: Joiner,
    /// For each search, what it is sorted by.
    bins: Vec<u16>,
    order: Vec<u32>,
    /// The matches in that order.
    unsorted: Vec<Match>,
    sorter: Sorter,
    /// The lengths of the searches to make in the batch in flight.
    in_flight: Option<Range<usize>>,
}

impl CpuMatcher {
    /// Prepares each group for this processor.
    pub fn new(patterns: impl Into<Arc<PatternSet>>) -> Self {
        let instruction_set = InstructionSet::detect();
        Self::with_instruction_set(patterns.into(), instruction_set, instruction_set.has_permutes())
    }

    pub(crate) fn with_instruction_set(
        patterns: Arc<PatternSet>,
        instruction_set: InstructionSet,
        has_permutes: bool,
    ) -> Self {
        let prefilters = match patterns.layout() {
            Layout::Auto => {
                patterns.groups().iter().map(|group| Prefilter::new(group, has_permutes)).collect()
            }
            _ => Arc::default(),
        };
        Self { patterns, prefilters, joints: SharedJoints::default(), instruction_set, has_permutes }
    }

    /// A back end for one thread.
    pub fn backend(&self) -> CpuBackend {
        CpuBackend {
            matcher: self.clone(),
            scratch: Scratch::new(&self.prefilters),
            pack: Pack::new(),
            joiner: Joiner::new(self.joints.clone(), self.has_permutes),
            bins: Vec::new(),
            order: Vec::new(),
            unsorted: Vec::new(),
            sorter: Sorter::default(),
            in_flight: None,
        }
    }
}

impl Selective for CpuBackend {
    fn submit_lengths(&mut self, _: &Batch, lengths: Range<usize>) -> Result<(), BackendError> {
        if self.in_flight.is_some() {
            return Err(BackendError::TooManyInFlight);
        }
        self.in_flight = Some(lengths);
        Ok(())
    }
}

impl Backend for CpuBackend {
    fn patterns(&self) -> &PatternSet {
        &self.matcher.patterns
    }

    fn in_flight_limit(&self) -> usize {
        1
    }

    fn preferred_batch_bytes(&self) -> usize {
        BATCH_BYTES
    }

    fn submit(&mut self, batch: &Batch) -> Result<(), BackendError> {
        self.submit_lengths(batch, 0..usize::MAX)
    }

    fn collect(&mut self, batch: &Batch, matches: &mut Vec<Match>) -> Result<(), BackendError> {
        matches.clear();
        let lengths = self.in_flight.take().ok_or(BackendError::NothingInFlight)?;
        let Self { matcher, scratch, pack, joiner, bins, order, unsorted, sorter, .. } = self;
        batch.validate(&matcher.patterns)?;
        order_by_group(batch, matcher, lengths, joiner, bins, order);
        unsorted.clear();
        let needs_sorting = batch.searches().len() > 1;
        let found = if needs_sorting { &mut *unsorted } else { &mut *matches };
        for (joint, order) in
            [(None, &order[..])].into_iter().chain(joiner.planned().map(|it| (Some(it.0), it.1)))
        {
            let first = found.len();
            matcher.instruction_set.run(SearchBatch {
                matcher,
                joint,
                scratch,
                pack,
                batch,
                order,
                matches: found,
            });
            joint.inspect(|joint| joint.share_out(batch.searches(), found, first));
        }
        if needs_sorting {
            sorter.sort(unsorted.iter().copied(), batch.searches().len(), matches);
        }
        batch.confirm_case(&matcher.patterns, matches);
        Ok(())
    }
}

/// Lists the searches of these lengths that could find anything, but for those that `joiner` takes. Those of one
/// group come together, so that its tables stay in the cache, and so do its short ones, which are packed.
fn order_by_group(
    batch: &Batch,
    CpuMatcher { patterns, prefilters, .. }: &CpuMatcher,
    lengths: Range<usize>,
    joiner: &mut Joiner,
    bins: &mut Vec<u16>,
    order: &mut Vec<u32>,
) {
    const BINS: usize = 512;
    let bin = |search: &Search| {
        let len = search.range.len();
        let is_wanted =
            lengths.contains(&len) && len >= patterns.groups()[search.group as usize].shortest_pattern();
        if is_wanted { (2 * search.group as usize + usize::from(len > LONGEST_PACKED)) % BINS } else { BINS }
    };
    bins.clear();
    bins.extend(batch.searches().iter().map(|search| bin(search) as u16));
    if !prefilters.is_empty() {
        joiner.plan(batch.searches(), patterns, &lengths, |run| bins[run].fill(BINS as u16));
    }
    if let [only] = bins[..] {
        order.clear();
        return order.extend((usize::from(only) < BINS).then_some(0));
    }
    let mut starts = [0u32; BINS + 1];
    bins.iter().for_each(|&bin| starts[usize::from(bin)] += 1);
    starts.iter_mut().fold(0, |before, start| before + std::mem::replace(start, before));
    let wanted = starts[BINS] as usize;
    order.resize(batch.searches().len(), 0);
    for (index, &bin) in (0..).zip(&*bins) {
        let next = &mut starts[usize::from(bin)];
        order[*next as usize] = index;
        *next += 1;
    }
    order.truncate(wanted);
}

struct SearchBatch<'a> {
    matcher: &'a CpuMatcher,
    /// It stands for the groups of all these searches.
    joint: Option<&'a Joint>,
    scratch: &'a mut Scratch,
    pack: &'a mut Pack,
    batch: &'a Batch,
    order: &'a [u32],
    matches: &'a mut Vec<Match>,
}

impl Task for SearchBatch<'_> {
    #[inline(always)]
    fn run(self, vector: impl Vector) {
        let Self { matcher, joint, scratch, pack, batch, mut order, matches } = self;
        while let Some(&index) = order.first() {
            let search = &batch.searches()[index as usize];
            let (group, prefilter) = match (joint, search.group as usize) {
                (Some(joint), _) => (joint.group(), Some(&joint.prefilter)),
                (None, own) => (&matcher.patterns.groups()[own], matcher.prefilters.get(own)),
            };
            let packed = if order.len() > 1 { pack.fill(batch, order) } else { 0 };
            let (arena, range) = if packed > 1 { pack.text() } else { (batch.bytes(), search.range.clone()) };
            let ahead = &mut Lookahead::new(batch, &order[packed.max(1)..], PIECE_LEN);
            let (mut from, earlier_matches) = (0, matches.len());
            while from < range.len() {
                let to =
                    prefilter.map_or(range.len(), |prefilter| range.len().min(from + prefilter.piece_len()));
                let is_settled = match prefilter {
                    Some(prefilter) => prefilter
                        .search(vector, scratch, ahead, (arena, range.start), from..to, (index, matches))
                        .is_ok(),
                    None => false,
                };
                if !is_settled {
                    walk::search(group, &arena[range.start..][..to], from, index, matches);
                }
                from = to;
            }
            if packed > 1 {
                pack.share_out(group, order, matches, earlier_matches);
            }
            order = &order[packed.max(1)..];
        }
    }
}

impl fmt::Debug for CpuMatcher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CpuMatcher").field("patterns", &self.patterns.pattern_count()).finish_non_exhaustive()
    }
}

impl fmt::Debug for CpuBackend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CpuBackend").field("matcher", &self.matcher).finish_non_exhaustive()
    }
}
