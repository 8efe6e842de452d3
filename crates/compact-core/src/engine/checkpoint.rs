//! Remembering a plan, so that each result extends the one before.

use super::{Engine, Job};
use crate::{Edits, History, Key, Options, store};

/// The keys of a history's prefixes, longest first.
pub(super) struct Prefixes(Vec<Key>);

impl Engine {
    /// Each key covers all that a plan of that prefix could depend on.
    pub(super) fn prefixes(&self, job: Job<'_>, history: &History, budget: usize) -> Prefixes {
        let Options { target, keep_messages, keep_tokens, strict, .. } = job.options;
        let settings = format!("{:?}", (budget, target, keep_messages, keep_tokens, strict, history.rules));
        let mut key = self.scope(job).then("checkpoint").then(settings);
        key = self.chain.iter().fold(key, |key, stage| key.then(&stage.name).then(&stage.settings));
        key = job.conversation.preamble.iter().fold(key, |key, field| key.then(field.key()));
        let pins: foldhash::HashSet<_> = job.options.pins.iter().collect();
        let mut keys = Vec::with_capacity(history.messages().len());
        for (at, message) in history.messages().iter().enumerate() {
            key = key.then(message.key());
            if pins.contains(&history.origin(at)) {
                key = key.then("pinned");
            }
            keys.push(key);
        }
        keys.reverse();
        Prefixes(keys)
    }

    /// The plan of the longest prefix that has one.
    pub(super) async fn last_checkpoint(&self, prefixes: &Prefixes) -> Option<Edits> {
        store::decode(&self.store.find(&prefixes.0).await?.1)
    }

    /// Saves the plan, unless another writer was first: then gives theirs.
    pub(super) async fn save_checkpoint(&self, prefixes: &Prefixes, edits: &Edits) -> Option<Edits> {
        let ours = store::encode(edits);
        let winner = self.store.insert(*prefixes.0.first()?, ours.clone()).await;
        if winner == ours { None } else { store::decode(&winner) }
    }
}
