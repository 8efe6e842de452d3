//! Calls that stay open past their turn, as asynchronous tools' do.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::{History, Piece, Step};

/// A history's running calls and their late results, by the numbers of their parts.
#[derive(Debug, Default)]
pub(crate) struct Running {
    /// For each result that is in a later step than its call, that call.
    pub(crate) late: BTreeMap<usize, usize>,
    /// For each call, its last result so far if that has ended it.
    pub(crate) ends: BTreeMap<usize, Option<usize>>,
}

impl History {
    pub(crate) fn running(&self) -> &Running {
        self.running.get_or_init(|| {
            let mut parts = self.messages.iter().flat_map(|message| message.parts());
            if parts.any(|part| part.running) { survey(self) } else { Running::default() }
        })
    }

    /// The call that a late result answers.
    pub(crate) fn earlier_call(&self, result: usize) -> Option<Piece<'_>> {
        self.running().late.get(&result).map(|&call| self.piece(call))
    }

    pub(crate) fn piece(&self, id: usize) -> Piece<'_> {
        self.step(self.layout().steps.partition_point(|(_, ids, _)| ids.end as usize <= id)).piece(id)
    }
}

fn survey(history: &History) -> Running {
    let (mut running, mut calls) = (Running::default(), HashMap::<&str, Piece<'_>>::default());
    for piece in history.steps().flat_map(Step::parts).filter(|part| part.is_call() || part.is_result()) {
        let (id, _) = piece.part().id_and_name();
        if piece.is_call() {
            calls.insert(id, piece);
        }
        let Some(call) = calls.get(id).filter(|call| piece.running || running.ends.contains_key(&call.id)) else {
            continue;
        };
        running.ends.insert(call.id, (!piece.running).then_some(piece.id));
        if piece.step().index() != call.step().index() {
            running.late.insert(piece.id, call.id);
        }
    }
    running
}
