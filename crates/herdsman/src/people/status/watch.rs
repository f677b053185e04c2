//! `herdsman status --watch`. A terminal is redrawn in place; a pipe gets a new report for each change.

use std::io::{IsTerminal, Write, stdout};
use std::time::Duration;

use herdsman_control::inspect::{Inspector, Live};
use jiff::Timestamp;
use serde::Serialize;

use super::{Flags, KINDS, Status};
use crate::people::page::{Page, Tone};
use crate::people::{Format, Report, nothing_in};

/// Changes that come closer together than this share a frame.
const GATHER: Duration = Duration::from_millis(200);
/// Ages and Leases move on without any change. A tick asks nothing of the API server.
const TICK: Duration = Duration::from_secs(1);

const HOME: &str = "\x1b[H";
const ERASE_LINE: &str = "\x1b[2K";
const ERASE_BELOW: &str = "\x1b[J";

#[derive(PartialEq, Serialize)]
struct Frame {
    #[serde(flatten)]
    status: Status,
    /// Why the status is out of date.
    stale: Option<String>,
    #[serde(skip)]
    if_empty: String,
}

impl Report for Frame {
    fn write(&self, page: &mut Page) {
        if let Some(why) = &self.stale {
            page.warn(&format!("Out of date, and retrying: {why}"));
        }
        if self.status.namespaces.is_empty() {
            page.say("", Tone::Plain, &format!("Waiting: {}", self.if_empty));
        }
        self.status.write(page);
    }
}

pub async fn run(inspector: &Inspector, flags: &Flags) -> anyhow::Result<()> {
    let mut live = inspector.follow().await?;
    let frame_of = |live: &Live| Frame {
        status: Status::of(&live.snapshot, flags.all, Timestamp::now()),
        stale: live.stale.values().next().map(ToString::to_string),
        if_empty: nothing_in(inspector.namespace(), KINDS),
    };
    let is_text = flags.common.output == Format::Text;
    let mut shown = None;
    loop {
        let frame = frame_of(&live.borrow_and_update());
        if is_text && stdout().is_terminal() {
            redraw(&frame)?;
        } else if shown.as_ref() != Some(&frame) {
            if is_text && shown.is_some() {
                writeln!(stdout(), "\n--- {:.0}", Timestamp::now())?;
            }
            flags.common.show(&frame)?;
        }
        shown = Some(frame);
        tokio::time::sleep(GATHER).await;
        if let Ok(changed) = tokio::time::timeout(TICK - GATHER, live.changed()).await {
            changed?;
        }
    }
}

/// It sets no mode of the terminal, so an interrupt leaves nothing to undo.
fn redraw(frame: &Frame) -> std::io::Result<()> {
    let text = Page::of(&stdout(), Timestamp::now()).with(frame);
    let rows = terminal_size::terminal_size_of(stdout()).map_or(usize::MAX, |(_, height)| height.0.into());
    let screen: String = clipped(&text, rows.saturating_sub(1)).map(|line| format!("{ERASE_LINE}{line}\n")).collect();
    write!(stdout(), "{HOME}{screen}{ERASE_BELOW}")?;
    stdout().flush()
}

/// The top of the text, where the problems are.
fn clipped(text: &str, rows: usize) -> impl Iterator<Item = String> {
    let total = text.lines().count();
    let kept = if total > rows { rows.saturating_sub(1) } else { total };
    let more = (kept < total).then(|| format!("… {} more lines", total - kept));
    text.lines().take(kept).map(String::from).chain(more)
}
