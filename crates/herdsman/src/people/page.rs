//! Text for a terminal: wrapped to its width, coloured if it wants that, and free of other people's control characters.

use std::io::IsTerminal;
use std::os::fd::AsFd;

use anstream::stream::RawStream;
use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};
use herdsman_api::Time;
use jiff::{SignedDuration, Timestamp};
use textwrap::{Options, WordSplitter};

use super::Report;

const NARROWEST: usize = 40;
const BAR_CELLS: usize = 20;
const LABEL_WIDTH: usize = 10;

/// How a piece of text stands out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Strong,
    Faint,
    Good,
    Busy,
    Bad,
}

impl Tone {
    fn style(self) -> Style {
        match self {
            Self::Plain => Style::new(),
            Self::Strong => Style::new().bold(),
            Self::Faint => Style::new().dimmed(),
            Self::Good => AnsiColor::Green.on_default(),
            Self::Busy => AnsiColor::Yellow.on_default(),
            Self::Bad => AnsiColor::Red.on_default().bold(),
        }
    }
}

/// The lines of a report.
pub struct Page {
    /// The time that ages are counted to.
    pub now: Timestamp,
    width: usize,
    has_colour: bool,
    text: String,
}

impl Page {
    /// A page without colour.
    pub fn new(width: usize, now: Timestamp) -> Self {
        Self { now, width: width.max(NARROWEST), has_colour: false, text: String::new() }
    }

    /// A page that suits a stream. Lines for a pipe stay whole, for grep.
    pub fn of(stream: &(impl RawStream + IsTerminal + AsFd), now: Timestamp) -> Self {
        let width = terminal_size::terminal_size_of(stream).map_or(u16::MAX, |(width, _)| width.0);
        let has_colour = IsTerminal::is_terminal(stream) && AutoStream::choice(stream) != ColorChoice::Never;
        Self { has_colour, ..Self::new(width.into(), now) }
    }

    /// The text, with a report added.
    pub fn with(mut self, report: &impl Report) -> String {
        report.write(&mut self);
        self.text
    }

    /// The text.
    pub fn finish(self) -> String {
        self.text
    }

    /// Adds a paragraph whose first line starts with `first`, and the others with `rest`.
    pub fn hang(&mut self, first: &str, rest: &str, spans: &[(Tone, &str)]) {
        let text: String = spans.iter().map(|&(tone, text)| self.paint(tone, &printable(text))).collect();
        let options = Options::new(self.width).word_splitter(WordSplitter::NoHyphenation);
        for line in textwrap::wrap(&text, options.initial_indent(first).subsequent_indent(rest)) {
            self.text.extend([line.trim_end(), "\n"]);
        }
    }

    /// Adds a paragraph in one tone.
    pub fn say(&mut self, indent: &str, tone: Tone, text: &str) {
        self.hang(indent, indent, &[(tone, text)]);
    }

    /// Adds a paragraph that is hard to miss.
    pub fn warn(&mut self, text: &str) {
        self.hang(&self.paint(Tone::Bad, "! "), "  ", &[(Tone::Bad, text)]);
    }

    /// Says why one of the two APIs is missing from a report.
    pub fn left_out(&mut self, why: &str) {
        self.gap();
        self.say("", Tone::Faint, &format!("One API is left out: {why}"));
    }

    /// Adds a value with its label.
    pub fn fact(&mut self, label: &str, tone: Tone, value: &str) {
        let first = format!("  {}", self.paint(Tone::Faint, &format!("{label:LABEL_WIDTH$}")));
        self.hang(&first, &" ".repeat(LABEL_WIDTH + 2), &[(tone, value)]);
    }

    /// Starts a section.
    pub fn heading(&mut self, text: &str) {
        self.gap();
        self.say("", Tone::Strong, text);
    }

    /// Leaves one empty line, except at the top.
    pub fn gap(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    /// How long ago a time was. Another host's clock may be ahead.
    pub fn age(&self, time: Time) -> String {
        span(self.now.duration_since(time.get()))
    }

    /// `in 3m` or `5s ago`.
    pub fn when(&self, time: Time) -> String {
        match time.get() > self.now {
            true => format!("in {}", span(time.get().duration_since(self.now))),
            false => format!("{} ago", self.age(time)),
        }
    }

    /// Word by word, so that a line break never carries a colour into the margin.
    fn paint(&self, tone: Tone, text: &str) -> String {
        if !self.has_colour || tone == Tone::Plain {
            return text.into();
        }
        let style = tone.style();
        let paint = |word: &str| if word.is_empty() { String::new() } else { format!("{style}{word}{style:#}") };
        text.split(' ').map(paint).collect::<Vec<_>>().join(" ")
    }
}

/// The text with a space for each character that could move the cursor or reorder the line.
pub fn printable(text: &str) -> String {
    let reorders = |c| matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.replace(|c: char| c.is_control() || reorders(c), " ")
}

/// A duration in its two largest units.
pub fn span(duration: SignedDuration) -> String {
    let seconds = duration.as_secs().max(0);
    let (large, large_unit, small, small_unit) = match seconds {
        ..60 => (seconds, 's', 0, 's'),
        60..3600 => (seconds / 60, 'm', seconds % 60, 's'),
        3600..86_400 => (seconds / 3600, 'h', seconds / 60 % 60, 'm'),
        _ => (seconds / 86_400, 'd', seconds / 3600 % 24, 'h'),
    };
    if small == 0 { format!("{large}{large_unit}") } else { format!("{large}{large_unit}{small}{small_unit}") }
}

/// A time to the second, in UTC.
pub fn clock(time: Time) -> String {
    time.get().strftime("%F %T").to_string()
}

/// A progress bar, which is full only when all is done.
pub fn bar(done: usize, total: usize) -> String {
    let filled = (done * BAR_CELLS).checked_div(total).unwrap_or(BAR_CELLS).min(BAR_CELLS);
    "█".repeat(filled) + &"░".repeat(BAR_CELLS - filled)
}

/// `1 pool` or `2 pools`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
