//! What every world has, whichever API and cloud it is for: clusters, the ways to them, and controllers.

mod objects;
mod waits;

use std::sync::{Arc, Mutex};

use anyhow::Result;
pub(crate) use objects::must;
use serde_json::Value;

use crate::control_plane::{ControlPlaneConfig, Lease};
use crate::controller::{Controller, ControllerConfig};
use crate::kind::Kind;
use crate::lock;
use crate::proxy::Proxy;

/// What a [`Site::report`] shows.
pub(crate) struct Outline {
    pub kinds: &'static [Kind<'static>],
    /// One object's state in a line.
    pub state: fn(Kind, &Value) -> String,
    /// A line for each thing in the cloud.
    pub cloud: Box<dyn Fn() -> Vec<String> + Send + Sync>,
}

/// Two clusters, as seen by one controller.
///
/// Methods that handle objects panic on failure, as befits a test; [`Lease::cluster`] has the same
/// with `Result`s. Dropping it kills its controllers.
pub struct Site {
    controllers: Mutex<Vec<Controller>>,
    outline: Outline,
    /// The controller's way to the control cluster.
    pub control_proxy: Proxy,
    /// The controller's way to the target cluster, separate even when the server is the same.
    pub target_proxy: Proxy,
    /// The cluster that holds the machines.
    pub control: Arc<Lease>,
    /// The cluster that holds the Nodes.
    pub target: Arc<Lease>,
}

/// Leases a control and a target cluster. With a `dedicated` namespace, they are not pooled.
pub(crate) async fn lease_both(
    plane: &ControlPlaneConfig,
    dedicated: Option<&str>,
    are_separate: bool,
) -> Result<(Arc<Lease>, Arc<Lease>)> {
    let lease = || async {
        let lease = match dedicated {
            Some(namespace) => Lease::dedicated(plane.clone(), namespace).await,
            None => Lease::take(plane.clone()).await,
        };
        lease.map(Arc::new)
    };
    if are_separate {
        return tokio::try_join!(lease(), lease());
    }
    let both = lease().await?;
    Ok((both.clone(), both))
}

impl Site {
    pub(crate) async fn new(control: Arc<Lease>, target: Arc<Lease>, outline: Outline) -> Result<Self> {
        Ok(Self {
            controllers: Mutex::default(),
            outline,
            control_proxy: Proxy::start(control.access()).await?,
            target_proxy: Proxy::start(target.access()).await?,
            control,
            target,
        })
    }

    /// The control namespace.
    pub fn namespace(&self) -> &str {
        self.control.namespace()
    }

    /// Starts a controller that runs until it is stopped or the world is dropped.
    pub fn start_controller(&self, config: ControllerConfig) -> Result<Controller> {
        let controller = Controller::start(config)?;
        lock(&self.controllers).push(controller.clone());
        Ok(controller)
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        // The next test on these control planes must have them to itself.
        lock(&self.controllers).iter().for_each(Controller::kill);
    }
}
