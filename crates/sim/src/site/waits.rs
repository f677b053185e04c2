//! Waits that say what the world looked like when they fail.

use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use serde_json::Value;

use super::{Site, must};
use crate::cluster::Object;
use crate::kind::Kind;
use crate::lock;
use crate::wait::{Outcome, PATIENCE, pause, within};

/// Objects of one kind in a report.
const SHOWN: usize = 30;

impl Site {
    /// Polls a condition until it is true or `Some`. Panics with a [`Site::report`] after
    /// [`PATIENCE`].
    pub async fn eventually<O: Outcome>(&self, what: &str, condition: impl AsyncFnMut() -> O) -> O::Found {
        must(self.wait_until(what, condition).await)
    }

    /// Like [`Site::eventually`], with an error in place of the panic.
    pub async fn wait_until<O: Outcome>(&self, what: &str, condition: impl AsyncFnMut() -> O) -> Result<O::Found> {
        match within(PATIENCE, condition).await {
            Some(found) => Ok(found),
            None => bail!("timed out waiting until {what}\n{}", self.report().await),
        }
    }

    /// Polls a condition for a while, and panics with a [`Site::report`] if it is ever false.
    pub async fn consistently(&self, what: &str, span: Duration, mut condition: impl AsyncFnMut() -> bool) {
        let started = Instant::now();
        loop {
            let is_last = started.elapsed() >= span;
            if !condition().await {
                panic!("it did not stay true that {what}\n{}", self.report().await);
            } else if is_last {
                return;
            }
            pause(started).await;
        }
    }

    /// Waits until an object exists and matches, and returns it.
    pub async fn until(&self, kind: Kind<'_>, name: &str, what: &str, matches: impl Fn(&Value) -> bool) -> Value {
        let what = format!("{}/{name} {what}", kind.plural);
        self.eventually(&what, async || self.find(kind, name).await.filter(&matches)).await
    }

    /// Waits until an object does not exist.
    pub async fn until_gone(&self, kind: Kind<'_>, name: &str) {
        let what = format!("{}/{name} is gone", kind.plural);
        self.eventually(&what, async || self.find(kind, name).await.is_none()).await;
    }

    /// The state of objects, servers and controllers, for a person to read.
    pub async fn report(&self) -> String {
        let mut lines = Vec::new();
        let mut section = |name: &str, entries: Vec<String>| {
            lines.push(format!("--- {} {name} ---", entries.len()));
            lines.extend(entries.into_iter().take(SHOWN));
        };
        for &kind in self.outline.kinds {
            let describe = |object: &Value| {
                let deleted = if object.is_deleted() { " (deleted)" } else { "" };
                format!("{}{deleted} {}", object.name(), (self.outline.state)(kind, object))
            };
            match self.home(kind).list(kind).await {
                Ok(objects) => section(kind.plural, objects.iter().map(describe).collect()),
                Err(error) => section("error", vec![format!("{error:#}")]),
            }
        }
        section("in the cloud", (self.outline.cloud)());
        for controller in lock(&self.controllers).iter() {
            let state = controller.exit_status().map_or("running".into(), |end| end.to_string());
            lines.push(format!("--- controller ({state}) ---"));
            lines.push(controller.log().tail(20));
        }
        lines.join("\n")
    }
}
