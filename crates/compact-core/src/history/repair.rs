//! Mending the hard faults that aborted turns leave.

use std::sync::Arc;

use foldhash::HashSet;

use super::pair::pair;
use crate::note::{self, Entry, Source};
use crate::{AfterResults, Blank, Kind, Message, Part, Repair, RepairKind, Role, Rules, Thinking};

const INTERRUPTED: &str = "[No result: the call was interrupted.]";
const NO_TEXT: &str = "[No text.]";
const NO_OUTPUT: &str = "[No output.]";

/// A message, after its index in the input.
type Placed = (usize, Arc<Message>);

#[derive(Default)]
pub(crate) struct Repaired {
    pub(crate) messages: Vec<Placed>,
    pub(crate) repairs: Vec<Repair>,
    pub(super) thinking_removed: usize,
    /// The ids of the calls that were left running. Their results may come at any time.
    running: HashSet<String>,
}

pub(crate) fn repair(input: &[Arc<Message>], rules: Rules) -> Repaired {
    let mut out = Repaired { messages: Vec::with_capacity(input.len()), ..Repaired::default() };
    let mut filled: Vec<Placed> = Vec::with_capacity(input.len());
    for (at, message) in input.iter().enumerate() {
        filled.extend(out.without_blanks(at, message, rules).map(|message| (at, message)));
    }
    // With its last message gone, the history would end on the model's turn, which recent models refuse.
    if let (Some(last), Some((at, kept))) = (input.last(), filled.last())
        && (last.role(), kept.role()) == (Role::User, Role::Assistant)
        && at + 1 < input.len()
    {
        filled.push((input.len() - 1, Arc::new(Message::text(Role::User, NO_TEXT))));
    }
    let is_model = |(_, message): &Placed| message.role() == Role::Assistant;
    // Each round is a model turn and all that comes before the next one.
    let mut rounds = filled.chunk_by(|a, b| is_model(a) || !is_model(b)).peekable();
    while let Some(round) = rounds.next() {
        let (turn, replies) = round.split_at(round.iter().take_while(|placed| is_model(placed)).count());
        let last = rounds.peek().is_none();
        let turn = if rules.itemized { out.without_lone_reasoning(turn) } else { turn };
        let first = out.messages.len();
        out.round(turn, replies, last, rules);
        let parts = out.messages[first..].iter().flat_map(|(_, message)| message.parts());
        out.running.extend(parts.filter(|part| part.running).map(|part| part.id_and_name().0.to_owned()));
    }
    // Where the model may speak first, it still must not come to do so through a repair.
    if rules.opens_with_user
        || input.iter().find(|m| m.role() != Role::System).is_some_and(|m| m.role() != Role::Assistant)
    {
        out.open_with_user();
    }
    if rules.thinking == Thinking::Bound {
        out.remove_voided_thinking();
    }
    out.repairs.sort_by_key(|repair| repair.message);
    out
}

impl Repaired {
    fn report(&mut self, kind: RepairKind, message: usize) {
        self.repairs.push(Repair { kind, message });
    }

    /// A new call's id names no earlier call any more.
    fn track(&mut self, call: &Part) {
        let (id, _) = call.id_and_name();
        if call.running {
            self.running.insert(id.into());
        } else {
            self.running.remove(id);
        }
    }

    /// Whether it is a result that must directly follow its call.
    fn is_due(&self, part: &Part) -> bool {
        part.is_result() && !self.running.contains(part.id_and_name().0)
    }

