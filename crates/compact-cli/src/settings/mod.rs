//! Settings: defaults, then `compaction.toml`, then `COMPACTION_*` variables, then flags.

mod flags;
mod layers;

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use compaction::providers::{Client, Provider};
use compaction::{Budget, Builder, Compactor, Encoding, Error, Format, Registration, Stage, Trigger};
pub(crate) use flags::{Compacting, Modelling, Reading};
use indicatif::ProgressBar;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::model::Remote;

/// A key for the server at `base_url`. It is no setting, so that no file can hold or move it.
const KEY_VARIABLE: &str = "COMPACTION_API_KEY";

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    budget: Option<usize>,
    ratio: Option<f64>,
    window: Option<usize>,
    threshold: Option<f64>,
    pub(crate) target: Option<f64>,
    keep_messages: usize,
    keep_tokens: usize,
    format: Option<String>,
    tokenizer: Option<String>,
    strategy: Option<Names>,
    pub(crate) strict: bool,
    schema: Option<String>,
    focus: Option<String>,
    provider: Option<String>,
    pub(crate) model: Option<String>,
    pub(crate) base_url: Option<String>,
    timeout: Option<u64>,
    pub(crate) upstream: Option<String>,
    pub(crate) listen: Option<String>,
    pub(crate) store: Option<String>,
    pub(crate) store_expiry: Option<u64>,
    pub(crate) wait_ms: u64,
    pub(crate) shadow: bool,
    /// Settings for every strategy that summarizes.
    summarizer: Map<String, Value>,
    strategies: BTreeMap<String, Map<String, Value>>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "strategy must be a name, names with commas between them, or a list of names")]
enum Names {
    Joined(String),
    List(Vec<String>),
}

pub(crate) fn usage(message: impl Into<String>) -> anyhow::Error {
    Error::Settings(message.into()).into()
}

impl Settings {
    pub(crate) fn size(&self) -> Option<Budget> {
        let window = self
            .window
            .map(|tokens| Budget::Window { tokens, threshold: self.threshold.unwrap_or(Trigger::THRESHOLD) });
        self.budget.map(Budget::Tokens).or(self.ratio.map(Budget::Ratio)).or(window)
    }

    pub(crate) fn format(&self) -> Result<Option<Format>> {
        Ok(self.format.as_deref().map(str::parse).transpose()?)
    }

    /// The chain that was asked for, as `a,b`.
    pub(crate) fn chain(&self) -> Option<String> {
        self.strategy.as_ref().map(|names| match names {
            Names::Joined(names) => names.clone(),
            Names::List(names) => names.join(","),
        })
    }

    /// Enough to read and count a request.
    pub(crate) fn reading(&self, budget: Budget) -> Result<Builder> {
        let encoding: Option<Encoding> = self.tokenizer.as_deref().map(str::parse).transpose()?;
        Ok(Compactor::builder(budget).format(self.format()?).tokenizer(encoding))
    }

    /// Everything. `chain` overrides the one in the settings.
    pub(crate) fn builder(&self, budget: Budget, chain: Option<&str>, progress: ProgressBar) -> Result<Builder> {
        let mut builder = self.reading(budget)?.options(|options| {
            options.target = self.target.unwrap_or(options.target);
            (options.keep_messages, options.keep_tokens, options.strict) =
                (self.keep_messages, self.keep_tokens, self.strict);
        });
        let chain = chain.map(String::from).or(self.chain());
        for name in chain.unwrap_or_else(|| Builder::default_chain(self.model.is_some()).join(",")).split(',') {
            builder = builder.stage(self.stage(name.trim())?);
        }
        if let Some(model) = self.model(progress)? {
            builder = builder.model(model);
        }
        Ok(builder)
    }

    pub(crate) fn model(&self, progress: ProgressBar) -> Result<Option<Remote>> {
        let provider: Option<Provider> = self.provider.as_deref().map(str::parse).transpose()?;
        let Some(model) = &self.model else { return Ok(None) };
        // A vendor's key goes to another host only if the user names both.
        let provider = provider.or(self.base_url.as_ref().map(|_| Provider::Compatible)).or(Provider::for_model(model));
        let provider =
            provider.ok_or_else(|| usage(format!("say who serves {model:?}, with --provider or --base-url")))?;
        let mut client = Client::builder(provider, model);
        if let Some(url) = &self.base_url {
            client = client.base_url(url);
            if let Ok(key) = std::env::var(KEY_VARIABLE) {
                client = client.key(key);
            }
        }
        if let Some(seconds) = self.timeout {
            client = client.timeout(Duration::from_secs(seconds));
        }
        Ok(Some(Remote::new(client.build()?, progress)))
    }

    /// A strategy's own table, with the shared settings that it takes.
    pub(crate) fn strategy_settings(&self, name: &str) -> Map<String, Value> {
        let mut own = self.strategies.get(name).cloned().unwrap_or_default();
        let defaults = Registration::all()
            .iter()
            .find(|found| found.name == name)
            .map(|found| found.defaults())
            .unwrap_or_default();
        for (key, value) in self.summarizer.iter().filter(|_| defaults.contains_key("schema")) {
            own.entry(key).or_insert_with(|| value.clone());
        }
        for (key, value) in [("schema", &self.schema), ("focus", &self.focus)] {
            own.extend(value.as_deref().filter(|_| defaults.contains_key(key)).map(|value| (key.into(), value.into())));
        }
        if defaults.contains_key("concurrency") && self.is_model_local() {
            own.entry("concurrency").or_insert(1.into());
        }
        // A variable can only hold a list as text.
        for (_, value) in own.iter_mut().filter(|(key, _)| defaults.get(*key).is_some_and(Value::is_array)) {
            *value = value.as_str().map_or(value.clone(), |list| list.split(',').map(str::trim).collect());
        }
        own
    }

    /// Such a server often answers one call at a time, and the others would time out in its queue.
    fn is_model_local(&self) -> bool {
        let is_loopback = |url: &str| ["//127.0.0.1", "//localhost", "//[::1]"].iter().any(|host| url.contains(host));
        self.provider.as_deref() == Some("ollama") || self.base_url.as_deref().is_some_and(is_loopback)
    }

    fn stage(&self, name: &str) -> Result<Stage> {
        Ok(Stage::named(name, Some(&self.strategy_settings(name)))?)
    }

    /// A mistake is an error even in a setting that this command won't use.
    fn check(&self) -> Result<()> {
        if self.threshold.is_some() && self.size().is_none() {
            return Err(usage("threshold is a share of the window, so set window too"));
        }
        self.schema.as_deref().map(compaction::schemas::AnySchema::named).transpose()?;
        self.strategies.keys().map(String::as_str).chain(["summarize"]).try_for_each(|name| self.stage(name).map(drop))
    }
}
