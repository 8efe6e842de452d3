//! The page that shows what became of each part of a conversation.

use compact_core::{Conversation, Counter, Fate, History, Kind, Meter, Outcome, Piece, StepKind, text};
use serde_json::json;

/// One HTML page: the conversation, with each part marked as kept, shortened, summarized or dropped, and by what.
///
/// The outcome must be of a fresh compaction, since a checkpoint doesn't record who did what.
pub fn explain(conversation: &Conversation, outcome: &Outcome, counter: &dyn Counter) -> String {
    let (history, meter) = (History::new(&conversation.messages, conversation.rules), Meter::new(counter));
    let mut totals = [Fate::Kept, Fate::Shortened, Fate::Summarized, Fate::Dropped].map(|fate| (fate, 0));
    let (verdicts, mut parts) = (outcome.decisions.verdicts(&history), Vec::new());
    for (at, part) in history.steps().flat_map(|step| step.parts()).enumerate() {
        let verdict = verdicts.get(at);
        let (fate, tokens) = (verdict.map_or(Fate::Kept, |verdict| verdict.fate), meter.part(&part));
        totals[fate as usize].1 += tokens;
        parts.push(json!({
            "fate": fate,
            "by": verdict.and_then(|verdict| Some(&outcome.report.stages[verdict.stage?].name)),
            "replacement": verdict.and_then(|verdict| verdict.replacement.as_deref()).map(shown),
            "message": format!("message {}", part.origin()),
            "kind": kind(part),
            "tokens": tokens,
            "start": text::head(part.text(), 160),
            "text": shown(part.text()),
        }));
    }
    super::render(include_str!("explain.html"), json!({"report": outcome.report, "parts": parts, "totals": totals}))
}

/// No browser or reader copes with more of one part than this.
fn shown(text: &str) -> String {
    const END: usize = 128 << 10;
    match text.len().checked_sub(2 * END) {
        Some(more @ 1..) => {
            format!("{}\n[{more} bytes are not shown]\n{}", text::head(text, END), text::tail(text, END))
        }
        _ => text.into(),
    }
}

fn kind(part: Piece<'_>) -> String {
    match (&part.kind, part.step().kind()) {
        (Kind::Call, _) => format!("call to {}", part.id_and_name().1),
        (Kind::Result { .. }, _) => "result".into(),
        (Kind::Text, StepKind::Model) => "assistant".into(),
        (Kind::Text, step) => format!("{step:?}").to_lowercase(),
        (other, _) => format!("{other:?}").to_lowercase(),
    }
}
