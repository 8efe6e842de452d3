//! Which exact lines the agent may have to quote: those of the files that it is changing, and its own commands.

use compact_core::note::Source;
use foldhash::HashMap;

use crate::k;
use crate::record::{Line, Passage, Record};
use crate::worth::{by_length, fade};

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
            let mut arguments = lines.iter().enumerate().filter(|(_, line)| is_argument_name(record.text(line)));
            let is_old =
                |(_, line): &(usize, &Line)| ["old", "search", "find"].iter().any(|w| record.text(line).starts_with(w));
            let old = arguments
                .find(is_old)
                .map_or(0..0, |(from, _)| from..arguments.next().map_or(lines.len(), |(to, _)| to));
            let is_patch = lines.iter().any(|line| record.text(line).starts_with("@@"));
            for (place, line) in lines.iter().enumerate() {
                let known = work.lines.entry(line.hash).or_default();
                if old.contains(&place) || is_patch && record.text(line).starts_with('-') {
                    known.replaced = at + 1;
                } else {
                    (known.calls, known.last) = (known.calls + u32::from(known.last != at + 1), at + 1);
                }
            }
            if lines.len() > 2 {
                subjects(record, passage)
                    .for_each(|name| work.edited[name] += fade(passage.age, k("w_half", 15.0)).powi(2));
            }
        }
        work
    }

    /// The worth of each line of a call or an output, as something to quote.
    pub(crate) fn excerpts(&self, record: &Record<'_>, at: usize) -> Vec<f32> {
        let passage = &record.passages[at];
        let (lines, call) = (&record.lines[passage.lines.clone()], &record.passages[passage.call.unwrap_or(at)]);
        let hottest =
            |line: &Line| record.names_in(line).iter().map(|&name| self.heat[name as usize]).fold(0.0, f32::max);
        let mut near: Vec<_> = lines
            .iter()
            .map(|line| hottest(line).max(if self.lines.contains_key(&line.hash) { k("near_own", 1.0) } else { 0.0 }))
            .collect();
        let spread = k("spread", 0.8);
        (1..near.len()).for_each(|at| near[at] = near[at].max(spread * near[at - 1]));
        (1..near.len()).rev().for_each(|at| near[at - 1] = near[at - 1].max(spread * near[at]));

        let edited = subjects(record, call).map(|name| self.edited[name]).fold(0.0, f32::max);
        let lately = k("e_new", 1.5) * fade(passage.age, k("e_half", 5.0)).powi(2)
            + k("e_old", 0.4) * fade(passage.age, k("o_half", 60.0)) * edited / (k("w_sat", 0.3) + edited);
        let kind = if passage.entry.source == Source::Call {
            k("body", 4.0)
        } else if lines.iter().any(|line| line.number.is_some()) {
            k("listing", 1.0)
        } else {
            k("excerpt", 0.4)
        };
        let weight = kind * lately * fade(lines.len(), k("e_len", 150.0));
        let (near0, cap, again, dead) =
            (k("near0", 0.5), k("e_cap", 1.2), k("again", 0.5) * fade(passage.age, k("a_half", 60.0)), k("dead", 0.05));
        let worth = |(line, near): (&Line, f32)| {
            let known = self.lines.get(&line.hash).copied().unwrap_or_default();
            let is_stale = known.replaced > at && known.replaced > known.last;
            // What the agent has typed more than once, it will type again.
            let habit = if known.calls > 1 && line.span.len() > 24 { again } else { 0.0 };
            let tells = record.names_in(line).iter().map(|&name| self.sourced[name as usize]).fold(0.0, f32::max);
            let tells = if passage.entry.source == Source::Call { 0.0 } else { tells };
            ((weight * (near0 + near) + habit) * by_length(line).min(cap) + tells) * if is_stale { dead } else { 1.0 }
        };
        lines.iter().zip(near).map(worth).collect()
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
                _ if record.names.kinds[name] == crate::names::Kind::Identifier => used[name] = fade(passage.age, 40.0),
                _ => {}
            }
        }
    }
    let weight = k("sourced", 0.5);
    used.into_iter().zip(sources).map(|(used, sources)| weight * used / sources.max(1.0)).collect()
}

fn is_argument_name(line: &str) -> bool {
    line.strip_suffix(':').is_some_and(|name| name.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'_'))
}

/// The files that a call is about: those named in its first lines.
fn subjects<'r>(record: &'r Record<'_>, call: &Passage<'_>) -> impl Iterator<Item = usize> + use<'r> {
    let names = record.lines[call.lines.clone()].iter().take(4).flat_map(|line| record.names_in(line));
    names.map(|&name| name as usize).filter(|&name| record.names.kinds[name] == crate::names::Kind::File)
}
