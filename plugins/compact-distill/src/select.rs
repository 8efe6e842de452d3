//! Filling the room: the user's words first, then whatever adds most for its tokens.

use std::ops::Range;

use compact_core::note::Source;
use compact_core::{Meter, words};

use crate::cues::Cue;
use crate::queue::{Queue, rank};
use crate::reading::Line;
use crate::record::Record;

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
/// For a typical tokenizer.
const TOKENS_PER_BYTE: f32 = 1.0 / 3.6;
/// Tokens for a gap's mark, and for one with a line number.
const GAP: isize = 2;
const NUMBERED_GAP: isize = 5;

/// For each line, whether it goes in the record. `weights` says what it is worth to have each name in it once.
pub(crate) fn choose(record: &Record, weights: Vec<f32>, room: usize, meter: Meter<'_>) -> Vec<bool> {
    let mut selection = Selection {
        record,
        meter,
        chosen: vec![false; record.lines.len()],
        opened: vec![false; record.passages.len()],
        weights,
        names: vec![0.0; record.lines.len()],
        present: vec![false; record.wordings],
        density: meter.text("the quick brown fox jumps over the lazy dog") as f32 / 9.0,
        story_only: true,
        used: 0,
        scratch: String::new(),
    };
    let kept = record.passages.iter().filter(|passage| passage.kept);
    kept.flat_map(|passage| record.lines_of(passage)).for_each(|line| selection.cover(line));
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

struct Selection<'r> {
    record: &'r Record,
    meter: Meter<'r>,
    chosen: Vec<bool>,
    opened: Vec<bool>,
    /// A name's weight falls to nothing once the result holds it.
    weights: Vec<f32>,
    /// For each line, the weight of its names when it was last looked at.
    names: Vec<f32>,
    /// For each wording, whether the result holds it.
    present: Vec<bool>,
    /// The meter's tokens for each one of a typical tokenizer.
    density: f32,
    story_only: bool,
    used: usize,
    scratch: String,
}

/// What the lines of one passage have in common, for now.
struct Setting {
    lines: Range<usize>,
    /// The tokens of its label, until a line has paid for it.
    label: Option<isize>,
    /// The first line of the call that it is or answers, if that isn't in the record yet.
    head: Option<usize>,
}

