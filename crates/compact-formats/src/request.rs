//! A request that was read, and writing it back around another history.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use compact_core::{Action, Conversation, Message, Outcome, Result};
use serde::Serialize;

use crate::json::{Object, without_lone_surrogates};
use crate::{Format, Reader};

/// A provider's request, or a bare list of messages.
#[derive(Clone, Debug)]
pub struct Request<'a> {
    pub(crate) text: Cow<'a, str>,
    /// The request's span in `text`, and its history's.
    pub(crate) whole: Range<usize>,
    pub(crate) history: Range<usize>,
    pub(crate) format: Format,
    pub(crate) conversation: Conversation,
    pub(crate) fields: Object,
}

impl<'a> Request<'a> {
    /// Reads one request and detects its format. A [`Reader`] is faster for a conversation that grows.
    pub fn parse(json: &'a (impl AsRef<[u8]> + ?Sized)) -> Result<Self> {
        Reader::new(0).read(json.as_ref(), None)
    }

    /// Reads an SDK's request type, or anything else that serializes to a request.
    pub fn from_value(value: &(impl Serialize + ?Sized)) -> Result<Request<'static>> {
        Reader::new(0).read_value(value, None)
    }

    /// A request that borrows nothing.
    pub fn into_owned(self) -> Request<'static> {
        let Self { text, whole, history, format, conversation, fields } = self;
        Request { text: text.into_owned().into(), whole, history, format, conversation, fields }
    }

    /// Names the model, for Gemini and Bedrock, whose requests have it in the URL.
    pub fn set_model(&mut self, model: impl Into<String>) {
        self.conversation.model = Some(model.into());
        self.conversation.rules = self.format.dialect().rules(&self.fields, &self.conversation);
    }

    /// Its format.
    pub fn format(&self) -> Format {
        self.format
    }

    /// The request as the engine sees it.
    pub fn conversation(&self) -> &Conversation {
        &self.conversation
    }

    /// Its JSON as it was read.
    pub fn json(&self) -> &str {
        &self.text[self.whole.clone()]
    }

    /// The JSON to send: the input's own bytes if the engine changed nothing.
    pub fn write(&self, outcome: &Outcome) -> Cow<'_, str> {
        match outcome.report.action {
            Action::Unchanged | Action::Skipped => self.json().into(),
            _ => self.with_messages(&outcome.messages).into(),
        }
    }

    /// The request around another history.
    pub fn with_messages(&self, messages: &[Arc<Message>]) -> String {
        let messages: Vec<_> = messages.iter().map(|message| self.message(message)).collect();
        let head = without_lone_surrogates(&self.text[self.whole.start..self.history.start]);
        let tail = without_lone_surrogates(&self.text[self.history.end..self.whole.end]);
        let size = head.len() + tail.len() + messages.iter().map(|message| message.len() + 1).sum::<usize>();
        let mut json = String::with_capacity(size + 2);
        json.extend([&head, "["]);
        for (at, message) in messages.iter().enumerate() {
            json.extend([if at == 0 { "" } else { "," }, message]);
        }
        json.extend(["]", &tail]);
        json
    }

    /// One message's JSON.
    pub fn message(&self, message: &Message) -> compact_core::Text {
        message
            .wire()
            .filter(|_| !message.is_edited())
            .cloned()
            .unwrap_or_else(|| self.format.dialect().write(message).0)
    }
}
