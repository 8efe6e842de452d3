//! Agents' session logs, turned into the request that the agent would send next.

mod claude_code;
mod codex;

use compact_core::{Error, Result};
use serde_json::Value;

use crate::json::without_lone_surrogates;

/// The request's JSON, or `None` if the text is no log that we know.
pub(crate) fn to_request(text: &str) -> Result<Option<String>> {
    let is_codex = |record: &Value| record["payload"].is_object() && record["type"].is_string();
    let is_claude_code = |record: &Value| record["uuid"].is_string() && record.get("parentUuid").is_some();
    let text = without_lone_surrogates(text);
    let mut start = records(&text).take(200).map_while(Result::ok);
    let Some(codex) = start.find(|record| is_codex(record) || is_claude_code(record)).map(|first| is_codex(&first))
    else {
        return Ok(None);
    };
    let request = if codex { codex::request(records(&text)) } else { claude_code::request(records(&text)) };
    Ok(Some(request?.to_string()))
}

/// Every whole record. Two can share a line, and a log that is still being written ends inside one.
fn records(text: &str) -> impl Iterator<Item = Result<Value>> {
    serde_json::Deserializer::from_str(text).into_iter().map_while(|record| match record {
        Ok(record) => Some(Ok(record)),
        Err(error) if error.is_eof() || error.line() >= text.trim_end().lines().count() => None,
        Err(error) => Some(Err(Error::Input(format!("a record of the log is damaged: {error}")))),
    })
}
