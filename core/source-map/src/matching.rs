//! Decides which passage of which file each part of a program's text came from.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::Arc;

use clgdb_model::finding::Location;
use memchr::memmem;
use rustc_hash::FxHashSet;

use super::candidate::{Candidate, Passage};
use super::squeezed::Squeezed;

// Lengths here count bytes that are not white space.

/// Less than this could stand in a file by chance.
const MIN_MATCH: usize = 32;
/// The same for a literal in a file that only happens to lie nearby, in a long program.
const MIN_GUESSED_MATCH: usize = 400;
/// Filled-in text up to this length, such as a number or a type, belongs to its placeholder's line.
const MAX_FILLING: usize = 64;
/// Longer text, such as a whole function, must find its own passage.
const MAX_GAP: usize = 64 << 10;
/// How many places in the text one passage is tried at.
const MAX_PLACES: usize = 32;
/// How much text is searched for the passages of one file.
const MAX_SCANNED: usize = 512 << 20;
/// After a placeholder, a part shorter than this, such as `}`, may be found too early.
const MIN_SURE_PART: usize = 8;
const OPENING: usize = 4;

/// A range of the program's text, and the place in a file from which it came.
#[derive(Clone)]
pub struct Claim {
    pub text: Range<usize>,
    pub candidate: Arc<Candidate>,
    /// An index into the candidate's text.
    pub start: usize,
    pub basis: Basis,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Basis {
    Sure,
    /// The bytes are equal, but too few to go by. Any sure claim comes first.
    Likely,
    /// All of the range stands for the one placeholder at `start`. Any sure claim comes first.
    Filling,
}

/// Whether to stop looking.
pub fn explain_enough(claims: &[Claim], text: &Squeezed) -> bool {
    let explained: usize = claims.iter().map(|claim| claim.text.len()).sum();
    text.len() - explained < MIN_MATCH.min(text.len().max(1))
}

/// Passages that follow each other both in a file and in the text.
struct Chain {
    claims: Vec<Claim>,
    /// How many bytes match.
    weight: usize,
    form: Form,
    is_guess: bool,
    /// How far above a call on the stack it is.
    distance: Option<u32>,
}

/// From the most convincing down.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Form {
    WholeFile,
    Literals,
    /// One of the program's strings is a stretch of the file.
    Excerpt,
}

pub struct Matcher<'a> {
    text: &'a [u8],
    /// The range of the text that each of the program's strings takes.
    strings: Vec<Range<usize>>,
    /// Every run of `OPENING` bytes in the text, to turn most passages down at once.
    openings: FxHashSet<&'a [u8]>,
    callers: &'a [Location],
    chains: Vec<Chain>,
}

