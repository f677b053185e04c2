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

/// How a command ended.
#[derive(Debug, PartialEq)]
pub struct Said {
    pub succeeded: bool,
    pub out: String,
    pub err: String,
}

impl From<std::process::Output> for Said {
    fn from(output: std::process::Output) -> Self {
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { succeeded: output.status.success(), out, err }
    }
}

impl Said {
    #[track_caller]
    pub fn shows(&self, parts: &[&str]) -> &Self {
        assert!(self.succeeded && parts.iter().all(|part| self.out.contains(part)), "wanted {parts:?} in {self:#?}");
        self
    }

    #[track_caller]
    pub fn fails_with(&self, part: &str) -> &Self {
        assert!(!self.succeeded && self.err.contains(part), "wanted {part:?} in {self:#?}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.shows(&[]).out).unwrap()
    }
}