    fn without_blanks(&mut self, at: usize, message: &Arc<Message>, rules: Rules) -> Option<Arc<Message>> {
        let blank_text = |part: &Part| part.kind == Kind::Text && part.is_blank();
        let refused = |part: &Part| match (&part.kind, rules.blank) {
            // A reader marks a result as rewritten when the provider would refuse it as it stands.
            (Kind::Result { .. }, _) => part.rewritten && part.is_blank(),
            (_, Blank::Accepted | Blank::NotAlone) => false,
            (_, Blank::NotEmpty) => blank_text(part) && part.text().is_empty(),
            (_, Blank::NotWhitespace) => blank_text(part),
        };
        // Where a turn is many items, one of them may say nothing: reasoning can even depend on it.
        let is_item = rules.itemized && message.role() == Role::Assistant;
        let empty = !is_item && rules.blank != Blank::Accepted && message.parts().iter().all(blank_text)
            || message.parts().is_empty();
        if message.role() == Role::System || !empty && !message.parts().iter().any(refused) {
            return Some(message.clone());
        }
        self.report(RepairKind::Empty, at);
        // Bedrock takes neither a document nor a cache point without text beside it.
        let needs_text = rules.blank == Blank::NotWhitespace
            && message.parts().iter().all(|part| blank_text(part) || matches!(part.kind, Kind::Media | Kind::Other));
        let parts = message.parts().iter().filter_map(|part| match refused(part) {
            true if part.is_result() => Some(part.rewrite(NO_OUTPUT.into())),
            true => (needs_text || part.mark().is_some()).then(|| part.rewrite(NO_TEXT.into())),
            false => Some(part.clone()),
        });
        (!empty).then(|| Arc::new(message.with_parts(parts.collect())))
    }

