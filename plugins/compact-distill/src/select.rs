//! Filling the room: the user's words first, then whatever adds most for its tokens.

use std::collections::BinaryHeap;

use compact_core::note::Source;
use compact_core::{Meter, words};
use foldhash::{HashMap, HashSet};

use crate::record::{Line, Record};

/// The most of the room after the user's words that the story may take.
const STORY: f32 = 0.65;
/// Below this worth per token, a line is no part of the story and must compete with the rest.
const LEAST_STORY: f32 = 0.032;
/// What such a line's story still counts for then.
const LATE_STORY: f32 = 0.15;
/// The bonus for each chosen neighbour.
const RUN: f32 = 0.2;
/// How much of a call's first line is charged to the first line chosen under it.
const HEAD_SHARE: f32 = 0.5;
/// Bytes up to which a message was typed. Of a longer one, the start and the end were.
const TYPED: usize = 1200;
/// Tokens for a gap's mark, and for one with a line number.
const GAP: usize = 2;
const NUMBERED_GAP: usize = 5;

/// For each line, whether it goes in the record.
pub(crate) fn choose(record: &Record<'_>, room: usize, meter: Meter<'_>) -> Vec<bool> {
    let mut selection = Selection {
        record,
        meter,
        chosen: vec![false; record.lines.len()],
        opened: vec![false; record.passages.len()],
        weights: record.weights.clone(),
        present: record.present.clone(),
        density: meter.text("the quick brown fox jumps over the lazy dog") as f32 / 9.0,
        story_only: true,
        used: 0,
    };
    // In plain dialogue the other side says as much as the user does.
    let has_tools = record.passages.iter().any(|passage| matches!(passage.entry.source, Source::Call | Source::Notice));
    selection.users_words(room, if has_tools { room * 4 / 5 } else { room * 3 / 5 });
    selection.summaries(room.min(selection.used + room / 2));
    // Names and quotable lines can be scored and meaning can't, so the story has a share that they can't take.
    selection.best_value(selection.used + (room.saturating_sub(selection.used) as f32 * STORY) as usize);
    selection.story_only = false;
    selection.best_value(room);
    selection.chosen
}

struct Selection<'r, 'a> {
    record: &'r Record<'a>,
    meter: Meter<'r>,
    chosen: Vec<bool>,
    opened: Vec<bool>,
    /// A name's weight falls to nothing once the record holds it.
    weights: Vec<f32>,
    present: HashSet<u64>,
    /// The meter's tokens for each one of a typical tokenizer.
    density: f32,
    story_only: bool,
    used: usize,
}

impl Selection<'_, '_> {
    fn users_words(&mut self, room: usize, share: usize) {
        let record = self.record;
        let messages = record.passages.iter().filter(|passage| !passage.kept && passage.entry.source == Source::User);
        let typed = |line: &Line| {
            let passage = &record.passages[line.passage as usize];
            let length = passage.entry.text.len();
            let (start, end) = if passage.is_unclear() { (TYPED / 6, 0) } else { (TYPED / 2, TYPED / 4) };
            length <= TYPED || (line.span.end as usize) < start || length - (line.span.start as usize) < end
        };
        let lines = messages.clone().flat_map(|message| message.lines.clone());
        // Of a line that was said twice, the later counts: it may undo what came between. A short reply is never a repeat.
        let latest: HashMap<_, _> = lines.clone().map(|at| (record.lines[at].hash, at)).collect();
        let counts = |&at: &usize| record.lines[at].span.len() < 25 || latest[&record.lines[at].hash] == at;
        let mut rules: Vec<_> =
            lines.filter(counts).filter(|&at| words::is_rule(record.text(&record.lines[at]))).collect();
        words::rank_rules(&mut rules);
        rules.sort_by_key(|&at| !typed(&record.lines[at]));
        for at in rules {
            let limit = if typed(&record.lines[at]) { room * 3 / 5 } else { room / 4 };
            self.take_new(at, limit);
        }
        // The first message is the task, and often says its limits in words that no list of cues would catch.
        for message in messages.clone().take(1).chain(messages.rev()) {
            for at in message.lines.clone().filter(counts).filter(|&at| typed(&record.lines[at])) {
                self.take_new(at, share);
            }
        }
    }

    /// An earlier summary goes whole or not at all.
    fn summaries(&mut self, limit: usize) {
        let record = self.record;
        for passage in record.passages.iter().rev().filter(|p| !p.kept && p.entry.source == Source::Summary) {
            let size = self.meter.text(&passage.entry.to_string());
            if self.used + size <= limit {
                self.used += size;
                passage.lines.clone().for_each(|at| self.mark(at));
            }
        }
    }