impl Selection<'_> {
    fn users_words(&mut self, room: usize, share: usize) {
        let record = self.record;
        let messages = record.passages.iter().filter(|passage| !passage.kept && passage.entry.source == Source::User);
        let typed = |line: &Line| {
            let passage = record.passage_of(line);
            let length = passage.entry.text.len();
            let (start, end) = if passage.unclear { (TYPED / 6, 0) } else { (TYPED / 2, TYPED / 4) };
            length <= TYPED || (line.span.end as usize) < start || length - (line.span.start as usize) < end
        };
        let lines = messages.clone().flat_map(|message| message.lines());
        // Of a line that was said twice, the later counts: it may undo what came between. A short reply is never a repeat.
        let mut latest = vec![0; record.wordings];
        lines.clone().for_each(|at| latest[record.lines[at].wording as usize] = at as u32);
        let counts =
            |&at: &usize| record.lines[at].span.len() < 25 || latest[record.lines[at].wording as usize] == at as u32;
        let mut rules: Vec<_> = lines.filter(|&at| record.lines[at].cue == Some(Cue::Rule)).filter(counts).collect();
        words::rank_rules(&mut rules);
        rules.sort_by_key(|&at| !typed(&record.lines[at]));
        for at in rules {
            let limit = if typed(&record.lines[at]) { room * 3 / 5 } else { room / 4 };
            self.take_new(at, limit);
        }
        // The first message is the task, and often says its limits in words that no list of cues would catch.
        for message in messages.clone().take(1).chain(messages.rev()) {
            for at in message.lines().filter(counts).filter(|&at| typed(&record.lines[at])) {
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
                passage.lines().for_each(|at| self.mark(at));
            }
        }
    }

    /// Lazy greedy selection. A line's gain only falls as others are taken, so a stale rank is an upper bound.
    fn best_value(&mut self, room: usize) {
        let record = self.record;
        self.names.fill(0.0);
        record.mentions(&record.lines).for_each(|(at, name)| self.names[at] += self.weights[name]);
        let mut queue =
            Queue::new(record.lines.len(), if self.story_only { rank(LEAST_STORY / self.density) } else { 0 });
        for passage in record.passages.iter().filter(|passage| !passage.kept && passage.entry.source != Source::Summary)
        {
            self.offer(passage.lines(), &mut queue);
        }
        let mut misses = 0;
        while let Some((at, was)) = queue.pop().filter(|_| misses < 32) {
            if self.chosen[at] {
                continue;
            }
            let setting = self.setting(at);
            for at in setting.head.into_iter().chain([at]) {
                self.names[at] = record.names_in(&record.lines[at]).map(|name| self.weights[name]).sum();
            }
            let now = rank(self.value(at, &setting, self.head_share(&setting)));
            if now < was {
                queue.set(at, now);
            } else if self.take(at, room) {
                // What shares a label or adjoins a chosen line has just become cheaper.
                let Setting { lines, label, .. } = setting;
                let neighbours = at.saturating_sub(1).max(lines.start)..(at + 2).min(lines.end);
                self.offer(if label.is_some() { lines } else { neighbours }, &mut queue);
            } else {
                misses += 1;
            }
        }
    }

    /// Ranks some lines of one passage.
    fn offer(&self, lines: Range<usize>, queue: &mut Queue) {
        let could_gain = |&at: &usize| !self.chosen[at] && (!self.story_only || self.record.lines[at].story > 0.0);
        let mut lines = lines.filter(could_gain).peekable();
        let Some(setting) = lines.peek().map(|&at| self.setting(at)) else { return };
        let head = self.head_share(&setting);
        lines.for_each(|at| queue.set(at, rank(self.value(at, &setting, head))));
    }

    fn setting(&self, line: usize) -> Setting {
        let at = self.record.lines[line].passage as usize;
        let passage = &self.record.passages[at];
        let label = (!self.opened[at]).then_some(if passage.entry.source == Source::Call { 6 } else { 3 });
        let head = self.record.call_of(at).map(|call| call.lines().start).filter(|&head| !self.chosen[head]);
        Setting { lines: passage.lines(), label, head }
    }

    /// The gain and the cost that a line takes on for its call's first line. The lines that follow share the rest.
    fn head_share(&self, setting: &Setting) -> (f32, f32) {
        let share = |head| (HEAD_SHARE * self.gain(head), HEAD_SHARE * self.guess(head, &self.setting(head)));
        setting.head.map_or((0.0, 0.0), share)
    }

    /// Worth per estimated token.
    #[inline(always)]
    fn value(&self, at: usize, setting: &Setting, head: (f32, f32)) -> f32 {
        // A run of lines can be read and quoted. Scattered ones can hardly be either.
        let (before, after) = self.neighbours(at, setting);
        let run = RUN * f32::from(u8::from(before) + u8::from(after)) * self.worth(&self.record.lines[at]);
        let (gain, cost) = if setting.head == Some(at) { (0.0, 0.0) } else { head };
        (self.gain(at) + run + gain) / (self.guess(at, setting).max(0.5) + cost)
    }

    fn gain(&self, at: usize) -> f32 {
        let (line, names) = (&self.record.lines[at], self.names[at]);
        if line.cue == Some(Cue::Argument) {
            return 0.0;
        }
        let worth = if self.present[line.wording as usize] { 0.0 } else { self.worth(line) };
        if self.story_only { worth + names.min(worth) * 0.5 } else { worth + names }
    }

    fn worth(&self, line: &Line) -> f32 {
        if self.story_only { line.story } else { LATE_STORY * line.story + line.quote }
    }

    /// Whether the lines before and after this one are chosen.
    fn neighbours(&self, at: usize, setting: &Setting) -> (bool, bool) {
        (at > setting.lines.start && self.chosen[at - 1], at + 1 < setting.lines.end && self.chosen[at + 1])
    }

    fn guess(&self, at: usize, setting: &Setting) -> f32 {
        self.density * (self.record.lines[at].span.len() as f32 * TOKENS_PER_BYTE + 1.0) + self.frame(at, setting)
    }

    /// The tokens of the label and the gap marks that taking this line adds. Closing a gap takes some back.
    fn frame(&self, at: usize, setting: &Setting) -> f32 {
        let gap = if self.record.lines[at].number.is_some() { NUMBERED_GAP } else { GAP };
        let (first, last) = (at == setting.lines.start, at + 1 == setting.lines.end);
        let (before, after) = self.neighbours(at, setting);
        let tokens = match setting.label {
            Some(label) => label + if first { 0 } else { gap } + if last { 0 } else { GAP },
            None => gap * (1 - isize::from(first || before) - isize::from(last || after)),
        };
        tokens.max(-GAP) as f32 * self.density
    }

    fn take_new(&mut self, at: usize, limit: usize) {
        if !self.chosen[at] && self.used < limit {
            self.take(at, limit);
        }
    }

    /// Takes a line, and its call's first line, if they fit.
    fn take(&mut self, at: usize, limit: usize) -> bool {
        let record = self.record;
        // Without its argument's name, old text would read as new.
        let name = record.argument_of(&record.lines[at]).filter(|&name| !self.chosen[name]);
        let needed = [self.setting(at).head, name].into_iter().flatten().filter(|&other| other != at).chain([at]);
        let mut used = self.used;
        for at in needed.clone() {
            // With its line break, as it will be counted in the note.
            self.scratch.clear();
            self.scratch.extend([record.text(&record.lines[at]), "\n"]);
            let frame = self.frame(at, &self.setting(at)).round() as isize;
            used = (used + self.meter.text(&self.scratch)).saturating_add_signed(frame);
        }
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
        self.cover(line);
    }

    /// Notes that the result holds what this line says.
    fn cover(&mut self, line: &Line) {
        self.present[line.wording as usize] = true;
        self.record.names_in(line).for_each(|name| self.weights[name] = 0.0);
    }
}
