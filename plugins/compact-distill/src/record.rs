//! The history as passages and lines, ready to be weighed.

use std::ops::Range;

use compact_core::note::{Entry, Source};
use compact_core::{Context, Plan, Step, StepKind, Voice};
use foldhash::{HashMap, HashSet};

use crate::lines;
use crate::names::{Names, hash};

/// Marks a gap in a passage.
pub(crate) const GAP: &str = "…";

pub(crate) struct Record<'a> {
    pub(crate) passages: Vec<Passage<'a>>,
    pub(crate) lines: Vec<Line>,
    pub(crate) names: Names,
    /// Every line's names, one line after another.
    pub(crate) mentions: Vec<u32>,
    /// For each name, what it is worth to have it in the record once.
    pub(crate) weights: Vec<f32>,
    /// The hashes of the lines that the result holds anyway.
    pub(crate) present: HashSet<u64>,
}

/// One entry of the history.
pub(crate) struct Passage<'a> {
    /// `None` for what an earlier strategy has noted.
    pub(crate) step: Option<Step<'a>>,
    pub(crate) entry: Entry,
    pub(crate) lines: Range<usize>,
    /// For an output, the passage of its call.
    pub(crate) call: Option<usize>,
    /// Whether the result holds it anyway.
    pub(crate) kept: bool,
    /// Whether it comes from an earlier record, and so has been chosen once already.
    pub(crate) carried: bool,
    /// How many calls and messages came after it.
    pub(crate) age: usize,
}

impl Passage<'_> {
    /// Whether it is in the user's role, and may well be a harness's.
    pub(crate) fn is_unclear(&self) -> bool {
        self.step.and_then(Step::voice) == Some(Voice::Unclear)
    }
}

pub(crate) struct Line {
    pub(crate) passage: u32,
    pub(crate) span: Range<u32>,
    /// Its number in a listing.
    pub(crate) number: Option<u32>,
    /// In a call, the line that names the argument which this one belongs to. That line is its own.
    pub(crate) argument: Option<u32>,
    pub(crate) hash: u64,
    pub(crate) mentions: Range<u32>,
    /// 1, unless it is one of many that end in the same word, such as a list of tests that passed.
    pub(crate) novelty: f32,
    /// What it is worth apart from its names: for what it tells, and as something to quote.
    pub(crate) story: f32,
    pub(crate) quote: f32,
}

impl Line {
    /// Longer lines say more, so worth follows length, and only a line's kind sets its rank.
    pub(crate) fn weight(&self) -> f32 {
        (self.span.len() as f32 / 60.0).min(4.0)
    }
}

/// Falls from 1, and is a half at `half`. The tail is long: agents do come back to old work.
pub(crate) fn fade(distance: usize, half: f32) -> f32 {
    half / (half + distance as f32)
}

impl<'a> Record<'a> {
    /// When the plan is `summarized`, the summaries in earlier notes have been dealt with.
    pub(crate) fn read(cx: &Context<'a>, plan: &Plan<'_>, summarized: bool) -> Self {
        let (passages, lines, mentions, weights) = Default::default();
        let mut record =
            Self { passages, lines, names: Names::default(), mentions, weights, present: HashSet::default() };
        for entry in plan.entries() {
            record.add(None, entry.clone(), true);
        }
        for step in cx.steps() {
            // A shortened output stays, but not all of its lines do.
            let entries = match plan.tokens(step) {
                tokens if tokens > 0 && tokens < cx.tokens(step) => step
                    .parts()
                    .map(|part| Entry::new(Source::Output, plan.rewritten(part).unwrap_or(part.text()).clone()))
                    .collect(),
                _ => step.entries(),
            };
            let wanted =
                |entry: &Entry| entry.source != Source::Omitted && !(summarized && entry.source == Source::Summary);
            for entry in entries.into_iter().filter(wanted) {
                record.add(Some(step), entry, !plan.is_dropped(step));
            }
        }
        let mut age = 0;
        for passage in record.passages.iter_mut().rev() {
            passage.age = age;
            age += usize::from(passage.call.is_none());
        }
        record
    }

