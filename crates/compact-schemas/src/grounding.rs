//! Checking the names in a summary against its source.

use memchr::memmem;
use serde_json::Value;

use crate::Unusable;

const REMOVED: &str = "[unverified name removed]";

/// Replaces each path or identifier that the source lacks. A summary that is mostly such names is unusable.
pub(crate) fn check(summary: &mut Value, source: &str) -> Result<(), Unusable> {
    let mut tally = Tally::default();
    tally.walk(summary, source);
    match tally.invented >= 3 && tally.invented * 2 > tally.cited {
        true => Err("most of the paths and identifiers in it are not in the transcript".into()),
        false => Ok(()),
    }
}

#[derive(Default)]
struct Tally {
    cited: usize,
    invented: usize,
}

impl Tally {
    fn walk(&mut self, value: &mut Value, source: &str) {
        match value {
            Value::String(text) => *text = self.scrub(text, source),
            Value::Array(items) => items.iter_mut().for_each(|item| self.walk(item, source)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.walk(field, source)),
            _ => {}
        }
    }

    fn scrub(&mut self, text: &str, source: &str) -> String {
        let in_name = |c: char| c.is_ascii_alphanumeric() || "_./-".contains(c);
        let (mut scrubbed, mut rest) = (String::new(), text);
        while let Some(start) = rest.find(in_name) {
            let end = rest[start..].find(|c| !in_name(c)).map_or(rest.len(), |length| start + length);
            let (run, in_code) =
                (&rest[start..end], rest[..start].ends_with('`') && rest[end..].starts_with(['`', '(']));
            let name = run.trim_start_matches("./").trim_matches(['.', '-', '_']).trim_end_matches('/');
            let cited = is_name(name) || in_code && name.len() > 2;
            // Prose joins real names with a slash or a hyphen, as in `read_file/write_file`.
            let joined =
                || !name.contains('.') && name.split(['/', '-']).all(|word| !is_name(word) || holds(source, word));
            let invented = cited && !holds(source, name) && (in_code || name.starts_with('/') || !joined());
            self.cited += usize::from(cited);
            self.invented += usize::from(invented);
            scrubbed.push_str(&rest[..start]);
            scrubbed.push_str(&if invented { run.replacen(name, REMOVED, 1) } else { run.to_owned() });
            rest = &rest[end..];
        }
        scrubbed + rest
    }
}

/// Whether a model could only know this word from the source: a path, a file name, an identifier or a long id.
fn is_name(word: &str) -> bool {
    let pairs = || word.as_bytes().windows(2);
    let dotted =
        word.rsplit_once('.').is_some_and(|(stem, end)| stem.len() > 1 && end.starts_with(char::is_alphabetic));
    let digits = word.bytes().filter(u8::is_ascii_digit).count();
    let id = word.len() >= 6 && digits >= 2 && !word.contains(['-', '.']) && word.contains(char::is_alphabetic);
    let camel = pairs().any(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase());
    word.len() >= 4 && (word.starts_with('/') || word.contains('_') || dotted || id || camel)
}

fn holds(source: &str, name: &str) -> bool {
    let in_word = |c: char| c.is_ascii_alphanumeric();
    memmem::find_iter(source.as_bytes(), name).any(|at| {
        let (before, after) = (&source[..at], &source[at + name.len()..]);
        (name.starts_with('/') || !before.ends_with(in_word) || before.ends_with("\\n")) && !after.starts_with(in_word)
    })
}
