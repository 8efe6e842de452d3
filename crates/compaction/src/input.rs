//! The forms in which a caller can hand over a request.

use std::borrow::Cow;

use compact_core::{Error, Result};
use compact_formats::{Format, Reader, Request};
use serde::Serialize;

/// A request or a bare list of messages: JSON text or bytes, a `serde_json::Value`, a [`Typed`] or a [`Request`].
pub trait Input: Sync {
    /// Reads it.
    fn request(&self, reader: &Reader, format: Option<Format>) -> Result<Cow<'_, Request<'_>>>;
}

/// An SDK's request type, or anything else that serializes to a request.
pub struct Typed<T>(pub T);

macro_rules! json_input {
    ($($text:ty),*) => {$(
        impl Input for $text {
            fn request(&self, reader: &Reader, format: Option<Format>) -> Result<Cow<'_, Request<'_>>> {
                reader.read(self.as_ref(), format).map(Cow::Owned)
            }
        }
    )*};
}

json_input!(str, String, [u8], Vec<u8>);

impl Input for serde_json::Value {
    fn request(&self, reader: &Reader, format: Option<Format>) -> Result<Cow<'_, Request<'_>>> {
        serialized(self, reader, format)
    }
}

impl<T: Serialize + Sync> Input for Typed<T> {
    fn request(&self, reader: &Reader, format: Option<Format>) -> Result<Cow<'_, Request<'_>>> {
        serialized(&self.0, reader, format)
    }
}

impl Input for Request<'_> {
    fn request(&self, _: &Reader, _: Option<Format>) -> Result<Cow<'_, Request<'_>>> {
        Ok(Cow::Borrowed(self))
    }
}

fn serialized<'a>(value: &impl Serialize, reader: &Reader, format: Option<Format>) -> Result<Cow<'a, Request<'a>>> {
    let json = serde_json::to_vec(value).map_err(|error| Error::Input(error.to_string()))?;
    Ok(Cow::Owned(reader.read(&json, format)?.into_owned()))
}
