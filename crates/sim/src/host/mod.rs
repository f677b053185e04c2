//! Simulated servers that answer real SSH, boot, and can be installed.
//!
//! Commands run in bash, inside namespaces without a network, devices, privileges or a writable file of this
//! machine. The tools that would touch hardware are stand-ins, which ask the simulator what to say and do. curl is
//! the real one, and reaches only the simulated [`Web`]. A command starts once its input has ended, so use `ssh -n`.

mod boot;
mod cloud;
mod config;
mod disk;
mod ledger;
mod machine;
mod sandbox;
mod sshd;
mod tools;
mod web;

use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use tokio::sync::mpsc;
use tokio_util::sync::{CancellationToken, DropGuard};

pub use cloud::CloudHosts;
pub use config::{CloudInit, HostConfig, Installer, Preinstalled, Ssh, When};
pub use disk::{Disk, Part, Smart};
pub use ledger::{Entry, Event, Ledger, Restart};
pub use machine::{Host, System};
pub use sandbox::Output;
pub use sshd::KeyPair;
pub use web::{IMAGE_PATH, IMAGE_URL, Page, Web, WebCall};

use crate::lock;
use crate::port::{Addresses, Port};
use crate::process::Scratch;
use crate::programs::{Bundle, Programs};

/// An image command that installs a system on the disks that it is given.
pub const IMAGE_COMMAND: &str = include_str!("image-command.sh");

/// What a simulated kubelet needs to know.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    /// An installed system is up, and cloud-init has done its work.
    Up(Booted),
    /// The system at this address has stopped, hung or left its cluster.
    Down(Ipv4Addr),
}

/// An installed system that is up.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Booted {
    /// The host's address.
    pub address: Ipv4Addr,
    /// The system's name.
    pub hostname: String,
    /// The kernel's ID for this boot.
    pub boot_id: String,
    /// What cloud-init was given.
    pub user_data: Vec<u8>,
}

/// A room of hosts. Clones share it, and its hosts stop when the last one is dropped.
#[derive(Clone)]
pub struct Hosts {
    site: Arc<Site>,
    _running: Arc<DropGuard>,
}

/// What the hosts share.
struct Site {
    scratch: Scratch,
    programs: Programs,
    rescue_port: Port,
    other_port: Port,
    web: Web,
    addresses: Mutex<Addresses>,
    news: Mutex<News>,
    stop: CancellationToken,
}

#[derive(Default)]
struct News {
    up: Vec<Booted>,
    subscribers: Vec<mpsc::UnboundedSender<Change>>,
}

impl Site {
    /// A path that nothing has yet.
    fn new_path(&self) -> PathBuf {
        self.scratch.path().join(format!("{:016x}", rand::random::<u64>()))
    }

    fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        tokio::spawn(self.stop.clone().run_until_cancelled_owned(task));
    }

    /// Passes on a change, unless it is no news.
    fn announce(&self, change: Change) {
        let News { up, subscribers } = &mut *lock(&self.news);
        match &change {
            Change::Up(booted) if !up.contains(booted) => up.push(booted.clone()),
            Change::Down(address) if up.iter().any(|booted| booted.address == *address) => {
                up.retain(|booted| booted.address != *address);
            }
            _ => return,
        }
        subscribers.retain(|subscriber| subscriber.send(change.clone()).is_ok());
    }
}

impl Hosts {
    /// Sets up an empty room on the current runtime. It fails if commands cannot be isolated on this machine.
    pub async fn start() -> Result<Self> {
        let (scratch, stop) = (Scratch::new()?, CancellationToken::new());
        let site = Arc::new(Site {
            programs: Bundle::HOSTS.install().await?,
            rescue_port: Port::reserve()?,
            other_port: Port::reserve()?,
            web: Web::default(),
            addresses: Mutex::default(),
            news: Mutex::default(),
            stop: stop.clone(),
            scratch,
        });
        let hosts = Self { site: site.clone(), _running: Arc::new(stop.drop_guard()) };
        sandbox::prepare(&site).await?;
        site.spawn(site.web.clone().serve(&sandbox::web_socket(&site), site.stop.clone())?);
        Ok(hosts)
    }

    /// The port that stands in for 22: the rescue system's, and by default the installed system's too.
    pub fn rescue_port(&self) -> u16 {
        self.site.rescue_port.number()
    }

    /// A second port that is free on every host, for [`HostConfig::installed_port`].
    pub fn other_port(&self) -> u16 {
        self.site.other_port.number()
    }

    /// What the hosts can download from.
    pub fn web(&self) -> &Web {
        &self.site.web
    }

    /// Adds a host at a loopback address of its own, and switches it on.
    pub fn add(&self, config: HostConfig) -> Result<Host> {
        let address = lock(&self.site.addresses).take()?;
        let host = Host::new(self.site.clone(), address, config)?;
        host.restart();
        Ok(host)
    }

    /// Yields every installed system that is up, and then each change.
    pub fn subscribe(&self) -> mpsc::UnboundedReceiver<Change> {
        let (sender, receiver) = mpsc::unbounded_channel();
        let mut news = lock(&self.site.news);
        news.up.iter().for_each(|booted| _ = sender.send(Change::Up(booted.clone())));
        news.subscribers.push(sender);
        receiver
    }
}

impl std::fmt::Debug for Hosts {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Hosts").field("rescue_port", &self.rescue_port()).finish_non_exhaustive()
    }
}
