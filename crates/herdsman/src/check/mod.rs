//! `herdsman check`: what the API server and the controller would say about manifests, without either.

mod input;
mod node;
mod object;
mod rules;
mod schema;
mod spelling;
mod yaml;

use std::fmt;
use std::io::{BufWriter, Write};
use std::path::PathBuf;

use anyhow::ensure;
use clap::Args;
use serde::Serialize;

use self::object::Checker;
use self::yaml::Unreadable;
use crate::people::{Format, count, json, printable};

/// The flags of `herdsman check`.
#[derive(Args)]
pub struct Flags {
    /// A YAML or JSON file, a folder that is searched for them, or - for standard input; can be repeated
    #[arg(long = "filename", short = 'f', value_name = "FILE|DIR|-", required = true, num_args = 1..)]
    inputs: Vec<PathBuf>,
    /// Fail on warnings too
    #[arg(long)]
    strict: bool,
    /// How to show the result
    #[arg(long, short = 'o', value_name = "FORMAT", default_value = "text")]
    output: Format,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Severity {
    Error,
    Warning,
}

/// One thing that is amiss.
#[derive(Debug, Serialize)]
struct Finding {
    file: String,
    line: Option<u64>,
    severity: Severity,
    /// `Kind/name`; empty if it is about the file.
    object: String,
    field: String,
    message: String,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.file)?;
        self.line.iter().try_for_each(|line| write!(f, ":{line}"))?;
        f.write_str(if self.severity == Severity::Error { ": error" } else { ": warning" })?;
        let mut parts = [&self.object, &self.field, &self.message].into_iter().filter(|part| !part.is_empty());
        parts.try_for_each(|part| write!(f, ": {part}"))
    }
}

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    files: usize,
    checked: usize,
    /// Documents of other kinds.
    skipped: usize,
    /// Values that could not be judged, as a `${VARIABLE}` stands in them.
    unresolved: usize,
    findings: Vec<Finding>,
}

impl Report {
    fn number_of(&self, severity: Severity) -> usize {
        self.findings.iter().filter(|finding| finding.severity == severity).count()
    }

    fn write(&self, out: &mut impl Write) -> std::io::Result<()> {
        self.findings.iter().try_for_each(|finding| writeln!(out, "{}", printable(&finding.to_string())))?;
        let [errors, warnings] = [Severity::Error, Severity::Warning].map(|severity| self.number_of(severity));
        let (objects, files) = (count(self.checked, "object"), count(self.files, "file"));
        write!(out, "Checked {objects} in {files}: {}, {}.", count(errors, "error"), count(warnings, "warning"))?;
        if self.skipped > 0 {
            write!(out, " Skipped {} of another kind.", count(self.skipped, "document"))?;
        }
        if self.unresolved > 0 {
            write!(out, " Passed over {} with a ${{VARIABLE}}.", count(self.unresolved, "value"))?;
        }
        writeln!(out)
    }
}

pub fn run(flags: &Flags) -> anyhow::Result<()> {
    let (mut checker, mut report) = (Checker::new(), Report::default());
    for path in input::files(&flags.inputs)? {
        let (file, first) = (input::name(&path), report.findings.len());
        report.files += 1;
        let outcome = input::read(&path)
            .and_then(|text| yaml::documents(&text, |document| checker.document(&file, &document, &mut report)));
        report.findings[first..].sort_by_key(|finding| finding.line);
        if let Err(Unreadable { line, message }) = outcome {
            let (object, field) = Default::default();
            report.findings.push(Finding { file, line, severity: Severity::Error, object, field, message });
        }
    }
    // A failed step earlier in a pipe must not pass for a clean result.
    ensure!(report.checked + report.skipped + report.findings.len() > 0, "the input holds no manifest");
    let is_clean = report.number_of(Severity::Error) == 0 && (!flags.strict || report.findings.is_empty());
    let mut out = BufWriter::new(std::io::stdout().lock());
    let written = match flags.output {
        Format::Text => report.write(&mut out),
        Format::Json => out.write_all(json(&report)?.as_bytes()),
    };
    let written = written.and_then(|()| out.flush());
    // The verdict stands even if nobody reads to the end.
    ensure!(is_clean, "the manifests did not pass");
    Ok(written?)
}
