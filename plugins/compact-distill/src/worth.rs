//! What each name and line is worth. The unit is one name that the agent is sure to need.

use compact_core::note::Source;
use foldhash::HashSet;

use crate::excerpts::Work;
use crate::names::{Kind, hash};
use crate::record::{Record, fade};
use crate::story;

/// The share of its worth that an output keeps once the same call has been made again.
const SUPERSEDED: f32 = 0.3;

pub(crate) fn appraise(record: &mut Record<'_>) {
    let heat = heat(record);
    record.weights = heat.clone();
    for line in record.lines.iter().filter(|line| record.passages[line.passage as usize].kept) {
        line.mentions.clone().for_each(|at| record.weights[record.mentions[at as usize] as usize] = 0.0);
    }
    let (work, mut later_calls) = (Work::survey(record, &heat), HashSet::default());
    for at in (0..record.passages.len()).rev() {
        let passage = &record.passages[at];
        let is_superseded =
            passage.call.is_some_and(|call| !later_calls.insert(hash(record.passages[call].entry.text.as_bytes())));
        if passage.kept {
            continue;
        }
        let (story, quotes, share) =
            (story::worths(record, at), work.excerpts(record, at), if is_superseded { SUPERSEDED } else { 1.0 });
        for ((line, story), quote) in record.lines[passage.lines.clone()].iter_mut().zip(story).zip(quotes) {
            (line.story, line.quote) = (story, share * quote);
        }
    }
}

/// For each name, how likely the agent is to need it: more so if it used the name itself, often and lately.
fn heat(record: &Record<'_>) -> Vec<f32> {
    let count = record.names.kinds.len();
    let (mut evidence, mut holders, mut last) = (vec![0.0f32; count], vec![0; count], vec![usize::MAX; count]);
    for (at, passage) in record.passages.iter().enumerate() {
        let strength = fade(passage.age, 10.0)
            * match passage.entry.source {
                Source::User | Source::Assistant | Source::Summary => 1.0,
                Source::Call => 2.0,
                // One name among thousands was hardly noticed.
                _ => 2.5 * fade(passage.lines.len(), 100.0),
            };
        for line in record.lines_of(passage) {
            for name in record.names_in(line).iter().map(|&name| name as usize) {
                let is_repeat = std::mem::replace(&mut last[name], at) == at;
                evidence[name] += strength * line.novelty * if is_repeat { 0.1 } else { 1.0 };
                holders[name] += usize::from(!is_repeat);
            }
        }
    }
    let weigh = |name: usize| match record.names.kinds[name] {
        // A word tells more the rarer it is.
        Kind::Word => 0.03 * fade(holders[name], 4.0),
        _ => evidence[name] / (1.0 + evidence[name]),
    };
    (0..count).map(weigh).collect()
}
