//! Telling what a person wrote from what a harness put in the user's role.
//!
//! Mistaking a person for a harness loses their words, so it takes positive evidence.

use foldhash::HashMap;

use super::{History, Step, StepKind};
use crate::note::Source;
use crate::{Kind, Message, Role};

/// Who wrote a step in the user's role.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Voice {
    /// A person.
    Person,
    /// Long text in a place where harnesses put observations and skills. It may still be a person's.
    Unclear,
    /// A harness: a notification, a reminder or a command's output.
    Harness,
}

/// Bytes beyond which a message was more likely pasted or generated than typed.
const LONG: usize = 2000;

/// Words that harnesses build their tags from, as in `<system-reminder>` or `<environment_context>`.
const TAG_WORDS: [&str; 15] = [
    "aborted",
    "caveat",
    "environment",
    "hook",
    "ide",
    "notification",
    "observation",
    "reminder",
    "skill",
    "stderr",
    "stdout",
    "system",
    "tool",
    "command",
    "function",
];

pub(super) fn classify(history: &History) -> Vec<Voice> {
    // Observations come from a template, so their first or last lines repeat.
    let mut edges = HashMap::<&str, usize>::default();
    for edge in history.steps().filter(|step| follows_action(*step)).flat_map(edge_lines) {
        *edges.entry(edge).or_default() += 1;
    }
    let (mut voices, mut model_spoke) = (Vec::<Voice>::with_capacity(history.steps().len()), false);
    for step in history.steps() {
        model_spoke |= step.kind() == StepKind::Model;
        if step.kind() != StepKind::User {
            voices.push(Voice::Person);
            continue;
        }
        let spans = texts(step).flat_map(spans);
        let own: usize = spans.filter(|(source, _)| *source == Source::User).map(|(_, text)| text.len()).sum();
        let media = step.parts().any(|part| matches!(part.kind, Kind::Media | Kind::Other));
        let labelled = texts(step).any(|text| text.get(..12).is_some_and(|s| s.eq_ignore_ascii_case("observation:")));
        let templated = follows_action(step) && edge_lines(step).any(|edge| edges[edge] >= 3);
        let after_results = step.previous().is_some_and(|previous| previous.parts().any(|part| part.is_result()));
        let after_harness = voices.last() == Some(&Voice::Harness);
        voices.push(if own == 0 && !media || model_spoke && (labelled || templated) {
            Voice::Harness
        } else if model_spoke && (own > LONG || media) && (follows_action(step) || after_results || after_harness) {
            Voice::Unclear
        } else {
            Voice::Person
        });
    }
    voices
}

fn texts(step: Step<'_>) -> impl Iterator<Item = &str> {
    step.parts().filter(|part| part.kind == Kind::Text).map(|part| part.part().text().as_str())
}

fn edge_lines(step: Step<'_>) -> impl Iterator<Item = &str> {
    let edges =
        texts(step).filter_map(|text| Some([text.trim().split_once('\n')?.0, text.trim().rsplit_once('\n')?.1]));
    // People also open and close pasted code with fences, and sign off with thanks: a template looks like a label.
    edges.flatten().filter(|line| line.trim_end().ends_with([':', '$', '>', ']']))
}

fn follows_action(step: Step<'_>) -> bool {
    let before = || step.messages().start.checked_sub(1).map(|at| &step.history.messages[at]);
    step.kind() == StepKind::User && before().is_some_and(|message| ends_in_action(message))
}

/// Agents without native tools end their turn on a fenced command or a closing tag.
pub(super) fn ends_in_action(message: &Message) -> bool {
    let last = message.parts().last().filter(|part| message.role() == Role::Assistant && part.kind == Kind::Text);
    last.map(|part| part.text().trim_end()).is_some_and(|text| text.ends_with("```") || text.ends_with('>'))
}

/// Splits a user's text into their own words and the blocks that a harness wrapped in its tags.
pub(super) fn spans(text: &str) -> Vec<(Source, &str)> {
    let trimmed = text.trim();
    let aside = trimmed.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
    if aside.is_some_and(|aside| aside.starts_with(char::is_alphabetic) && aside.contains(' ') && !aside.contains(']'))
    {
        return vec![(Source::Notice, trimmed)];
    }
    let (mut spans, mut done) = (Vec::new(), 0);
    for at in memchr::memchr_iter(b'<', text.as_bytes()) {
        let Some(before) = text.get(done..at).map(|before| before.trim_end_matches([' ', '\t'])) else { continue };
        let Some(tag) = harness_tag(&text[at + 1..]).filter(|_| before.is_empty() || before.ends_with('\n')) else {
            continue;
        };
        let close = format!("</{tag}>");
        let Some(length) = text[at..].find(&close) else { break };
        spans.push((Source::User, before.trim()));
        done = at + length + close.len();
        spans.push((Source::Notice, &text[at..done]));
    }
    spans.push((Source::User, text[done..].trim()));
    spans.retain(|(_, text)| !text.is_empty());
    spans
}

fn harness_tag(text: &str) -> Option<&str> {
    let tag = &text[..text.find(|c: char| !c.is_ascii_lowercase() && c != '-' && c != '_')?];
    let mut words = tag.split(['-', '_']);
    // People write one-word tags such as `<command>` themselves, and a slash command's arguments are theirs.
    let compound = tag.contains(['-', '_']) && (!tag.ends_with("args") || text[tag.len()..].starts_with("></"))
        || matches!(tag, "observation" | "skill");
    (compound && words.any(|word| TAG_WORDS.contains(&word))).then_some(tag)
}