impl<'a> Matcher<'a> {
    pub fn new(text: &'a Squeezed, strings: &[&[u8]], callers: &'a [Location]) -> Matcher<'a> {
        let mut end = 0;
        let range = |string: &&[u8]| {
            let start = end;
            end = text.len().min(start + Squeezed::of(string).len());
            start..end
        };
        let strings = strings.iter().map(range).collect();
        let openings = text.bytes.windows(OPENING).collect();
        Matcher { text: &text.bytes, strings, openings, callers, chains: Vec::new() }
    }

    /// Files must be added from the likeliest down. A *guess* is one that nothing ties to the program.
    pub fn add(&mut self, candidate: Arc<Candidate>, is_guess: bool) {
        let (mut tried, mut scanned) = (FxHashSet::default(), 0);
        for (index, passage) in candidate.passages.iter().enumerate() {
            let first = &candidate.text.bytes[passage.parts[0].clone()];
            if first.get(..OPENING).is_none_or(|opening| !self.openings.contains(opening)) {
                continue;
            }
            scanned += self.text.len();
            if scanned > MAX_SCANNED {
                break;
            }
            for at in memmem::find_iter(self.text, first).take(MAX_PLACES) {
                let claims = self.follow(&candidate, index, at, &mut tried);
                self.offer(claims, if index == 0 { Form::WholeFile } else { Form::Literals }, is_guess);
            }
        }
        let whole_file = &candidate.text.bytes[candidate.passages[0].whole.clone()];
        let long_strings = self.strings.iter().filter(|string| string.len() >= 2 * MIN_MATCH);
        for text in long_strings.take(MAX_PLACES).cloned().collect::<Vec<_>>() {
            for start in memmem::find_iter(whole_file, &self.text[text.clone()]).take(2) {
                let claim =
                    Claim { text: text.clone(), candidate: candidate.clone(), start, basis: Basis::Sure };
                self.offer(vec![claim], Form::Excerpt, is_guess);
            }
        }
    }

    /// Matches passage `first` at `at`, and then as many of the literals after it as go on matching.
    fn follow(
        &self,
        candidate: &Arc<Candidate>,
        first: usize,
        mut at: usize,
        tried: &mut FxHashSet<(usize, usize)>,
    ) -> Vec<Claim> {
        let mut claims = Vec::new();
        let passages = if first == 0 { &candidate.passages[..1] } else { &candidate.passages[..] };
        for index in first..passages.len() {
            let passage = &passages[index];
            let previous = (index > first).then(|| passages[index - 1].whole.end - 1);
            // As in `"x = " + name + ";"`.
            let is_spliced =
                previous.is_some_and(|end| candidate.line(end) == candidate.line(passage.whole.start));
            let slack =
                if is_spliced || passage.whole.start < passage.parts[0].start { MAX_FILLING } else { 0 };
            let filler = previous.filter(|_| is_spliced).unwrap_or(passage.whole.start);
            let found =
                tried.insert((index, at)).then(|| self.passage_at(candidate, passage, at, slack, filler));
            let Some(more) = found.flatten() else { break };
            at = more.last().map_or(at, |claim| claim.text.end);
            claims.extend(more);
        }
        claims
    }

    /// Matches all of a passage, which starts at most `slack` bytes after `at`.
    fn passage_at(
        &self,
        candidate: &Arc<Candidate>,
        passage: &Passage,
        mut at: usize,
        mut slack: usize,
        mut filler: usize,
    ) -> Option<Vec<Claim>> {
        let bytes = &candidate.text.bytes;
        let claim = |text, start, basis| Claim { text, candidate: candidate.clone(), start, basis };
        let (mut claims, mut start) = (Vec::new(), passage.whole.start);
        for part in &passage.parts {
            if self.text[at..].starts_with(&bytes[start..part.end]) {
                claims.push(claim(at..at + part.end - start, start, Basis::Sure));
            } else {
                let window = &self.text[at..self.text.len().min(at + slack + part.len())];
                let gap = memmem::find(window, &bytes[part.clone()])?;
                claims.extend(
                    (1..=MAX_FILLING).contains(&gap).then(|| claim(at..at + gap, filler, Basis::Filling)),
                );
                let basis = if gap > 0 && part.len() < MIN_SURE_PART { Basis::Likely } else { Basis::Sure };
                claims.push(claim(at + gap..at + gap + part.len(), part.start, basis));
            }
            at = claims.last()?.text.end;
            (start, filler, slack) = (part.end, part.end, MAX_GAP);
        }
        let tail = &bytes[start..passage.whole.end];
        if !tail.is_empty() && self.text[at..].starts_with(tail) {
            claims.push(claim(at..at + tail.len(), start, Basis::Sure));
        } else if tail == b"}}" && self.text.get(at) == Some(&b'}') {
            claims.push(claim(at..at + 1, start, Basis::Sure));
        }
        Some(claims)
    }

    fn offer(&mut self, claims: Vec<Claim>, form: Form, is_guess: bool) {
        let Some(Claim { candidate, start, .. }) = claims.first() else { return };
        let weight =
            claims.iter().filter(|claim| claim.basis != Basis::Filling).map(|claim| claim.text.len()).sum();
        let needed = match form {
            Form::Literals | Form::Excerpt if is_guess => {
                (self.text.len() / 4).clamp(MIN_MATCH, MIN_GUESSED_MATCH)
            }
            _ => MIN_MATCH,
        };
        if weight >= needed.min(self.text.len()) {
            let calls = self.callers.iter().filter(|caller| caller.file == candidate.file);
            let distance = calls.filter_map(|caller| caller.line.checked_sub(candidate.line(*start))).next();
            self.chains.push(Chain { claims, weight, form, is_guess, distance });
        }
    }

    /// The best claims that do not overlap, in the text's order.
    pub fn claims(&mut self) -> Vec<Claim> {
        // The sort is stable, so among equals the likeliest file stays first.
        self.chains.sort_by_key(|chain| {
            (Reverse(chain.weight), chain.is_guess, chain.form, chain.claims[0].text.start)
        });
        let (mut is_taken, mut claims) = (vec![false; self.text.len()], Vec::new());
        let are_rivals = |a: &Chain, b: &Chain| {
            (a.weight, a.is_guess, a.form, a.claims[0].text.start)
                == (b.weight, b.is_guess, b.form, b.claims[0].text.start)
        };
        let mut take = |ranges: &[Range<usize>]| {
            let are_free = ranges.iter().all(|range| !is_taken[range.clone()].contains(&true));
            ranges.iter().filter(|_| are_free).for_each(|range| is_taken[range.clone()].fill(true));
            are_free
        };
        for rivals in self.chains.chunk_by(are_rivals) {
            let winner = choose(rivals);
            let sure = winner.unwrap_or(&rivals[0]).claims.iter().filter(|claim| claim.basis == Basis::Sure);
            if take(&sure.map(|claim| claim.text.clone()).collect::<Vec<_>>()) {
                claims.extend(winner.into_iter().flat_map(|chain| chain.claims.iter().cloned()));
            }
        }
        claims.retain(|claim| claim.basis == Basis::Sure || take(std::slice::from_ref(&claim.text)));
        claims.sort_by_key(|claim| claim.text.start);
        claims
    }
}

/// Which of several places with the same text is meant, if that can be told.
fn choose(rivals: &[Chain]) -> Option<&Chain> {
    let best = &rivals[0];
    let is_in_best_file = |chain: &&Chain| Arc::ptr_eq(&chain.claims[0].candidate, &best.claims[0].candidate);
    match rivals.iter().filter(is_in_best_file).count() {
        // Copies of a whole file are as good as each other, but the same literal in two programs is not.
        _ if best.is_guess && best.form != Form::WholeFile && rivals.len() > 1 => None,
        1 => Some(best),
        _ => rivals
            .iter()
            .filter(is_in_best_file)
            .filter(|chain| chain.distance.is_some())
            .min_by_key(|chain| chain.distance),
    }
}
