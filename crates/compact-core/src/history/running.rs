//! Calls that stay open past their turn, as asynchronous tools' do.

use foldhash::HashMap;

use super::{History, Step};

/// A call that later steps may answer.
pub(crate) struct Running<'a> {
    /// The step that made it.
    pub(crate) opener: Step<'a>,
    /// For each result that came after that, its step.
    pub(crate) answers: Vec<Step<'a>>,
    /// Whether a result is still to come.
    pub(crate) is_open: bool,
}

impl History {
    pub(crate) fn has_running_calls(&self) -> bool {
        self.messages.iter().flat_map(|message| message.parts()).any(|part| part.running)
    }

    pub(crate) fn running_calls(&self) -> Vec<Running<'_>> {
        let (mut calls, mut places) = (Vec::new(), HashMap::default());
        for piece in self.steps().flat_map(Step::parts) {
            let (part, step) = (piece.part(), piece.step());
            let (id, _) = part.id_and_name();
            if part.is_call() && !places.is_empty() {
                places.remove(id);
            }
            if let Some(&at) = part.is_result().then(|| places.get(id)).flatten() {
                let call: &mut Running<'_> = &mut calls[at];
                call.answers.extend((step.index() != call.opener.index()).then_some(step));
                call.is_open = part.running;
            } else if part.running {
                places.insert(id, calls.len());
                calls.push(Running { opener: step, answers: Vec::new(), is_open: true });
            }
        }
        calls
    }
}
