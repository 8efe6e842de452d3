//! What each name and line is worth. The unit is one name that the agent is sure to need.

use compact_core::note::Source;
use foldhash::HashSet;

use crate::excerpts::Work;
use crate::k;
use crate::names::Kind;
use crate::record::{Line, Passage, Record};

/// How programs report trouble. They do it in English, whatever language their user speaks.
const TROUBLE: [&str; 14] = [
    "rror:",
    "rror[",
    "ERROR",
    "FAIL",
    "failed",
    "panic",
    "fatal:",
    "xception",
    "Traceback",
    "not found",
    "No such",
    "denied",
    "undefined",
    "cannot ",
];

pub(crate) fn appraise(record: &mut Record<'_>) {
    let heat = heat(record);
    record.weights = heat.clone();
    for line in record.lines.iter().filter(|line| record.passages[line.passage as usize].kept) {
        for at in line.mentions.clone() {
            record.weights[record.mentions[at as usize] as usize] = 0.0;
        }
    }
    let (work, mut later_calls) = (Work::survey(record, &heat), HashSet::default());
    for at in (0..record.passages.len()).rev() {
        let passage = &record.passages[at];
        // A call that was made again has a newer answer.
        let call = passage.call.map(|call| &record.passages[call].entry.text);
        let superseded = call.is_some_and(|call| !later_calls.insert(crate::names::hash(call.as_bytes())));
        if passage.kept {
            continue;
        }
        let worths = match passage.entry.source {
            Source::User | Source::Summary => words(record, passage),
            Source::Assistant => prose(record, at),
            Source::Call => arguments(record, at, work.excerpts(record, at)),
            _ => output(record, passage, work.excerpts(record, at)),
        };
        let (lines, share) = (passage.lines.clone(), if superseded { k("superseded", 0.3) } else { 1.0 });
        record.lines[lines].iter_mut().zip(worths).for_each(|(line, worth)| line.worth = share * worth);
    }
}

/// Falls from 1, and is a half at `half_life`. The tail is long: agents do come back to old work.
pub(crate) fn fade(age: usize, half_life: f32) -> f32 {
    half_life / (half_life + age as f32)
}

/// For each name, how likely the agent is to need it: more so if it used the name itself, often and lately.
fn heat(record: &Record<'_>) -> Vec<f32> {
    let count = record.names.kinds.len();
    let (mut evidence, mut holders, mut last) = (vec![0.0f32; count], vec![0u32; count], vec![usize::MAX; count]);
    for (at, passage) in record.passages.iter().enumerate() {
        let strength = match passage.entry.source {
            Source::User => k("n_user", 1.0),
            Source::Assistant | Source::Summary => k("n_asst", 1.0),
            Source::Call => k("n_call", 2.0),
            // One name among thousands was hardly noticed.
            _ => k("n_out", 1.3) * fade(passage.lines.len(), k("n_len", 100.0)),
        } * fade(passage.age, k("n_half", 10.0));
        for line in &record.lines[passage.lines.clone()] {
            for name in record.names_in(line).iter().map(|&name| name as usize) {
                let again = std::mem::replace(&mut last[name], at) == at;
                evidence[name] += if again { k("n_again", 0.1) * strength } else { strength };
                holders[name] += u32::from(!again);
            }
        }
    }
    let weigh = |name: usize| match record.names.kinds[name] == Kind::Word {
        // A word tells more the rarer it is.
        true => k("word", 0.02) * fade(holders[name] as usize, 4.0),
        false => evidence[name] / (k("n_sat", 1.0) + evidence[name]),
    };
    (0..count).map(weigh).collect()
}

