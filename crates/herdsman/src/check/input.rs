//! From paths to documents, within limits.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use serde_saphyr::budget::BudgetBreach;
use serde_saphyr::{DuplicateKeyPolicy, Error, NonFiniteFloatPolicy, Options};

use super::node::Node;

const STDIN: &str = "-";
const EXTENSIONS: [&str; 3] = ["yaml", "yml", "json"];
const MAX_FILE_MIB: usize = 32;
const MAX_DEPTH: usize = 64;
const MAX_VALUES: usize = 2_000_000;
/// How many values the aliases of one document may repeat.
const MAX_REPEATS: usize = 100_000;
/// How many times its own size, and 1 MiB, a file may grow to through aliases.
const MAX_GROWTH: usize = 4;

/// Why the rest of a file was not read.
pub struct Unreadable {
    pub line: Option<u64>,
    pub message: String,
}

impl From<std::io::Error> for Unreadable {
    fn from(error: std::io::Error) -> Self {
        Self { line: None, message: error.to_string() }
    }
}

/// The files that were named, and the manifests in and below the folders.
pub fn files(inputs: &[PathBuf]) -> anyhow::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for input in inputs {
        if input != Path::new(STDIN) && input.is_dir() {
            let before = files.len();
            search(input, &mut files)?;
            ensure!(files.len() > before, "there is no .yaml, .yml or .json file in {input:?}");
        } else {
            files.push(input.clone());
        }
    }
    Ok(files)
}

/// Leaves out what is hidden, and follows no link to a folder, which could lead in a circle.
fn search(folder: &Path, files: &mut Vec<PathBuf>) -> anyhow::Result<()> {
    let entries = folder.read_dir().and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let mut entries = entries.with_context(|| format!("cannot read {folder:?}"))?;
    entries.retain(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    entries.sort_by_key(|entry| entry.file_name());
    for entry in entries {
        let path = entry.path();
        let is_manifest =
            path.extension().is_some_and(|it| EXTENSIONS.iter().any(|known| it.eq_ignore_ascii_case(known)));
        if entry.file_type()?.is_dir() {
            search(&path, files)?;
        } else if is_manifest && (path.is_file() || !path.exists()) {
            files.push(path);
        }
    }
    Ok(())
}

/// What to call a file in findings.
pub fn name(path: &Path) -> String {
    if path == Path::new(STDIN) { "<stdin>".into() } else { path.display().to_string() }
}

/// Hands over the documents of a file, up to the first that cannot be read.
pub fn read(path: &Path, mut take: impl FnMut(Node)) -> Result<(), Unreadable> {
    let source: Box<dyn Read> =
        if path == Path::new(STDIN) { Box::new(std::io::stdin()) } else { Box::new(File::open(path)?) };
    let mut bytes = Vec::new();
    source.take((MAX_FILE_MIB << 20) as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > MAX_FILE_MIB << 20 {
        return Err(Unreadable { line: None, message: format!("it is larger than {MAX_FILE_MIB} MiB; split it") });
    }
    let mut allowance = bytes.len() * MAX_GROWTH + (1 << 20);
    for document in serde_saphyr::read_with_options::<_, Node>(&mut bytes.as_slice(), options(allowance)) {
        let document = document.map_err(|error| explain(&error))?;
        let overgrown = || Unreadable { line: Some(document.line), message: too_much_growth() };
        allowance = allowance.checked_sub(document.size()).ok_or_else(overgrown)?;
        take(document);
    }
    Ok(())
}

/// YAML as kubectl reads it. The library counts its limits for each document.
fn options(max_text_bytes: usize) -> Options {
    serde_saphyr::options! {
        // The lines around an error may be a Secret's.
        with_snippet: false,
        duplicate_keys: DuplicateKeyPolicy::LastWins,
        legacy_octal_numbers: true,
        non_finite_float_policy: NonFiniteFloatPolicy::AsString,
        alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: MAX_REPEATS },
        budget: serde_saphyr::budget! {
            max_depth: MAX_DEPTH,
            max_nodes: MAX_VALUES,
            max_total_scalar_bytes: max_text_bytes,
            max_events: usize::MAX,
            max_documents: usize::MAX,
            enforce_alias_anchor_ratio: false,
        },
    }
}

fn too_much_growth() -> String {
    format!("its aliases make it over {MAX_GROWTH} times as large; use fewer")
}

fn explain(error: &Error) -> Unreadable {
    let mut cause = error;
    while let Error::AliasError { error, .. } = cause {
        cause = error;
    }
    let message = match cause {
        Error::Budget { breach: BudgetBreach::Depth { .. }, .. } => {
            format!("it is nested deeper than {MAX_DEPTH} levels")
        }
        Error::Budget { breach: BudgetBreach::Nodes { .. }, .. } => {
            format!("a document has over {MAX_VALUES} values; split it")
        }
        Error::Budget { breach: BudgetBreach::ScalarBytes { .. }, .. } => too_much_growth(),
        Error::AliasReplayLimitExceeded { .. } => {
            format!("a document's aliases repeat over {MAX_REPEATS} values; use fewer")
        }
        _ => format!("it cannot be read as YAML from here on: {cause}"),
    };
    Unreadable { line: error.location().map(|place| place.line()).filter(|line| *line > 0), message }
}