    fn without_lone_reasoning<'a>(&mut self, mut turn: &'a [Placed]) -> &'a [Placed] {
        while let [rest @ .., (at, last)] = turn
            && last.parts().iter().all(|part| part.kind == Kind::Reasoning)
        {
            self.report(RepairKind::LoneReasoning, *at);
            turn = rest;
        }
        turn
    }

    /// Adds a turn and its replies, with each call directly followed by its result.
    fn round(&mut self, turn: &[Placed], replies: &[Placed], last: bool, rules: Rules) {
        for call in parts_of(turn, Part::is_call).1 {
            self.track(call);
        }
        let (callers, calls) = parts_of(turn, |part| part.is_call() && !part.running);
        let (holders, results) = parts_of(replies, |part| self.is_due(part));
        let answers = pair(&calls, &results);
        let mut ids = HashSet::default();
        let mut repeats =
            |call: &&Part| !call.id_and_name().0.is_empty() && !ids.insert(call.id_and_name().0.to_owned());
        if let Some(at) = (calls.len() > 1).then(|| calls.iter().position(&mut repeats)).flatten() {
            self.report(RepairKind::DuplicateId, turn[callers[at]].0);
        }

        let spread = rules.itemized || rules.joins_neighbours;
        let reply_parts = || replies.iter().flat_map(|(_, message)| message.parts());
        let all_paired = answers.iter().flatten().count() == results.len();
        let pending = last && all_paired && reply_parts().all(Part::is_result);
        let is_pending = |call: usize| pending && (spread || callers[call] + 1 == turn.len());
        let missing = |call: usize| answers[call].is_none() && !is_pending(call) && !calls[call].sealed;
        let answering = replies.iter().take_while(|(_, message)| message.role() == Role::Tool).count();
        let leading = reply_parts().take_while(|part| part.is_result()).filter(|part| self.is_due(part)).count();
        let results_first = leading == results.len() || holders.iter().all(|&at| at < answering);
        let calls_last = spread || callers.iter().all(|&at| at + 1 == turn.len());
        let may_scatter = rules.after_results == AfterResults::Merged || !rules.results_together;
        let in_place = results_first && calls_last && (may_scatter || holders.iter().all(|&at| at == 0));
        if in_place && all_paired && !(0..calls.len()).any(missing) {
            self.messages.extend(turn.iter().chain(replies).cloned());
            return;
        }

        let (mut due, mut next_call) = (Vec::new(), 0);
        for (at, (origin, message)) in turn.iter().enumerate() {
            self.messages.push((*origin, message.clone()));
            while callers.get(next_call) == Some(&at) {
                match answers[next_call] {
                    Some(result) => due.push((Some(&replies[holders[result]]), results[result].clone())),
                    None if missing(next_call) => {
                        self.report(RepairKind::UnansweredCall, *origin);
                        due.push((None, interrupted(calls[next_call])));
                    }
                    None => {}
                }
                next_call += 1;
            }
            if !spread || at + 1 == turn.len() {
                self.add_results(*origin, std::mem::take(&mut due), rules);
            }
        }
        if let Some(result) = answers.iter().flatten().min().filter(|_| !in_place) {
            self.report(RepairKind::MisplacedResult, replies[holders[*result]].0);
        }
        self.add_leftovers(replies, &answers.into_iter().flatten().collect(), rules);
    }

    fn add_results(&mut self, turn: usize, results: Vec<(Option<&Placed>, Part)>, rules: Rules) {
        for group in results.chunks(if rules.results_together { usize::MAX } else { 1 }) {
            let parts = group.iter().map(|(_, part)| part.clone()).collect();
            self.messages.push(match group.iter().find_map(|(holder, _)| *holder) {
                Some((at, holder)) if group.len() == 1 && holder.parts().len() == 1 => (*at, holder.clone()),
                Some((at, holder)) => (*at, Arc::new(holder.with_parts(parts))),
                None => {
                    (turn, Arc::new(Message::new(if rules.results_together { Role::User } else { Role::Tool }, parts)))
                }
            });
        }
    }

    /// Adds what the replies hold beside the results that were `paired`. Any other result becomes a note.
    fn add_leftovers(&mut self, replies: &[Placed], paired: &HashSet<usize>, rules: Rules) {
        let (mut result, first) = (0, self.messages.len());
        let mut after_results = self.messages.last().is_some_and(|(_, last)| last.role() == Role::User);
        for (at, message) in replies {
            let mut parts = Vec::new();
            for part in message.parts() {
                if !self.is_due(part) {
                    parts.push(part.clone());
                } else if !paired.contains(&result) {
                    self.report(RepairKind::OrphanResult, *at);
                    let entry = Entry::new(Source::Output, part.text().clone());
                    parts.push(Part::new(Kind::Note, note::fence(&entry.to_string(), false, None)));
                }
                result += usize::from(self.is_due(part));
            }
            // Results go before all text.
            parts.sort_by_key(|part| !part.is_result());
            let untouched = !message.parts().iter().any(|part| self.is_due(part));
            match message.role() {
                _ if parts.is_empty() && !untouched => continue,
                // Text that shared the results' message goes on sharing it, where the provider likes that.
                Role::User if after_results && !untouched && rules.after_results == AfterResults::Merged => {
                    let results = &mut self.messages[first - 1].1;
                    *results = Arc::new(results.with_parts([results.parts(), &parts].concat()));
                }
                _ if untouched => self.messages.push((*at, message.clone())),
                _ => self.messages.push((*at, Arc::new(Message::new(Role::User, parts)))),
            }
            after_results = false;
        }
    }

    fn open_with_user(&mut self) {
        let first = self.messages.iter().position(|(_, message)| message.role() != Role::System);
        if let Some(at) = first.filter(|&at| self.messages[at].1.role() == Role::Assistant) {
            let origin = self.messages[at].0;
            self.report(RepairKind::NoOpening, origin);
            self.messages.insert(at, (origin, Arc::new(Message::text(Role::User, note::TERSE))));
        }
    }

    /// A repair is an edit like any other, and we can't know which prefix later thinking was signed with.
    fn remove_voided_thinking(&mut self) {
        let edits = self.repairs.iter().filter(|repair| repair.kind != RepairKind::DuplicateId);
        // An added result comes after the message that is reported.
        let firsts = edits.map(|repair| repair.message + usize::from(repair.kind == RepairKind::UnansweredCall));
        let Some(first) = firsts.min() else { return };
        self.messages.retain_mut(|(at, message)| {
            let kept = message.parts().iter().filter(|part| part.kind != Kind::Reasoning);
            let removed = message.parts().len() - kept.clone().count();
            if *at < first || removed == 0 {
                return true;
            }
            self.thinking_removed += removed;
            *message = Arc::new(message.with_parts(kept.cloned().collect()));
            !message.parts().iter().all(|part| part.kind == Kind::Text && part.is_blank())
        });
    }
}

/// The wanted parts, and beside them the place of each one's message.
fn parts_of(messages: &[Placed], wanted: impl Fn(&Part) -> bool) -> (Vec<usize>, Vec<&Part>) {
    let parts = messages.iter().enumerate().flat_map(|(at, (_, message))| message.parts().iter().map(move |p| (at, p)));
    parts.filter(|(_, part)| wanted(part)).unzip()
}

fn interrupted(call: &Part) -> Part {
    let (id, name) = call.id_and_name();
    let mut result = Part::new(Kind::Result { failed: true }, INTERRUPTED).named(id, name);
    // Some providers have a kind of result for each kind of call, so the writer gets to see the call.
    (result.wire, result.rewritten) = (call.wire.clone(), true);
    result
}
