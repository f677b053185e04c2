//! A host as seen from outside: its buttons and its state.

use std::collections::HashMap;
use std::net::{Ipv4Addr, Ipv6Addr};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::boot::{self, Running};
use super::{Change, Disk, Event, HostConfig, Ledger, Output, Part, Restart, Site, When};
use crate::wait::PATIENCE;

/// How long the rescue system stays armed without a boot.
const RESCUE_LIFETIME: Duration = Duration::from_secs(3600);

/// What a host runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum System {
    /// It is switched off.
    Off,
    /// It is on its way up.
    Booting,
    /// Its boot got nowhere.
    Stuck,
    /// The rescue system.
    Rescue,
    /// A system on its disks.
    Installed,
}

/// A simulated server. Clones share it.
#[derive(Clone)]
pub struct Host(pub(super) Arc<Machine>);

pub(super) struct Machine {
    pub site: Arc<Site>,
    pub address: Ipv4Addr,
    /// Held by the task of a boot, so that the next one finds the port free.
    pub turn: tokio::sync::Mutex<()>,
    state: Mutex<State>,
    pub changed: watch::Sender<()>,
}

pub(super) struct State {
    pub config: HostConfig,
    pub system: System,
    pub running: Option<Arc<Running>>,
    pub is_frozen: bool,
    /// Until when the rescue system is armed.
    pub armed_until: Option<Instant>,
    /// The keys of the last arming.
    pub rescue_keys: Vec<String>,
    /// The root folders of the installed systems, by the WWN of each of their disks.
    pub systems: HashMap<String, PathBuf>,
    pub ledger: Ledger,
    /// What carries out the restarts of a virtual machine.
    pub hypervisor: Option<Arc<dyn Fn() + Send + Sync>>,
    /// Ends the present boot.
    power: CancellationToken,
}

impl State {
    pub fn is_armed(&self) -> bool {
        self.armed_until.is_some_and(|until| Instant::now() < until)
    }

    /// The disks with their present names, in the order of those.
    pub fn named_disks(&self) -> Vec<(String, Disk)> {
        let mut disks = self.config.disks.clone();
        if self.config.disk_names_reversed {
            disks.reverse();
        }
        ('a'..='z').map(|letter| format!("sd{letter}")).zip(disks).collect()
    }

    /// Records a write, after which the disk no longer boots what it did.
    pub fn write(&mut self, wwn: &str, tool: &str, change: impl Fn(&mut Vec<Part>)) {
        self.ledger.record(Event::Write { wwn: wwn.into(), tool: tool.into() });
        self.systems.remove(wwn);
        self.config.disks.iter_mut().filter(|disk| disk.wwn == wwn).for_each(|disk| change(&mut disk.parts));
    }
}

impl Host {
    pub(super) fn new(site: Arc<Site>, address: Ipv4Addr, mut config: HostConfig) -> Result<Self> {
        let mut systems = HashMap::new();
        if let Some(system) = &config.preinstalled {
            let disk = config.disks.first_mut().context("a preinstalled system needs a disk")?;
            disk.parts.push(Part::Root);
            systems.insert(disk.wwn.clone(), boot::new_system(&site, system)?);
        }
        let state = State {
            config,
            system: System::Off,
            running: None,
            is_frozen: false,
            armed_until: None,
            rescue_keys: Vec::new(),
            systems,
            ledger: Ledger::default(),
            hypervisor: None,
            power: CancellationToken::new(),
        };
        let (state, turn, changed) = (Mutex::new(state), Default::default(), watch::Sender::new(()));
        Ok(Self(Arc::new(Machine { site, address, turn, state, changed })))
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        crate::lock(&self.0.state)
    }

    /// Waits until the configuration, the system or whether it is frozen gives a value.
    pub(super) async fn once<T>(&self, read: impl Fn(&State) -> Option<T>) -> T {
        let mut changes = self.0.changed.subscribe();
        loop {
            if let Some(value) = read(&self.state()) {
                return value;
            }
            // This handle keeps the channel open.
            let _ = changes.changed().await;
        }
    }

    /// Where it listens.
    pub fn address(&self) -> Ipv4Addr {
        self.0.address
    }

    /// Its /64, from the range for documentation. Nothing listens there.
    pub fn ipv6_network(&self) -> Ipv6Addr {
        Ipv6Addr::from_bits((0x2001_0db8 << 32 | u128::from(self.address().to_bits())) << 64)
    }

