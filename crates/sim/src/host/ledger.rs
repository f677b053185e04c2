//! The history of a host.

use std::collections::BTreeSet;
use std::sync::Arc;

use jiff::Timestamp;

use super::System;

/// A way to ask for a restart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Restart {
    /// The `reboot` command.
    Reboot,
    /// Ctrl+Alt+Del.
    Software,
    /// The reset button.
    Hardware,
}

/// Something that happened on a host.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    /// A restart was asked for, whether or not the host obeyed.
    Restart(Restart),
    /// A boot has ended.
    Booted(System),
    /// A command line arrived over SSH.
    Command(String),
    /// A stand-in ran: its name and arguments.
    Tool(Vec<String>),
    /// A disk was written.
    Write {
        /// Which.
        wwn: String,
        /// By which tool.
        tool: String,
    },
}

/// An event and its time.
#[derive(Clone, Debug)]
pub struct Entry {
    /// When it happened.
    pub time: Timestamp,
    /// What happened.
    pub event: Event,
}

/// A snapshot of a host's history.
#[derive(Clone, Debug, Default)]
pub struct Ledger(Vec<Arc<Entry>>);

impl Ledger {
    pub(super) fn record(&mut self, event: Event) {
        self.0.push(Arc::new(Entry { time: Timestamp::now(), event }));
    }

    /// Everything, in order.
    pub fn entries(&self) -> impl DoubleEndedIterator<Item = &Entry> {
        self.0.iter().map(Arc::as_ref)
    }

    /// Only what happened after an earlier full snapshot.
    pub fn since(mut self, earlier: &Self) -> Self {
        Self(self.0.split_off(earlier.0.len()))
    }

    fn pick<'a, T: 'a, C: FromIterator<T>>(&'a self, pick: impl Fn(&'a Event) -> Option<T>) -> C {
        self.entries().filter_map(|entry| pick(&entry.event)).collect()
    }

    /// The restarts that were asked for.
    pub fn restarts(&self) -> Vec<Restart> {
        self.pick(|event| if let Event::Restart(restart) = event { Some(*restart) } else { None })
    }

    /// What the boots ended in.
    pub fn boots(&self) -> Vec<System> {
        self.pick(|event| if let Event::Booted(system) = event { Some(*system) } else { None })
    }

    /// The command lines that arrived over SSH.
    pub fn commands(&self) -> Vec<&str> {
        self.pick(|event| if let Event::Command(command) = event { Some(command.as_str()) } else { None })
    }

    /// The arguments of each run of a stand-in.
    pub fn runs(&self, tool: &str) -> Vec<&[String]> {
        self.pick(|event| match event {
            Event::Tool(words) if words[0] == tool => Some(&words[1..]),
            _ => None,
        })
    }

    /// The WWNs of the disks that were written.
    pub fn written(&self) -> BTreeSet<String> {
        self.pick(|event| if let Event::Write { wwn, .. } = event { Some(wwn.clone()) } else { None })
    }
}
