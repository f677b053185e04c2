//! Progress goes to standard error, and what is worth keeping to standard output.

use std::time::{Duration, Instant};

use anstream::{eprintln, println};
use anstyle::{AnsiColor, Style};
use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

const WIDTH: usize = 80;
const BOLD: Style = Style::new().bold();
const GREEN: Style = AnsiColor::Green.on_default();

/// Shows a spinner for as long as some work takes, or one plain line if there is no terminal.
pub async fn step<T>(doing: &str, work: impl Future<Output = Result<T>>) -> Result<T> {
    let spinner = ProgressBar::new_spinner()
        .with_style(ProgressStyle::with_template("{spinner:.cyan} {msg} ({elapsed})")?)
        .with_message(doing.to_owned())
        .with_finish(ProgressFinish::AndClear);
    if spinner.is_hidden() {
        eprintln!("{doing} ...");
        return work.await.context(doing.to_owned());
    }
    let started = Instant::now();
    spinner.enable_steady_tick(Duration::from_millis(120));
    let done = work.await.context(doing.to_owned())?;
    spinner.finish_and_clear();
    eprintln!("{GREEN}✓{GREEN:#} {doing} ({:.1} s)", started.elapsed().as_secs_f64());
    Ok(done)
}

/// Starts a paragraph of narration.
pub fn say(text: &str) {
    println!("\n{BOLD}{}{BOLD:#}", textwrap::fill(text, WIDTH));
}

/// Shows one thing that an object, an event or the ledger says.
pub fn show(source: &str, text: &str) {
    let layout = textwrap::Options::new(WIDTH).initial_indent("  ").subsequent_indent("      ");
    let layout = layout.word_splitter(textwrap::WordSplitter::NoHyphenation).break_words(false);
    println!("{}", textwrap::fill(&format!("{source}: {text}"), layout));
}

/// Shows lines that must not be wrapped, such as a table or commands.
pub fn quote(lines: &str) {
    println!("\n{}", textwrap::indent(lines.trim_end(), "  "));
}
