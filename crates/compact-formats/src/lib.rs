//! Providers' JSON to and from the engine's history, with each provider's rules as data.
//!
//! What we don't understand we carry: a kept message keeps its bytes, and so does everything outside the history.
//! The output is always in the format of the input. This crate decides nothing about what to keep.
//!
//! ```
//! use compact_formats::{Format, Request};
//!
//! let json = r#"{"model": "claude-opus-5", "x": 1.50, "messages": [{"role": "user", "content": "Hi"}]}"#;
//! let request = Request::parse(json)?;
//! assert_eq!(request.format(), Format::Anthropic);
//! assert_eq!(request.with_messages(&request.conversation().messages), json);
//! # Ok::<(), compact_core::Error>(())
//! ```

mod blocks;
mod bytes;
mod detect;
mod dialects;
mod fields;
mod json;
mod logs;
mod media;
mod memo;
mod reader;
pub mod reply;
mod request;
mod scan;

pub use bytes::{MAX_INPUT, decode, slurp};
pub use dialects::Format;
pub use reader::Reader;
pub use request::Request;
