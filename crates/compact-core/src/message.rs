//! Messages and their parts, in terms that every provider shares.

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use crate::count::Tally;
use crate::{Key, note};

/// A string that is cheap to clone and to slice.
pub type Text = arcstr::Substr;

/// Who a message is from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// System or developer instructions.
    System,
    /// The user's role. Some providers put tool results here too.
    User,
    /// The model.
    Assistant,
    /// A tool result, where the provider gives each one a message.
    Tool,
}

/// What a part is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Prose.
    Text,
    /// The record that an earlier compaction left. See [`note`].
    Note,
    /// A tool call. The part's text is its arguments.
    Call {
        /// Empty where the provider pairs by name and order.
        id: Text,
        /// The tool.
        name: Text,
    },
    /// A tool's answer.
    Result {
        /// The call's id, or empty.
        id: Text,
        /// The tool, or empty where the provider doesn't repeat it.
        name: Text,
        /// Whether the result is flagged as an error.
        failed: bool,
    },
    /// The model's reasoning.
    Reasoning,
    /// An image, a document or a recording.
    Media,
    /// A block that we only carry, such as a server tool's.
    Other,
}

/// Content that is priced by a rule, not as text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Attachment {
    /// A picture.
    Image {
        /// Width and height, when the data is inline and readable.
        size: Option<(u32, u32)>,
        /// Whether the request asks for low detail.
        low_detail: bool,
    },
    /// A PDF or similar.
    Document {
        /// Pages, when the data is inline.
        pages: Option<usize>,
    },
    /// Audio or video.
    Recording {
        /// Decoded size, when the data is inline.
        bytes: Option<usize>,
    },
    /// A signature or encrypted content.
    Opaque {
        /// Its length as sent.
        bytes: usize,
    },
}

/// One block of a message.
#[derive(Clone, Debug)]
pub struct Part {
    /// What it is.
    pub kind: Kind,
    /// The block's JSON as it was read, if it has a block of its own.
    pub wire: Option<Text>,
    /// The JSON of its prompt-cache mark.
    pub mark: Option<Text>,
    /// Whether it has structure that a rewrite would break.
    pub sealed: bool,
    /// Whether the text no longer matches `wire`.
    pub rewritten: bool,
    text: Text,
    attachments: Box<[Attachment]>,
    pub(crate) tokens: Tally,
}

impl Part {
    /// A part with no provider JSON behind it.
    pub fn new(kind: Kind, text: impl Into<Text>) -> Self {
        let (text, attachments, tokens) = (text.into(), Box::default(), Tally::default());
        Self { kind, wire: None, mark: None, sealed: false, rewritten: false, text, attachments, tokens }
    }

    /// Adds content that is priced by rule.
    pub fn attach(mut self, more: impl IntoIterator<Item = Attachment>) -> Self {
        self.attachments = self.attachments.into_iter().chain(more).collect();
        Self { tokens: Tally::default(), ..self }
    }

    /// What a model reads in it.
    pub fn text(&self) -> &Text {
        &self.text
    }

    /// What it holds beside text.
    pub fn attachments(&self) -> &[Attachment] {
        &self.attachments
    }

    /// Whether it is a tool call.
    pub fn is_call(&self) -> bool {
        matches!(self.kind, Kind::Call { .. })
    }

    /// Whether it is a tool result.
    pub fn is_result(&self) -> bool {
        matches!(self.kind, Kind::Result { .. })
    }

    /// The id and the tool's name, for a call or a result. Empty otherwise.
    pub fn id_and_name(&self) -> (&str, &str) {
        match &self.kind {
            Kind::Call { id, name } | Kind::Result { id, name, .. } => (id, name),
            _ => ("", ""),
        }
    }

    /// Whether it holds nothing but white space.
    pub fn is_blank(&self) -> bool {
        !self.sealed && self.attachments.is_empty() && self.text.trim_start().is_empty()
    }