    pub(crate) fn text(&self, line: &Line) -> &str {
        &self.passages[line.passage as usize].entry.text[line.span.start as usize..line.span.end as usize]
    }

    pub(crate) fn lines_of(&self, passage: &Passage<'_>) -> &[Line] {
        &self.lines[passage.lines.clone()]
    }

    pub(crate) fn names_in(&self, line: &Line) -> &[u32] {
        &self.mentions[line.mentions.start as usize..line.mentions.end as usize]
    }

    fn add(&mut self, step: Option<Step<'a>>, entry: Entry, kept: bool) {
        let (first, text) = (self.lines.len(), &*entry.text);
        let prose = matches!(entry.source, Source::User | Source::Assistant | Source::Summary);
        let carried = step.is_some_and(|step| step.kind() == StepKind::Note);
        let (mut marked, mut argument) = (None, None);
        lines::split(text, prose, |span, number| {
            let line = text[span.clone()].trim_start();
            if carried
                && let Some(mark) = line.strip_prefix(GAP).filter(|mark| mark.is_empty() || mark.starts_with(" line "))
            {
                marked = mark.trim_start_matches(" line ").parse().ok();
                return;
            }
            let start = self.mentions.len();
            self.names.find(line, prose, &mut self.mentions);
            self.mentions[start..].sort_unstable();
            let distinct = start + dedup(&mut self.mentions[start..]);
            self.mentions.truncate(distinct);
            let (span, mentions) = (span.start as u32..span.end as u32, start as u32..distinct as u32);
            // A line of a patch is the same line as in the file.
            let hash = hash(line.trim_start_matches(['+', '-', ' ', '\t']).as_bytes());
            let (passage, number) = (self.passages.len() as u32, number.or(marked.take()));
            if entry.source == Source::Call
                && self.lines.len() > first
                && is_argument_name(&text[span.start as usize..span.end as usize])
            {
                argument = Some(self.lines.len() as u32);
            }
            self.lines.push(Line {
                passage,
                span,
                number,
                argument,
                hash,
                mentions,
                novelty: 1.0,
                story: 0.0,
                quote: 0.0,
            });
        });
        if kept {
            self.present.extend(self.lines[first..].iter().map(|line| line.hash));
        }
        let is_output = matches!(entry.source, Source::Output | Source::Error);
        let after_call =
            self.passages.last().is_some_and(|last| last.entry.source == Source::Call && !last.lines.is_empty());
        let call = (is_output && after_call).then(|| self.passages.len() - 1);
        if call.is_some() && !kept {
            mark_routine(&mut self.lines[first..], text);
        }
        self.passages.push(Passage { step, entry, lines: first..self.lines.len(), call, kept, carried, age: 0 });
    }
}

fn mark_routine(lines: &mut [Line], text: &str) {
    if lines.len() < 8 || lines[lines.len() / 2].number.is_some() {
        return;
    }
    let ending = |line: &Line| {
        let bytes = &text.as_bytes()[line.span.start as usize..line.span.end as usize];
        let word = &bytes[memchr::memrchr(b' ', bytes)?..];
        word.iter().any(u8::is_ascii_alphanumeric).then(|| hash(word))
    };
    let endings: Vec<_> = lines.iter().map(ending).collect();
    let mut counts = HashMap::<u64, usize>::with_capacity_and_hasher(lines.len(), Default::default());
    endings.iter().flatten().for_each(|word| *counts.entry(*word).or_default() += 1);
    for (line, word) in lines.iter_mut().zip(endings) {
        line.novelty = word.map_or(1.0, |word| fade(counts[&word].saturating_sub(4), 2.0));
    }
}

fn is_argument_name(line: &str) -> bool {
    line.strip_suffix(':').is_some_and(|name| name.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'_'))
}

/// Moves the distinct values of a sorted slice to its front, and counts them.
fn dedup(sorted: &mut [u32]) -> usize {
    let mut distinct = 0;
    for at in 0..sorted.len() {
        if at == 0 || sorted[at] != sorted[distinct - 1] {
            sorted[distinct] = sorted[at];
            distinct += 1;
        }
    }
    distinct
}