fn lines<'r>(record: &'r Record<'_>, passage: &Passage<'_>) -> impl Iterator<Item = (usize, &'r Line)> + use<'r> {
    record.lines[passage.lines.clone()].iter().enumerate()
}

/// Longer lines say more, so a line's worth follows its length and only its kind sets its rank.
pub(crate) fn by_length(line: &Line) -> f32 {
    (line.span.len() as f32 / 60.0).min(3.0)
}

/// What is left of the user's words once they have had their share, mostly pasted text.
fn words(record: &Record<'_>, passage: &Passage<'_>) -> Vec<f32> {
    lines(record, passage)
        .map(|(at, line)| k("pasted", 0.7) * by_length(line) * fade(at, 20.0) * fade(passage.age, 100.0))
        .collect()
}

/// The model's prose. What ends a turn is its conclusion; what precedes a call mostly announces that call.
fn prose(record: &Record<'_>, at: usize) -> Vec<f32> {
    let (passage, next) = (&record.passages[at], record.passages.get(at + 1));
    let concludes = next.is_none_or(|next| next.entry.source != Source::Call);
    // "Yes" and "the second one" mean nothing without what they answer.
    let answered = next.is_some_and(|next| next.entry.source == Source::User && next.entry.text.len() < 100);
    let weight = if concludes { k("conclude", 0.7) } else { k("narrate", 0.15) } * fade(passage.age, k("p_half", 60.0));
    let worth = |(place, line): (usize, &Line)| {
        let (text, from_end) = (record.text(line), passage.lines.len() - 1 - place);
        let asks = text.trim_end_matches('*').ends_with(['?', '？']);
        let announces = !concludes && from_end == 0;
        by_length(line)
            * match answered {
                true if asks && from_end < 8 || from_end == 0 => k("question", 1.5).max(weight),
                _ if announces => 0.4 * weight,
                _ => weight * fade(place, k("p_place", 6.0)),
            }
    };
    lines(record, passage).map(worth).collect()
}

/// A call's first line says what was done. The rest is text that the agent wrote, and may have to quote.
fn arguments(record: &Record<'_>, at: usize, mut worths: Vec<f32>) -> Vec<f32> {
    let passage = &record.passages[at];
    let reply = record.passages.get(at + 1).filter(|next| next.call == Some(at));
    // A call that sends more than it gets back changes something.
    let changes = passage.lines.len() > 1 || reply.is_none_or(|reply| reply.entry.text.len() < 200);
    let head = if changes { k("change", 0.6) } else { k("look", 0.15) } * fade(passage.age, k("c_half", 60.0));
    worths.iter_mut().take(1).for_each(|worth| *worth = head + k("head_quote", 0.3) * *worth);
    worths
}

fn output(record: &Record<'_>, passage: &Passage<'_>, mut worths: Vec<f32>) -> Vec<f32> {
    let call = passage.call.map_or(passage, |call| &record.passages[call]);
    let (text, count) = (&passage.entry.text, passage.lines.len());

    let is_short = text.len() <= 1000 && !passage.carried;
    let is_reply = passage.call.is_some() && text.len() <= 2000 && is_users_reply(&call.entry.text, text);
    let mut troubles = 0;
    for ((place, line), worth) in lines(record, passage).zip(&mut worths) {
        let (text, near_edge) = (record.text(line), place < 12 || count - place < 25);
        // Source code is full of these words, and is indented or numbered.
        let is_message = near_edge && line.number.is_none() && !text.starts_with(['\t', '+']);
        let trouble = passage.entry.source == Source::Error && place < 3
            || is_message && TROUBLE.iter().any(|w| text.contains(w));
        troubles += usize::from(trouble);
        *worth += by_length(line)
            * match passage.entry.source {
                _ if is_reply => 2.0,
                Source::Notice if is_short => k("notice", 1.2),
                _ if trouble => k("trouble", 1.2) * fade(troubles - 1, 2.0) * fade(passage.age, 40.0),
                _ if count <= 3 || place + 1 == count && line.number.is_none() => {
                    k("verdict", 0.25) * fade(passage.age, 40.0)
                }
                _ => 0.0,
            };
    }
    worths
}

/// Whether a tool passed on what a person said: the call asked a question, or the result quotes the user.
fn is_users_reply(call: &str, result: &str) -> bool {
    let opening = compact_core::text::head(result, 300).to_lowercase();
    let quotes = ["user said", "user answered", "user has answered", "user replied", "user responded", "user chose"];
    let asks = call.lines().next().is_some_and(|line| {
        let before = line.split_once(['?', '？']).filter(|(_, after)| after.is_empty() || after.starts_with(' '));
        before
            .is_some_and(|(before, _)| before.ends_with(char::is_alphabetic) && !before.contains(['|', ';', '&', '$']))
    });
    asks || quotes.iter().any(|quote| opening.contains(quote))
}