    /// A result keeps its id and flags. Anything else becomes plain text.
    pub(crate) fn rewrite(&self, text: Text) -> Self {
        let (kind, wire) = if self.is_result() { (self.kind.clone(), self.wire.clone()) } else { (Kind::Text, None) };
        Self { wire, mark: self.mark.clone(), rewritten: true, ..Self::new(kind, text) }
    }

    /// Hashes what a strategy can read, and so nothing that clients move between requests.
    pub(crate) fn hash(&self, hasher: &mut blake3::Hasher) {
        let kind = match self.kind {
            Kind::Text => 0,
            Kind::Note => 1,
            Kind::Call { .. } => 2,
            Kind::Result { failed, .. } => 3 + u8::from(failed),
            Kind::Reasoning => 5,
            Kind::Media => 6,
            Kind::Other => 7,
        };
        let (id, name) = self.id_and_name();
        let attachments = if self.attachments.is_empty() { String::new() } else { format!("{:?}", self.attachments) };
        hasher.update(&[kind, self.sealed.into()]);
        for field in [id, name, &self.text, &attachments] {
            hasher.update(&(field.len() as u64).to_le_bytes()).update(field.as_bytes());
        }
    }
}

/// What a provider demands of one message's place.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Bond {
    /// Nothing.
    #[default]
    None,
    /// It finishes what the model turn before it began, so the two stay or go together.
    Continues,
    /// If reasoning came with it, it is refused without that, even where a result lies between them.
    Reasoned,
    /// It holds the provider's own summary, which can't be had again.
    Anchor,
    /// An anchor, and the provider ignores all that comes before it.
    Restart,
}

/// One message. Shared behind an `Arc`, so that its counts and its hash are worked out once.
#[derive(Clone, Debug)]
pub struct Message {
    role: Role,
    parts: Box<[Part]>,
    bond: Bond,
    wire: Option<Text>,
    edited: bool,
    key: OnceLock<Key>,
}

impl Message {
    /// A message with no provider JSON behind it. Notes in a user's text become parts of their own.
    pub fn new(role: Role, parts: Vec<Part>) -> Self {
        let parts = if role == Role::User { note::separate(parts) } else { parts };
        Self { role, parts: parts.into(), bond: Bond::None, wire: None, edited: true, key: OnceLock::new() }
    }

    /// A message of plain text.
    pub fn text(role: Role, text: impl Into<Text>) -> Self {
        Self::new(role, vec![Part::new(Kind::Text, text)])
    }

    /// Records the JSON that the message was read from.
    pub fn read_from(self, wire: Text, bond: Bond) -> Self {
        Self { wire: Some(wire), bond, edited: false, key: OnceLock::new(), ..self }
    }

    /// The same message, unknown fields included, around other parts.
    pub(crate) fn with_parts(&self, parts: Vec<Part>) -> Self {
        Self { parts: parts.into(), wire: self.wire.clone(), edited: true, key: OnceLock::new(), ..*self }
    }

    /// Who it is from.
    pub fn role(&self) -> Role {
        self.role
    }

    /// Its blocks, in order.
    pub fn parts(&self) -> &[Part] {
        &self.parts
    }

    /// What the provider demands of its place.
    pub fn bond(&self) -> Bond {
        self.bond
    }

    /// The JSON that it, or the message that it was made from, was read from.
    pub fn wire(&self) -> Option<&Text> {
        self.wire.as_ref()
    }

    /// Whether it must be written from its parts, because [`wire`](Self::wire) is missing or out of date.
    pub fn is_edited(&self) -> bool {
        self.edited
    }

    /// A hash of its content. Cache marks and the choice of string or block don't change it.
    pub fn key(&self) -> Key {
        *self.key.get_or_init(|| {
            let mut hasher = blake3::Hasher::new();
            hasher.update(&[self.role as u8, self.bond as u8]);
            self.parts.iter().for_each(|part| part.hash(&mut hasher));
            hasher.into()
        })
    }
}
