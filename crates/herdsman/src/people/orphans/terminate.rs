//! `herdsman orphans --terminate`. The talk goes to standard error, and the result to standard output.

use std::collections::HashSet;
use std::io::{IsTerminal, Write, stderr, stdin};
use std::mem::discriminant;

use anyhow::ensure;
use herdsman_control::inspect::Progress;
use herdsman_plan::orphan::Kept;
use jiff::Timestamp;
use serde::Serialize;

use super::{Flags, NodeState, Orphan};
use crate::people::Report;
use crate::people::page::{Page, Tone, clock, count, printable};

/// What a person sees before they decide.
#[derive(Serialize)]
pub struct Dossier {
    pub vm: Orphan,
    pub pods: usize,
}

impl Report for Dossier {
    fn write(&self, page: &mut Page) {
        let vm = &self.vm;
        page.say("", Tone::Strong, &format!("Stray VM {}", vm.id));
        page.fact("Name", Tone::Plain, &vm.whereabouts());
        page.fact("Launched", Tone::Plain, &format!("{}, at {} UTC", page.when(vm.launched_at), clock(vm.launched_at)));
        let whose = if vm.kept == Kept::OtherOwner { "another controller" } else { "this namespace's controller" };
        page.fact("Owner", Tone::Plain, &vm.owner.as_ref().map_or("none".into(), |uid| format!("{uid}, {whose}")));
        page.fact("Claim", Tone::Plain, vm.claim.as_deref().unwrap_or("none"));
        page.fact("Node", Tone::Plain, &vm.node.words());
        page.fact("Kept", Tone::Plain, vm.kept.explanation());
        page.gap();
        if vm.kept == Kept::OtherOwner {
            page.warn(
                "ANOTHER CONTROLLER OWNS THIS VM. If the cluster has moved, it is one of the cluster's machines, \
                 and terminating it takes a Node out of service. Go on only if that controller is gone for good.",
            );
            page.gap();
        }
        let plan = match vm.node {
            NodeState::Absent | NodeState::Unknown { .. } => "This terminates the VM".into(),
            NodeState::Ready { .. } | NodeState::NotReady { .. } => format!(
                "This cordons the Node, evicts {} as disruption budgets allow, terminates the VM and deletes the Node",
                count(self.pods, "pod")
            ),
        };
        page.say("", Tone::Plain, &format!("{plan}. It cannot be undone."));
    }
}

#[derive(Serialize)]
struct Outcome {
    terminated: Orphan,
    evidence: String,
}

impl Report for Outcome {
    fn write(&self, page: &mut Page) {
        page.say("", Tone::Plain, &format!("Terminated {}: {}.", self.terminated.id, self.evidence));
    }
}

pub async fn run(vm_id: &str, flags: &Flags) -> anyhow::Result<()> {
    ensure!(
        flags.yes || stdin().is_terminal(),
        "there is no terminal to ask on; pass --yes to terminate without asking"
    );
    let inspector = flags.common.connect().await?;
    let condemned = inspector.condemn(vm_id).await?;
    let dossier = Dossier { vm: Orphan::of(&condemned.stray), pods: condemned.pods };
    stderr().write_all(Page::of(&stderr(), Timestamp::now()).with(&dossier).as_bytes())?;
    ensure!(flags.yes || confirms(&dossier.vm)?, "not confirmed; {vm_id} is left running");

    // A refusal repeats every second, in words that may differ.
    let mut told = HashSet::new();
    let mut tell = |progress: Progress| {
        let (tone, about, text) = words(&progress);
        if told.insert((discriminant(&progress), about.to_owned())) {
            let mut page = Page::of(&stderr(), Timestamp::now());
            page.hang("  ", "    ", &[(tone, &text)]);
            // A closed terminal must not stop the work halfway.
            let _ = stderr().write_all(page.finish().as_bytes());
        }
    };
    let evidence = inspector.remove(&condemned, flags.timeout.unsigned_abs(), &mut tell).await?;
    flags.common.show(&Outcome { terminated: dossier.vm, evidence })
}

/// Another controller's VM takes more than a habitual `y`.
fn confirms(vm: &Orphan) -> std::io::Result<bool> {
    let (id, is_anothers) = (printable(&vm.id), vm.kept == Kept::OtherOwner);
    match is_anothers {
        true => write!(stderr(), "\nType the VM's ID to terminate it: ")?,
        false => write!(stderr(), "\nTerminate {id}? [y/N] ")?,
    }
    let mut answer = String::new();
    stdin().read_line(&mut answer)?;
    Ok(if is_anothers { answer.trim() == id } else { matches!(answer.trim().to_lowercase().as_str(), "y" | "yes") })
}

fn words(progress: &Progress) -> (Tone, &str, String) {
    match progress {
        Progress::Cordoned(node) => (Tone::Plain, node, format!("cordoned Node {node}")),
        Progress::Uncordoned(node) => (Tone::Plain, node, format!("uncordoned Node {node}")),
        Progress::Evicted(pod) => (Tone::Plain, pod, format!("evicted pod {pod}")),
        Progress::Blocked(pod, why) => (Tone::Busy, pod, format!("waiting to evict pod {pod}: {why}")),
        Progress::Terminated => (Tone::Plain, "", "the VM is shutting down".into()),
        Progress::NodeDeleted(node) => (Tone::Plain, node, format!("deleted Node {node}")),
    }
}
