//! What the end-to-end tests of both controllers share.

use std::path::{Path, PathBuf};

pub const BIN: &str = env!("CARGO_BIN_EXE_herdsman");

/// The definitions in the folder that an environment variable names, or else Herdsman's own.
pub fn crds(variable: &str, own: fn() -> anyhow::Result<String>) -> String {
    std::env::var_os(variable).map_or_else(|| own().unwrap(), |folder| yaml_in(Path::new(&folder)))
}

/// The files of a folder as one stream of documents.
pub fn yaml_in(folder: &Path) -> String {
    let files = std::fs::read_dir(folder).unwrap().map(|entry| std::fs::read_to_string(entry.unwrap().path()).unwrap());
    files.collect::<Vec<_>>().join("\n---\n")
}

/// The folder with the Go originals, if there is one.
pub fn peers() -> Option<PathBuf> {
    let folder = std::env::var_os("HERDSMAN_PEER_BIN").map(PathBuf::from);
    if folder.is_none() {
        not_run("HERDSMAN_PEER_BIN does not name a folder with the original's binaries");
    }
    folder
}

/// Says that a test could not run. It goes past the harness, which hides what a passing test prints.
pub fn not_run(why: &str) {
    use std::io::Write;
    let _ = writeln!(std::io::stderr(), "NOT RUN: {}: {why}", std::thread::current().name().unwrap_or_default());
}
