//! Which crate may depend on which, and under what licences.

use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::Value;

use crate::{command, output};

/// What each library may take from this workspace. A plugin may take core and schemas.
const ARROWS: [(&str, &[&str]); 7] = [
    ("compact-core", &[]),
    ("compact-formats", &["compact-core"]),
    ("compact-tokens", &["compact-core"]),
    ("compact-schemas", &["compact-core"]),
    ("compact-providers", &["compact-core", "compact-formats"]),
    ("compact-eval", &["compact-core", "compact-formats", "compact-tokens"]),
    ("compact-proxy", &["compaction"]),
];
const PERMISSIVE: [&str; 12] = [
    "MIT",
    "MIT-0",
    "Apache-2.0",
    "Apache-2.0 WITH LLVM-exception",
    "BSD-2-Clause",
    "BSD-3-Clause",
    "ISC",
    "Zlib",
    "CC0-1.0",
    "Unicode-3.0",
    "CDLA-Permissive-2.0",
    "BSL-1.0",
];

/// Checks both, and gives the facade's features.
pub(crate) fn check(root: &Path) -> Result<Vec<String>> {
    let metadata: Value =
        serde_json::from_str(&output(&mut command(root, "cargo metadata --format-version 1 --no-deps"))?)?;
    let mut features = Vec::new();
    for package in metadata["packages"].as_array().into_iter().flatten() {
        let name = package["name"].as_str().unwrap_or_default();
        let is_plugin =
            package["manifest_path"].as_str().is_some_and(|path| Path::new(path).starts_with(root.join("plugins")));
        let allowed = ARROWS.iter().find(|(own, _)| *own == name).map(|(_, allowed)| *allowed);
        if let Some(allowed) = allowed.or(is_plugin.then_some(&["compact-core", "compact-schemas"][..])) {
            let own = package["dependencies"]
                .as_array()
                .into_iter()
                .flatten()
                .filter(|d| d["path"].is_string() && d["kind"].is_null());
            for dependency in own.filter_map(|dependency| dependency["name"].as_str()) {
                ensure!(allowed.contains(&dependency), "{name} may not depend on {dependency}");
            }
        }
        if name == "compaction" {
            features.extend(package["features"].as_object().into_iter().flat_map(|features| features.keys().cloned()));
        }
    }
    is_light(&output(&mut command(
        root,
        "cargo tree --package compaction --features summarize,segmented --edges normal --prefix none",
    ))?)?;
    for line in
        output(&mut command(root, "cargo tree --package compact-cli --edges normal --prefix none --format {l}|{p}"))?
            .lines()
    {
        let choices = line.split('|').next().unwrap_or_default().replace(['(', ')'], "").replace('/', " OR ");
        let is_permissive =
            choices.split(" AND ").all(|choice| choice.split(" OR ").any(|one| PERMISSIVE.contains(&one.trim())));
        ensure!(is_permissive, "this licence needs a look: {line}");
    }
    Ok(features)
}

/// Checks that a `cargo tree` has no HTTP client and no runtime.
pub(crate) fn is_light(tree: &str) -> Result<()> {
    let heavy = tree.lines().find(|line| ["tokio ", "reqwest ", "hyper "].iter().any(|name| line.starts_with(name)));
    ensure!(heavy.is_none() && tree.contains("compact-core"), "model-free use must not need {heavy:?}");
    Ok(())
}
