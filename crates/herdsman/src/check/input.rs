//! From paths to texts.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use super::yaml::Unreadable;

const STDIN: &str = "-";
const EXTENSIONS: [&str; 3] = ["yaml", "yml", "json"];
const MAX_FILE_MIB: usize = 32;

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

/// The text of a file.
pub fn read(path: &Path) -> Result<String, Unreadable> {
    let refusal = |message| Unreadable { line: None, message };
    let source: Box<dyn Read> =
        if path == Path::new(STDIN) { Box::new(std::io::stdin()) } else { Box::new(File::open(path)?) };
    let mut bytes = Vec::new();
    source.take((MAX_FILE_MIB << 20) as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > MAX_FILE_MIB << 20 {
        return Err(refusal(format!("it is larger than {MAX_FILE_MIB} MiB; split it")));
    }
    // What PowerShell's `>` writes, and kubectl takes.
    let text = match bytes.strip_prefix(b"\xff\xfe") {
        Some(wide) => char::decode_utf16(wide.as_chunks().0.iter().map(|unit| u16::from_le_bytes(*unit)))
            .collect::<Result<_, _>>()
            .ok(),
        None => String::from_utf8(bytes).ok(),
    };
    text.ok_or_else(|| refusal("it is not UTF-8 text; save it as that".into()))
}
