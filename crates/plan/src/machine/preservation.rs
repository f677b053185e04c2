//! Keeping a machine for diagnosis.

use herdsman_api::core::{Node, Taint};
use herdsman_api::keys::{annotation, label, node_condition, taint};
use herdsman_api::mcm::Phase;
use herdsman_api::{ConditionStatus, Meta};

use super::draft::{Draft, Held};
use crate::standing::after;

const WHY: &str = "its Machine has failed and is kept for diagnosis";
/// The original looks for these words to tell that the drain is done.
const DRAINED: &str = "Preserved node drained successfully.";

/// A value of the `preserve` annotation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
enum Wish {
    Now,
    WhenFailed,
    AutoPreserved,
    False,
}

impl Wish {
    fn of(meta: &Meta) -> Option<Self> {
        meta.annotation(annotation::PRESERVE)?.parse().ok()
    }
}

impl Draft<'_> {
    /// Runs after the other stages, so that a machine is preserved in the very write that fails it.
    pub fn preserve(&mut self) {
        if self.view.node.is_some_and(|node| node.metadata.is_deleting()) {
            return;
        }
        let wish = self.wish();
        let failed = self.machine.phase() == Phase::Failed;
        let expiry = self.machine.status.current_status.preserve_expiry_time;
        let expired = expiry.is_some_and(|expiry| self.reached(expiry.get()));
        match wish {
            // Without a refusal in its place, the set would pick the machine again.
            Some(Wish::AutoPreserved) if expired && failed => self.set_wish(Some(Wish::False)),
            Some(Wish::AutoPreserved) if !failed => self.set_wish(None),
            Some(Wish::Now | Wish::WhenFailed) if expired => self.set_wish(None),
            Some(wish @ Wish::Now) => self.keep(wish, failed),
            Some(wish @ (Wish::WhenFailed | Wish::AutoPreserved)) if failed => self.keep(wish, failed),
            _ if expiry.is_some() => self.let_go(),
            _ => {}
        }
    }

    /// The Node's wish outranks the Machine's, and is noted there so that its withdrawal shows.
    fn wish(&mut self) -> Option<Wish> {
        let meta = &mut self.machine.metadata;
        let Some(node) = self.view.node else {
            // The set would keep a failed machine for ever on the strength of this note.
            meta.set_annotation(annotation::LAST_NODE_PRESERVE, None);
            return Wish::of(meta);
        };
        let on_node = Wish::of(&node.metadata);
        if on_node.is_none() && meta.annotation(annotation::LAST_NODE_PRESERVE).is_none_or(str::is_empty) {
            return Wish::of(meta);
        }
        meta.set_annotation(annotation::PRESERVE, None);
        meta.set_annotation(annotation::LAST_NODE_PRESERVE, on_node.map(Into::into));
        on_node
    }

    fn set_wish(&mut self, wish: Option<Wish>) {
        let on_node = self.node.as_mut().map(|node| &mut node.metadata).filter(|meta| Wish::of(meta).is_some());
        on_node.unwrap_or(&mut self.machine.metadata).set_annotation(annotation::PRESERVE, wish.map(Into::into));
    }

    fn keep(&mut self, wish: Wish, failed: bool) {
        let until = after(self.now, self.timeouts.preserve).into();
        let expiry = *self.machine.status.current_status.preserve_expiry_time.get_or_insert(until);
        self.plan.wake_by(expiry.get());
        // The Node follows once the expiry is stored, because that is what undoes its marks.
        let stored = self.view.machine;
        let Some(node) = self.view.node.filter(|_| stored.is_preserved() && stored.phase() == self.machine.phase())
        else {
            return;
        };
        let (status, progress) = match failed.then(|| self.drain_preserved(node)) {
            None => (ConditionStatus::True, String::new()),
            Some(Ok(())) => (ConditionStatus::True, format!("{DRAINED} ")),
            Some(Err(Held(reason))) => {
                (ConditionStatus::False, reason.map_or("Draining. ".into(), |reason| format!("{reason}. ")))
            }
        };
        let reason = if wish == Wish::AutoPreserved { "Preserved by MCM." } else { "Preserved by user." };
        let Some(node) = &mut self.node else { return };
        node.set_condition(
            node_condition::PRESERVED,
            status,
            reason,
            &format!("{progress}Kept until {expiry}."),
            self.now.into(),
        );
        if node.metadata.annotation(annotation::SCALE_DOWN_DISABLED) != Some("true") {
            node.metadata.set_annotation(annotation::SCALE_DOWN_DISABLED, Some("true"));
            node.metadata.set_annotation(annotation::SCALE_DOWN_DISABLED_BY_US, Some("true"));
        }
        if self.machine.status.current_status.phase == Phase::Running {
            node.remove_taint(taint::PRESERVED);
        }
    }

    fn drain_preserved(&mut self, node: &Node) -> Result<(), Held> {
        if !node.has_taint(taint::PRESERVED) {
            self.draining = Some(self.clear(WHY)?);
            self.node.iter_mut().for_each(|node| node.set_taint(Taint::new(taint::PRESERVED, "", "NoSchedule")));
            return Err(Held(None));
        }
        if node.condition(node_condition::PRESERVED).is_some_and(|condition| condition.message.contains(DRAINED)) {
            return Ok(());
        }
        let by_force = self.machine.metadata.label(label::FORCE_DRAIN) == Some("True");
        self.drain(node, self.phase_began(), by_force, WHY, false).map(drop)
    }

    /// Takes the marks off the Node, and clears the expiry last.
    fn let_go(&mut self) {
        let before = self.node.clone();
        if let Some(node) = &mut self.node {
            node.set_condition(
                node_condition::PRESERVED,
                ConditionStatus::False,
                "Preservation stopped.",
                "",
                self.now.into(),
            );
            node.remove_taint(taint::PRESERVED);
            if node.metadata.annotations.remove(annotation::SCALE_DOWN_DISABLED_BY_US).is_some() {
                node.metadata.set_annotation(annotation::SCALE_DOWN_DISABLED, None);
            }
        }
        if self.node == before {
            self.machine.status.current_status.preserve_expiry_time = None;
        }
    }
}