    /// Its configuration, with the disks as they are now.
    pub fn config(&self) -> HostConfig {
        self.state().config.clone()
    }

    /// The WWNs of its disks, in the firmware's order.
    pub fn wwns(&self) -> Vec<String> {
        self.config().disks.into_iter().map(|disk| disk.wwn).collect()
    }

    /// Changes the configuration, for the running system too.
    pub fn configure(&self, change: impl FnOnce(&mut HostConfig)) {
        change(&mut self.state().config);
        self.0.changed.send_replace(());
    }

    /// What it runs.
    pub fn system(&self) -> System {
        self.state().system
    }

    /// Waits until it runs a system, and panics after [`PATIENCE`].
    pub async fn until(&self, system: System) {
        let reached = tokio::time::timeout(PATIENCE, self.once(|state| (state.system == system).then_some(()))).await;
        assert!(reached.is_ok(), "timed out waiting for {system:?} on {self:?}, which is {:?}", self.system());
    }

    /// The name of the system that is up.
    pub fn hostname(&self) -> Option<String> {
        self.state().running.as_ref().map(|running| running.hostname())
    }

    /// The boot ID of the system that is up.
    pub fn boot_id(&self) -> Option<String> {
        self.state().running.as_ref().map(|running| running.boot_id.clone())
    }

    /// Its history up to now.
    pub fn ledger(&self) -> Ledger {
        self.state().ledger.clone()
    }

    /// Makes its next boot start the rescue system, with these lines in `authorized_keys`.
    pub fn arm_rescue(&self, keys: impl IntoIterator<Item = impl Into<String>>) {
        let mut state = self.state();
        state.armed_until = Some(Instant::now() + RESCUE_LIFETIME);
        state.rescue_keys = keys.into_iter().map(Into::into).collect();
    }

    /// Makes its next boot start from the disks.
    pub fn disarm_rescue(&self) {
        self.state().armed_until = None;
    }

    /// Whether its next boot is to start the rescue system.
    pub fn is_rescue_armed(&self) -> bool {
        self.state().is_armed()
    }

    /// Asks for a restart, which is recorded, and which the host may ignore.
    pub fn ask(&self, restart: Restart) {
        let mut state = self.state();
        state.ledger.record(Event::Restart(restart));
        let (ignored, is_deaf) = match restart {
            Restart::Reboot => (state.config.ignores_reboot, false),
            Restart::Software => (state.config.ignores_software_reset, state.is_frozen),
            Restart::Hardware => (state.config.ignores_hardware_reset, false),
        };
        let ignores = ignored == When::InRescue && state.system == System::Rescue;
        if ignores || is_deaf || state.system == System::Off {
            return;
        }
        let (host, power, delay) = (self.clone(), state.power.clone(), state.config.shutdown_time);
        drop(state);
        if restart != Restart::Reboot || delay.is_zero() {
            return self.obey();
        }
        tokio::spawn(power.run_until_cancelled_owned(async move {
            tokio::time::sleep(delay).await;
            host.obey();
        }));
    }

    fn obey(&self) {
        let Some(hypervisor) = self.state().hypervisor.clone() else { return self.restart() };
        self.cut_power(System::Booting);
        hypervisor();
    }

    /// Boots it afresh, whatever it is doing and would ignore. This is not recorded as a restart.
    pub fn restart(&self) {
        let power = self.cut_power(System::Booting);
        tokio::spawn(power.clone().run_until_cancelled_owned(boot::live(self.clone(), power)));
    }

    /// Switches it off.
    pub fn power_off(&self) {
        self.cut_power(System::Off);
    }

    fn cut_power(&self, next: System) -> CancellationToken {
        let mut state = self.state();
        std::mem::replace(&mut state.power, self.0.site.stop.child_token()).cancel();
        (state.system, state.running, state.is_frozen) = (next, None, false);
        self.0.site.announce(Change::Down(self.address()));
        self.0.changed.send_replace(());
        state.power.clone()
    }

    /// Hangs the running system, so that only the reset button helps.
    pub fn freeze(&self) {
        self.state().is_frozen = true;
        self.0.site.announce(Change::Down(self.address()));
        self.0.changed.send_replace(());
    }

    /// Runs a script in the system that is up, as someone at its console would.
    pub async fn run(&self, script: &str) -> Result<Output> {
        let running = self.state().running.clone().context("no system is up")?;
        running.run(script.into(), Vec::new()).await
    }
}

impl std::fmt::Debug for Host {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Host").field(&self.address()).finish()
    }
}