    /// Lazy greedy selection. A line's gain only falls as others are taken, so a stale rank is an upper bound.
    fn best_value(&mut self, room: usize) {
        let record = self.record;
        let open = record.passages.iter().filter(|passage| !passage.kept && passage.entry.source != Source::Summary);
        let rank = |selection: &Self, at: usize| (selection.value(at).to_bits(), at as u32);
        let lines = open.flat_map(|passage| passage.lines.clone());
        let mut ranks: Vec<_> = lines.filter(|&at| self.could_gain(at)).map(|at| rank(self, at)).collect();
        // No more lines than this could be reached, even if most turn out to be repeats.
        let (reachable, mut least) = (room.saturating_sub(self.used) / 2 + 64, 0);
        if ranks.len() > reachable {
            least = ranks.select_nth_unstable_by(reachable, |a, b| b.cmp(a)).1.0;
            ranks.truncate(reachable);
        }
        let mut queue = BinaryHeap::from(ranks);
        let mut misses = 0;
        let enough = if self.story_only { LEAST_STORY / self.density } else { 0.0 }.to_bits();
        while let Some((value, at)) = queue.pop().filter(|(value, _)| *value > enough && misses < 32) {
            let (at, now) = (at as usize, rank(self, at as usize));
            if self.chosen[at] {
                continue;
            }
            if now.0 < value && queue.peek().is_some_and(|next| now < *next) {
                queue.push(now);
                continue;
            }
            let passage = record.lines[at].passage as usize;
            let was_open = self.opened[passage];
            if now.0 == 0 || !self.take(at, room) {
                misses += usize::from(now.0 > 0);
                continue;
            }
            // What shares a label or adjoins a chosen line has just become cheaper.
            let lines = record.passages[passage].lines.clone();
            let cheaper = if was_open { at.saturating_sub(1).max(lines.start)..(at + 2).min(lines.end) } else { lines };
            let cheaper = cheaper.filter(|&at| self.could_gain(at)).map(|at| rank(self, at));
            queue.extend(cheaper.filter(|(value, _)| *value > least.max(enough)));
        }
    }

    fn could_gain(&self, at: usize) -> bool {
        !self.chosen[at] && (!self.story_only || self.record.lines[at].story > 0.0)
    }

    /// Worth per estimated token.
    fn value(&self, at: usize) -> f32 {
        let guess = |at: usize| self.density * (self.record.lines[at].span.len() as f32 / 3.6 + 1.0);
        let (mut gain, mut cost) = (self.gain(at), guess(at) + self.frame(at));
        // A run of lines can be read and quoted. Scattered ones can hardly be either.
        let line = &self.record.lines[at];
        let lines = &self.record.passages[line.passage as usize].lines;
        let neighbours =
            [at.wrapping_sub(1), at + 1].into_iter().filter(|at| lines.contains(at) && self.chosen[*at]).count();
        gain += RUN * neighbours as f32 * self.worth(line);
        cost = cost.max(0.5);
        if let Some(head) = self.head_needed(at) {
            // The lines that follow will share this cost.
            gain += HEAD_SHARE * self.gain(head);
            cost += HEAD_SHARE * (guess(head) + self.frame(head));
        }
        gain / cost
    }

    fn gain(&self, at: usize) -> f32 {
        let line = &self.record.lines[at];
        let names: f32 = self.record.names_in(line).iter().map(|&name| self.weights[name as usize]).sum();
        let worth = if self.present.contains(&line.hash) { 0.0 } else { self.worth(line) };
        if line.argument == Some(at as u32) {
            return 0.0;
        }
        if self.story_only { worth + names.min(worth) * 0.5 } else { worth + names }
    }

    fn worth(&self, line: &Line) -> f32 {
        if self.story_only { line.story } else { LATE_STORY * line.story + line.quote }
    }

    /// The first line of the call that this line belongs under, if that isn't in the record yet.
    fn head_needed(&self, at: usize) -> Option<usize> {
        let passage = &self.record.passages[self.record.lines[at].passage as usize];
        let call = passage.call.map_or(passage, |call| &self.record.passages[call]);
        Some(call.lines.start).filter(|&head| call.entry.source == Source::Call && head != at && !self.chosen[head])
    }

    /// The tokens of the label and the gap marks that taking this line adds. Closing a gap takes some back.
    fn frame(&self, at: usize) -> f32 {
        let line = &self.record.lines[at];
        let passage = &self.record.passages[line.passage as usize];
        let gap = if line.number.is_some() { NUMBERED_GAP } else { GAP } as isize;
        let (first, last) = (at == passage.lines.start, at + 1 == passage.lines.end);
        let tokens = if self.opened[line.passage as usize] {
            gap * (1 - isize::from(first || self.chosen[at - 1]) - isize::from(last || self.chosen[at + 1]))
        } else {
            let label = if passage.entry.source == Source::Call { 6 } else { 3 };
            label + if first { 0 } else { gap } + if last { 0 } else { GAP as isize }
        };
        tokens.max(-(GAP as isize)) as f32 * self.density
    }

    fn take_new(&mut self, at: usize, limit: usize) {
        if !self.chosen[at] && self.used < limit {
            self.take(at, limit);
        }
    }

    /// Takes a line, and its call's first line, if they fit.
    fn take(&mut self, at: usize, limit: usize) -> bool {
        // Without its argument's name, old text would read as new.
        let name =
            self.record.lines[at].argument.map(|name| name as usize).filter(|&name| !self.chosen[name] && name != at);
        let needed = [self.head_needed(at), name, Some(at)].into_iter().flatten();
        let size = |at: usize| {
            let text = self.record.text(&self.record.lines[at]);
            // A line break joins the punctuation before it in one token.
            let line_break = isize::from(!text.ends_with(['{', '}', ')', ';', ',', '.', ':']));
            self.meter.text(text) as isize + line_break + self.frame(at).round() as isize
        };
        let used = self.used.saturating_add_signed(needed.clone().map(size).sum());
        if used <= limit {
            self.used = used;
            needed.for_each(|at| self.mark(at));
        }
        used <= limit
    }

    fn mark(&mut self, at: usize) {
        let line = &self.record.lines[at];
        self.chosen[at] = true;
        self.opened[line.passage as usize] = true;
        self.present.insert(line.hash);
        self.record.names_in(line).iter().for_each(|&name| self.weights[name as usize] = 0.0);
    }
}
