//! The life of one HCloudMachine. Each stage is a file, and all edit one draft.

mod boot;
mod creation;
mod deletion;
mod ownership;
mod rescue;
mod view;

pub use creation::is_irrecoverable;
use herdsman_api::caph::HCloudMachine;
use jiff::Timestamp;
pub use view::{ServerCall, ServerMemo, ServerStep, ServerView};

use super::conditions::{Aspect, TOKEN, Words};
use super::{Action, Attempts, Holdings, Plan, Sheet};
use crate::hcloud::Resource;
use crate::reason::{Cause, Reason};

const BOOTSTRAP: Aspect = Aspect::new("BootstrapReady", "", "");
const CREATED: Aspect = Aspect::new("ServerCreateSucceeded", "ServerCreated", "Created");
const PROVISIONED: Aspect = Aspect::named("ServerProvisioned", "Provisioned");
const AVAILABLE: Aspect = Aspect::named("ServerAvailable", "Available");

/// Decides what to do about an HCloudMachine now.
pub fn plan_server(view: &ServerView, now: Timestamp) -> Plan<ServerCall> {
    let stored = view.machine;
    let mut sheet = Sheet::new(stored, &view.memo.attempts, now);
    let holdings = view.project.clone().and_then(Holdings::accepted);
    sheet.board().note_token(holdings.as_ref().copied());
    let nothing = Holdings::default();
    let mut draft = Draft { view, sheet, holdings: view.project.clone().unwrap_or(&nothing), is_silent: false };
    match holdings {
        _ if draft.yield_to_newer_claim() => {}
        _ if stored.metadata.is_deleting() => draft.delete(holdings.err()),
        Err(reason) => draft.sheet.wait(reason),
        Ok(_) => draft.live(),
    }
    let Draft { mut sheet, is_silent, .. } = draft;
    if is_silent {
        return sheet.finish_quietly();
    }
    // Trouble with the token says nothing about a server that is in service.
    let is_serving = sheet.object.status.ready && !stored.metadata.is_deleting();
    let waiting = sheet.plan.reason.clone().filter(|_| !is_serving);
    let aspects = [TOKEN, BOOTSTRAP, CREATED, PROVISIONED, AVAILABLE];
    sheet.board().summarise(&aspects[usize::from(is_serving)..], waiting.as_ref());
    sheet.finish()
}

/// Says why a deletion cannot go on, for a machine whose HetznerCluster has been removed by force.
pub fn plan_stranded(stored: &HCloudMachine, now: Timestamp) -> Plan<ServerCall> {
    let attempts = Attempts::default();
    let mut sheet = Sheet::new(stored, &attempts, now);
    if !sheet.is_held() || !stored.metadata.is_deleting() {
        return sheet.plan;
    }
    let why = "its HetznerCluster is gone. Restore that, or delete the server by hand and remove this finalizer";
    sheet.wait(Reason::new(Cause::SecretUnusable, why));
    sheet.finish()
}

struct Draft<'a> {
    view: &'a ServerView<'a>,
    sheet: Sheet<'a, HCloudMachine, ServerCall>,
    holdings: &'a Holdings,
    /// Whether an answer is due within moments, so that a status now would only be noise.
    is_silent: bool,
}

impl Draft<'_> {
    fn live(&mut self) {
        if self.holdings.servers.is_none() {
            return self.await_listing();
        }
        match self.view.machine.vm_id() {
            None => self.create(),
            Some(_) if !self.sheet.hold() => {}
            Some(id) => self.run(id),
        }
    }

    fn await_listing(&mut self) {
        self.sheet.plan.act(Action::List(Resource::Server));
        self.await_cloud(self.holdings.trouble());
    }

    /// Waits for the cloud's answer, and says nothing unless there is trouble.
    fn await_cloud(&mut self, trouble: Option<Reason>) {
        self.is_silent = trouble.is_none();
        self.note_cloud(trouble);
    }

    fn note_cloud(&mut self, trouble: Option<Reason>) {
        self.sheet.board().note_api("HCloudRateLimitExceeded", trouble.as_ref());
        trouble.into_iter().for_each(|reason| self.sheet.wait(reason));
    }

    fn hold_up(&mut self, aspect: Aspect, word: Words, reason: Reason) {
        self.sheet.board().fail(aspect, word, &reason);
        self.sheet.wait(reason);
    }
}
