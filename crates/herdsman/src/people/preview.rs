//! `herdsman preview`: what a controller would do if it took over now.

use anyhow::{bail, ensure};
use clap::{Args, Subcommand};
use herdsman_control::grants::Place;
use herdsman_control::preview::{About, Deed, Preview};
use herdsman_control::{caph, mcm};

use super::page::{Page, Tone, count};
use super::{Format, Report};
use crate::flags::{CaphFlags, McmFlags};

/// How many lines a section has at most, unless it is about destruction.
const SHOWN: usize = 10;

/// The controller to preview.
#[derive(Subcommand)]
pub enum Controller {
    /// Preview herdsman mcm, whose flags it takes as well
    Mcm {
        #[command(flatten)]
        own: Flags,
        #[command(flatten)]
        flags: Box<McmFlags>,
    },
    /// Preview herdsman caph, whose flags it takes as well
    Caph {
        #[command(flatten)]
        own: Flags,
        #[command(flatten)]
        flags: Box<CaphFlags>,
    },
}

/// The flags that the controller itself does not have.
#[derive(Args)]
pub struct Flags {
    /// Check the permissions of this user, such as system:serviceaccount:NAMESPACE:NAME [default: your own]
    #[arg(long = "as", value_name = "USER")]
    user: Option<String>,
    /// How to show the result
    #[arg(long, short = 'o', value_name = "FORMAT", default_value = "text")]
    output: Format,
}

/// Fails, after the report, if the controller could not do its work.
pub async fn run(controller: Controller) -> anyhow::Result<()> {
    let (preview, format) = match controller {
        Controller::Mcm { own, flags } => (mcm::preview(flags.into_options()?, own.user.as_deref()).await?, own.output),
        Controller::Caph { own, flags } => {
            (caph::preview(flags.into_options()?, own.user.as_deref()).await?, own.output)
        }
    };
    format.show(&preview)?;
    if let Some(failure) = preview.failure {
        bail!("the preview is incomplete: {failure}");
    }
    let is_denied = preview.cloud_permissions.iter().any(|trial| trial.is_denied && !trial.is_optional);
    ensure!(preview.missing_rbac.is_empty() && !is_denied, "the controller would lack permissions that it needs");
    Ok(())
}

impl Report for Preview {
    fn write(&self, page: &mut Page) {
        if self.failure.is_none() {
            let left = format!("{} would be left running.", count(self.left_running, "machine"));
            let harm = match self.intents.iter().any(|intent| intent.deed <= Deed::Delete) {
                true => (Tone::Bad, " Some would be disturbed or deleted."),
                false => (Tone::Good, " Nothing would be disturbed or deleted."),
            };
            page.hang("", "", &[(Tone::Strong, &left), harm]);
        }
        for group in self.intents.chunk_by(|a, b| a.deed == b.deed) {
            let deed = group[0].deed;
            let lines = group.iter().map(|intent| line(&intent.object, &intent.detail));
            section(page, &format!("Would {deed}"), if deed <= Deed::Delete { usize::MAX } else { SHOWN }, lines);
        }
        for group in self.waits.chunk_by(|a, b| a.cause == b.cause) {
            let cause = group[0].cause;
            let lines = group.iter().map(|wait| line(&wait.object, &wait.message));
            section(page, &format!("Would wait: {}", cause.name()), SHOWN, lines);
            if cause.is_problem() {
                page.say("  ", Tone::Faint, cause.next_step());
            }
        }
        let strays = self.strays.iter().map(|stray| format!("{}: {}", stray.id, stray.kept.explanation()));
        section(page, "Stray VMs", SHOWN, strays);
        write_permissions(self, page);
        page.gap();
        page.say("", Tone::Faint, "Nothing was changed.");
    }
}

fn write_permissions(preview: &Preview, page: &mut Page) {
    let rbac = preview.missing_rbac.iter().map(|lack| {
        let cluster =
            if matches!(lack.place, Place::Target | Place::Tokens) { "the target cluster" } else { "the cluster" };
        let scope = if lack.namespace.is_empty() { "all".into() } else { format!("namespace {}", lack.namespace) };
        let group = if lack.group.is_empty() { String::new() } else { format!(" ({})", lack.group) };
        format!("{} {}{group} in {scope} of {cluster}", lack.verbs.join(", "), lack.resource)
    });
    section(page, "Missing in Kubernetes", usize::MAX, rbac);
    for (heading, is_denied) in [("Missing in the cloud", true), ("Could not be tried in the cloud", false)] {
        let trials = preview.cloud_permissions.iter().filter(|trial| trial.is_denied == is_denied);
        let lines = trials
            .map(|it| format!("{}{}: {}", it.action, if it.is_optional { " (optional)" } else { "" }, it.message));
        section(page, heading, usize::MAX, lines);
    }
}

fn line(object: &About, detail: &str) -> String {
    let slash = if object.namespace.is_empty() { "" } else { "/" };
    let colon = if detail.is_empty() { "" } else { ": " };
    format!("{} {}{slash}{}{colon}{detail}", object.kind, object.namespace, object.name)
}

fn section(page: &mut Page, heading: &str, limit: usize, lines: impl Iterator<Item = String>) {
    let lines: Vec<_> = lines.collect();
    if lines.is_empty() {
        return;
    }
    page.heading(&format!("{heading} ({})", lines.len()));
    lines.iter().take(limit).for_each(|line| page.hang("  ", "    ", &[(Tone::Plain, line)]));
    if lines.len() > limit {
        page.say("  ", Tone::Faint, &format!("and {} more, which -o json lists", lines.len() - limit));
    }
}
