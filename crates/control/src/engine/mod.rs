//! What the controllers of both APIs run on: one task that owns the caches, fed by watches and by its own requests.

mod feed;
mod mailbox;
mod vigil;
mod write;

use std::time::Duration;

pub(crate) use self::feed::{Feed, UNWANTED_SECRETS};
pub(crate) use self::mailbox::{Letters, Mailbox, Tasks, drive};
pub(crate) use self::vigil::{Mode, Vigil};
pub(crate) use self::write::{Permit, Sent, Setback, Verb, Writing, send};
use crate::cluster::{Cluster, ConnectError};
use crate::gate::Gate;
use crate::lease::{Elector, Lost};
use crate::recorder::Recorder;

/// How many plans are made before requests and watches get the thread back.
pub(crate) const PLANS_PER_TURN: usize = 64;
/// With this many writes in flight, a plan would only wait and grow stale, so it is made later.
pub(crate) const WRITE_BACKLOG: usize = 64;
pub(crate) const MAX_SLEEP: Duration = Duration::from_secs(30);
/// How often the standing is looked at while something is down or slow.
pub(crate) const SHORT_SLEEP: Duration = Duration::from_millis(100);
/// Gardener kills the process five seconds after asking it to stop, and stopping takes two such steps.
const STOP_STEP: Duration = Duration::from_millis(1500);

/// Why a controller could not start, or had to stop.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A kubeconfig cannot be used.
    #[error("the {0} cluster's configuration cannot be used: {1}")]
    Connect(&'static str, ConnectError),
    /// An HTTP port cannot be used.
    #[error("cannot listen on {0}: {1}")]
    Listen(std::net::SocketAddr, std::io::Error),
    /// The cloud clients or the webhooks cannot be set up.
    #[error("{0}")]
    Setup(String),
    /// A preview cannot ask about permissions.
    #[error("cannot ask the API server about permissions: {0}")]
    Review(crate::cluster::ApiError),
    /// Another process leads now.
    #[error(transparent)]
    Lost(#[from] Lost),
}

/// Lets nothing more out, waits for what has left, and frees the leases.
pub(crate) async fn wind_down(gate: &Gate, control: &Cluster, elector: &mut Elector, recorder: &Recorder) {
    gate.close();
    let _ = tokio::time::timeout(STOP_STEP, control.settle()).await;
    let _ = tokio::time::timeout(STOP_STEP, futures::future::join(elector.release(), recorder.flush())).await;
    tracing::info!("stopped");
}
