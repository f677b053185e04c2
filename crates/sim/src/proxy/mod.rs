//! A proxy between one controller and one API server, which records requests and injects faults.

mod events;
mod faults;
mod hold;
mod relay;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use tokio::net::TcpListener;
use tokio::task::JoinSet;

pub use faults::Fault;
use faults::Faults;
use hold::Trap;
pub use hold::{Hold, Stage};
use relay::Relay;

use crate::control_plane::{Access, User};
use crate::ledger::{Ledger, Request};
use crate::lock;
use crate::port::Port;

/// A plain HTTP proxy on loopback, stopped when dropped. Clients bring their own credentials,
/// which Go clients send only over TLS: give those [`crate::control_plane::Lease::kubeconfig`].
pub struct Proxy {
    _server: JoinSet<Result<()>>,
    _port: Port,
    relay: Arc<Relay>,
    access: Access,
}

impl Proxy {
    /// Starts a proxy for an API server.
    pub async fn start(upstream: &Access) -> Result<Self> {
        let port = Port::reserve()?;
        let listener = TcpListener::bind(port.address()).await?;
        let relay = Arc::new(Relay {
            upstream: upstream.url().to_owned(),
            http: upstream.http()?,
            faults: Default::default(),
            traps: Default::default(),
            ledger: Default::default(),
        });
        let mut server = JoinSet::new();
        server.spawn(relay.clone().serve(listener, port.address()));
        Ok(Self { access: upstream.through(port.url())?, _server: server, _port: port, relay })
    }

    /// The way to the API server through this proxy.
    pub fn access(&self) -> &Access {
        &self.access
    }

    /// A kubeconfig file that leads through this proxy.
    pub fn kubeconfig(&self, user: User, namespace: &str) -> Result<PathBuf> {
        self.access.kubeconfig(user, namespace)
    }

    /// Every request so far, those that met a fault included.
    pub fn ledger(&self) -> Ledger {
        Ledger(lock(&self.relay.ledger).clone())
    }

    /// Fails every request until [`Proxy::heal`].
    pub fn fail(&self, fault: Fault) {
        self.change(|faults| faults.everywhere = Some(fault));
    }

    /// Fails matching requests until [`Proxy::heal`]. The newest matching rule wins.
    pub fn fail_when(&self, fault: Fault, matches: impl Fn(&Request) -> bool + Send + Sync + 'static) {
        self.change(|faults| faults.selective.push((Arc::new(matches), fault)));
    }

    /// Ends every [`Fault`].
    pub fn heal(&self) {
        self.change(|faults| {
            faults.everywhere = None;
            faults.selective.clear();
        });
    }

    /// Delivers the events of matching watches late, until [`Proxy::release_watches`].
    pub fn delay_watches(&self, lag: Duration, matches: impl Fn(&Request) -> bool + Send + Sync + 'static) {
        self.change(|faults| faults.lags.push((Arc::new(matches), lag)));
    }

    /// Keeps back the events of matching watches until [`Proxy::release_watches`].
    pub fn hold_watches(&self, matches: impl Fn(&Request) -> bool + Send + Sync + 'static) {
        self.delay_watches(Duration::MAX, matches);
    }

    /// Delivers all events that were kept back, in order, and later ones at once.
    pub fn release_watches(&self) {
        self.change(|faults| faults.lags.clear());
    }

    /// Stops the next matching request.
    pub fn hold(&self, stage: Stage, matches: impl Fn(&Request) -> bool + Send + Sync + 'static) -> Hold {
        self.hold_nth(stage, 1, matches)
    }

    /// Stops the `nth` matching request from now, counted from 1. With [`Request::is_work`], that
    /// walks through every write of a machine's life.
    pub fn hold_nth(
        &self,
        stage: Stage,
        nth: usize,
        matches: impl Fn(&Request) -> bool + Send + Sync + 'static,
    ) -> Hold {
        let (trap, hold) = Trap::new(stage, nth, Arc::new(matches));
        lock(&self.relay.traps).push(trap);
        hold
    }

    fn change(&self, change: impl FnOnce(&mut Faults)) {
        self.relay.faults.send_modify(change);
    }
}
