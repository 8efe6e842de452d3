//! What a strategy gets to read.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use quick_cache::sync::Cache;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::derived::Derived;
use crate::engine::{Guard, Limits};
use crate::{
    Blob, Completion, Error, History, Key, Kind, Meter, Model, ModelError, Piece, Prompt, Result, Size, Step, StepKind,
    Store, Usage, store,
};

/// How long background work leaves alone something that failed, so that every turn doesn't pay for it again.
const COOL_OFF: Duration = Duration::from_secs(300);

/// The history being compacted, with its sizes, what is protected, and the model.
pub struct Context<'a> {
    pub(crate) history: &'a History,
    pub(crate) meter: Meter<'a>,
    pub(crate) limits: Limits,
    pub(crate) model: Option<Metered<'a>>,
    pub(crate) store: &'a dyn Store,
    pub(crate) work: &'a Work,
    /// Names the tenant and the model in the keys of cached work.
    pub(crate) scope: Key,
    pub(crate) mode: Mode,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    Waiting,
    PreparedOnly,
    Preparing,
}

impl<'a> Context<'a> {
    /// The original steps, oldest first, whatever the plan has done to them.
    pub fn steps(&self) -> impl DoubleEndedIterator<Item = Step<'a>> + ExactSizeIterator + Clone + use<'a> {
        self.history.steps()
    }

    /// The step at this [index](Step::index). Panics if there is none.
    pub fn step(&self, index: usize) -> Step<'a> {
        assert!(index < self.steps().len(), "there is no step {index}");
        self.history.step(index)
    }

    /// A step's original size, without reasoning that an edit would void.
    pub fn tokens(&self, step: Step<'_>) -> usize {
        self.limits.sizes[step.index()]
    }

    /// The original size of some steps.
    pub fn size(&self, steps: &[Step<'_>]) -> Size {
        let mut messages: Vec<_> = steps.iter().flat_map(|step| step.messages()).collect();
        messages.dedup();
        Size { tokens: steps.iter().map(|&step| self.tokens(step)).sum(), messages: messages.len() }
    }

    /// Whether the step must stay: system text, a pin, the newest request or the last step.
    pub fn is_protected(&self, step: Step<'_>) -> bool {
        self.limits.guards[step.index()] != Guard::Free
    }

    /// Whether [`Plan::rewrite`](crate::Plan::rewrite) takes this part.
    pub fn can_rewrite(&self, part: Piece<'_>) -> bool {
        self.limits.guards[part.step().index()] != Guard::Fixed && is_rewritable(part)
    }

    /// Counts tokens.
    pub fn meter(&self) -> Meter<'a> {
        self.meter
    }

    /// The budget, as the meter counts. It stays the same from turn to turn, so work can be sized by it.
    pub fn budget(&self) -> usize {
        self.limits.budget
    }

    /// The size that a plan should reach, less what must be kept.
    pub fn space(&self) -> usize {
        self.limits.space
    }

    /// The summarizing model, if one is set. Call it inside [`cached`](Self::cached), so that work can be done ahead.
    pub fn model(&self) -> Option<&dyn Model> {
        self.model.as_ref().map(|model| model as &dyn Model)
    }

    /// The first of `keys` for which [`cached`](Self::cached) has a result: its position, and the result.
    pub async fn find_cached<T: DeserializeOwned>(&self, keys: &[Key]) -> Option<(usize, T)> {
        let keys: Vec<_> = keys.iter().map(|key| self.scope.then(key)).collect();
        let (at, blob) = self.store.find(&keys).await?;
        Some((at, store::decode(&blob)?))
    }

    /// The result of `work`, done once for each `key` however many requests ask.
    ///
    /// Gives `None` when it isn't there yet and the caller won't wait for a model.
    pub async fn cached<T>(&self, key: Key, work: impl Future<Output = Result<T>>) -> Result<Option<T>>
    where
        T: Serialize + DeserializeOwned,
    {
        let key = self.scope.then(key);
        let stored =
            async || self.store.find(&[key]).await.map(|(_, blob)| blob).filter(|b| store::decode::<T>(b).is_some());
        let cooling = self.work.failed.get(&key).is_some_and(|since| since.elapsed() < COOL_OFF);
        if self.mode == Mode::PreparedOnly || self.mode == Mode::Preparing && cooling {
            let blob = match self.work.done.get(&key) {
                Some(blob) => Some(blob),
                None => stored().await,
            };
            return Ok(blob.and_then(|blob| store::decode(&blob)));
        }
        let once = self.work.done.get_or_insert_async(&key, async {
            if let Some(blob) = stored().await {
                return Ok::<_, Error>(blob);
            }
            let ours = store::encode(&work.await.inspect_err(|_| self.work.failed.insert(key, Instant::now()))?);
            let winner = self.store.insert(key, ours.clone()).await;
            Ok(if store::decode::<T>(&winner).is_some() { winner } else { ours })
        });
        Ok(store::decode(&once.await?))
    }
}

/// Outputs, and text or media in the user's role. Never a call, the model's prose or its reasoning.
pub(crate) fn is_rewritable(part: Piece<'_>) -> bool {
    let in_user_role = part.step().kind() == StepKind::User && part.kind != Kind::Other;
    !part.sealed && (part.is_result() || in_user_role)
}

/// Work that this process has done or is doing.
pub(crate) struct Work {
    done: Cache<Key, Blob>,
    failed: Cache<Key, Instant>,
    pub(crate) derived: Derived,
}

impl Default for Work {
    fn default() -> Self {
        Self { done: Cache::new(1024), failed: Cache::new(1024), derived: Derived::default() }
    }
}

/// Counts a model's calls for the report.
pub(crate) struct Metered<'a> {
    pub(crate) model: &'a dyn Model,
    pub(crate) spent: Mutex<(usize, Usage)>,
    pub(crate) allowed: bool,
}

#[async_trait]
impl Model for Metered<'_> {
    async fn complete(&self, prompt: &Prompt) -> Result<Completion, ModelError> {
        if !self.allowed {
            return Err(ModelError::Refused("this request may only use summaries made ahead of need".into()));
        }
        let reply = self.model.complete(prompt).await;
        if let Ok(mut spent) = self.spent.lock() {
            spent.0 += 1;
            spent.1 += reply.as_ref().ok().and_then(|reply| reply.usage).unwrap_or_default();
        }
        reply
    }

    fn name(&self) -> &str {
        self.model.name()
    }
}
