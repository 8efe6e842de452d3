//! Which exact lines the agent may have to quote: those of the files that it is changing, and its own commands.

use compact_core::note::Source;
use foldhash::HashMap;

use crate::names::Kind;
use crate::record::{Line, Passage, Record, fade};

/// The weight of a passage for being new, which fades within a few calls.
const RECENT: f32 = 2.5;
/// Its weight for being about a file that is being changed, which lasts.
const IN_HAND: f32 = 0.4;
/// Text that the agent wrote, against a numbered listing.
const WRITTEN: f32 = 4.0;
/// Other output, against the same.
const PRINTED: f32 = 0.25;
/// The bonus for a line that is in more than one call.
const HABIT: f32 = 0.5;
/// The share of its worth that a line keeps once an edit has replaced it.
const STALE: f32 = 0.05;
/// How much of a line's heat reaches the next one.
const SPREAD: f32 = 0.8;
/// The worth, shared among them, of the lines of output that hold a name which was taken up.
const SOURCE: f32 = 0.5;

/// What the agent's calls show about where it is working.
pub(crate) struct Work<'h> {
    heat: &'h [f32],
    /// For each name, how lately calls changed something with that name.
    edited: Vec<f32>,
    /// For each name that the agent or the user took up, the worth of each line of output that tells of it.
    sourced: Vec<f32>,
    lines: HashMap<u64, Use>,
}

#[derive(Clone, Copy, Default)]
struct Use {
    /// How many calls held the line.
    calls: u32,
    /// The last passage that held it, plus one.
    last: usize,
    /// The last passage that replaced it, plus one.
    replaced: usize,
}

impl<'h> Work<'h> {
    pub(crate) fn survey(record: &Record<'_>, heat: &'h [f32]) -> Self {
        let mut work =
            Self { heat, edited: vec![0.0; heat.len()], sourced: sourced(record), lines: HashMap::default() };
        for (at, passage) in record.passages.iter().enumerate().filter(|(_, p)| p.entry.source == Source::Call) {
            let lines = &record.lines[passage.lines.clone()];
            // An edit quotes the old text in one argument and the new in the next, or else is a patch.
            let names_old = |name: u32| {
                ["old", "search", "find"].iter().any(|w| record.text(&record.lines[name as usize]).starts_with(w))
            };
            let is_patch = lines.iter().any(|line| record.text(line).starts_with("@@"));
            for line in lines {
                let known = work.lines.entry(line.hash).or_default();
                if line.argument.is_some_and(names_old) || is_patch && record.text(line).starts_with('-') {
                    known.replaced = at + 1;
                } else {
                    (known.calls, known.last) = (known.calls + u32::from(known.last != at + 1), at + 1);
                }
            }
            if lines.len() > 2 {
                subjects(record, passage).for_each(|name| work.edited[name] += fade(passage.age, 15.0).powi(2));
            }
        }
        work
    }

    /// The worth of each line of a call or an output, as something to quote.
    pub(crate) fn excerpts(&self, record: &Record<'_>, at: usize) -> Vec<f32> {
        let passage = &record.passages[at];
        if matches!(passage.entry.source, Source::User | Source::Assistant | Source::Summary) {
            return vec![0.0; passage.lines.len()];
        }
        let (lines, call) = (&record.lines[passage.lines.clone()], &record.passages[passage.call.unwrap_or(at)]);
        let most =
            |of: &[f32], line: &Line| record.names_in(line).iter().map(|&name| of[name as usize]).fold(0.0, f32::max);
        // A line that the agent has typed itself is as hot as any.
        let uses: Vec<_> = lines.iter().map(|line| self.lines.get(&line.hash).copied()).collect();
        let own_heat = |(line, used): (&Line, &Option<Use>)| used.map_or_else(|| most(self.heat, line), |_| 1.0);
        let mut near: Vec<_> = lines.iter().zip(&uses).map(own_heat).collect();
        (1..near.len()).for_each(|at| near[at] = near[at].max(SPREAD * near[at - 1]));
        (1..near.len()).rev().for_each(|at| near[at - 1] = near[at - 1].max(SPREAD * near[at]));

        let edited = subjects(record, call).map(|name| self.edited[name]).fold(0.0, f32::max);
        let (is_new, lasts) = (fade(passage.age, 4.0).powi(2), fade(passage.age, 60.0));
        let lately = RECENT * is_new + IN_HAND * lasts * edited / (0.3 + edited);
        let (is_call, is_listing) = (passage.entry.source == Source::Call, lines.iter().any(|l| l.number.is_some()));
        let kind = match (is_call, is_listing) {
            (true, _) => WRITTEN,
            (_, true) => 1.0,
            _ => PRINTED,
        };
        let weight = kind * lately * fade(lines.len(), 150.0);
        let worth = |((line, near), used): ((&Line, f32), Option<Use>)| {
            let used = used.unwrap_or_default();
            let habit = if used.calls > 1 && line.span.len() > 24 { HABIT * lasts } else { 0.0 };
            let tells = if is_call { 0.0 } else { most(&self.sourced, line) };
            let share = if used.replaced > at.max(used.last) { STALE } else { 1.0 };
            share * line.novelty * ((weight * (0.5 + near) + habit) * line.weight().min(1.0) + tells)
        };
        lines.iter().zip(near).zip(uses).map(worth).collect()
    }
}

/// A name alone is little use. The record or the definition that it came from says what it is.
fn sourced(record: &Record<'_>) -> Vec<f32> {
    let (mut used, mut sources) = (vec![0.0f32; record.names.kinds.len()], vec![0.0f32; record.names.kinds.len()]);
    for line in &record.lines {
        let passage = &record.passages[line.passage as usize];
        for name in record.names_in(line).iter().map(|&name| name as usize) {
            match passage.entry.source {
                Source::Output | Source::Error | Source::Notice => sources[name] += 1.0,
                _ if record.names.kinds[name] == Kind::Identifier => used[name] = fade(passage.age, 40.0),
                _ => {}
            }
        }
    }
    let weight = SOURCE;
    used.into_iter().zip(sources).map(|(used, sources)| weight * used / sources.max(1.0)).collect()
}

/// The files that a call is about: those named in its first lines.
fn subjects<'r>(record: &'r Record<'_>, call: &Passage<'_>) -> impl Iterator<Item = usize> + use<'r> {
    let names = record.lines[call.lines.clone()].iter().take(4).flat_map(|line| record.names_in(line));
    names.map(|&name| name as usize).filter(|&name| record.names.kinds[name] == Kind::File)
}
