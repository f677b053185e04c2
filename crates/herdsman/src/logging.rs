//! Log lines, in klog's format or as JSON.

use std::fmt;

use tracing::level_filters::LevelFilter;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields};
use tracing_subscriber::prelude::*;
use tracing_subscriber::registry::LookupSpan;

/// How log lines look.
#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Format {
    /// As Kubernetes components write them, which Gardener's log pipeline parses
    Klog,
    /// One JSON object a line
    Json,
}

/// Sends logs to standard error. Libraries stay silent at any verbosity, since their lines can hold credentials.
pub fn start(is_verbose: bool, format: Format) {
    let level = if is_verbose { LevelFilter::DEBUG } else { LevelFilter::INFO };
    let layer = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_ansi(false);
    let layer = match format {
        Format::Klog => layer.event_format(Klog).boxed(),
        Format::Json => layer.json().flatten_event(true).with_current_span(false).with_span_list(false).boxed(),
    };
    tracing_subscriber::registry().with(layer.with_filter(Targets::new().with_target("herdsman", level))).init();
}

struct Klog;

impl<S: Subscriber + for<'a> LookupSpan<'a>, N: for<'a> FormatFields<'a> + 'static> FormatEvent<S, N> for Klog {
    fn format_event(&self, context: &FmtContext<'_, S, N>, mut writer: Writer<'_>, event: &Event<'_>) -> fmt::Result {
        let metadata = event.metadata();
        let severity = match *metadata.level() {
            Level::ERROR => 'E',
            Level::WARN => 'W',
            _ => 'I',
        };
        let time = jiff::Timestamp::now().strftime("%m%d %H:%M:%S%.6f");
        let file = metadata.file().and_then(|path| path.rsplit('/').next()).unwrap_or("herdsman");
        let mut text = String::new();
        context.format_fields(Writer::new(&mut text), event)?;
        // Text from objects and clouds must not forge a line of its own.
        let text = text.replace(char::is_control, " ");
        writeln!(writer, "{severity}{time} {:>7} {file}:{}] {text}", std::process::id(), metadata.line().unwrap_or(0))
    }
}
