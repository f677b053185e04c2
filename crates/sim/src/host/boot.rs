//! One boot of a host: which system it ends in, and that system's files.

use std::fs;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Weak};

use anyhow::{Context, Result};
use futures::future::BoxFuture;
use tokio::sync::OnceCell;
use tokio_util::sync::CancellationToken;

use super::machine::{Machine, State};
use super::sandbox::{self, Sandbox};
use super::{Booted, Change, CloudInit, Event, Host, Output, Part, Preinstalled, Site, System, sshd, tools};
use crate::lock;
use crate::serve::travel;

pub(super) const AUTHORIZED_KEYS: &str = "root/.ssh/authorized_keys";
pub(super) const CLOUD_INIT_LOG: &str = "var/log/cloud-init.log";
const SEED: &str = "var/lib/cloud/seed/nocloud-net";

/// A system that is up.
pub(super) struct Running {
    /// Weak, because the host holds the system.
    machine: Weak<Machine>,
    pub boot_id: String,
    pub root: PathBuf,
    pub hostname: Mutex<String>,
    /// What overrides the configuration in this boot.
    cloud_init: Option<CloudInit>,
    pub stop: CancellationToken,
    /// Started by the first command.
    sandbox: OnceCell<Sandbox>,
}

impl Running {
    pub fn new(host: &Host, root: PathBuf, cloud_init: Option<CloudInit>, stop: CancellationToken) -> Arc<Self> {
        let digits = format!("{:032x}", rand::random::<u128>());
        let boot_id = [0..8, 8..12, 12..16, 16..20, 20..32].map(|range| &digits[range]).join("-");
        let hostname = Mutex::new(text(&root, "etc/hostname").trim().into());
        let machine = Arc::downgrade(&host.0);
        Arc::new(Self { machine, boot_id, root, hostname, cloud_init, stop, sandbox: OnceCell::new() })
    }

    pub fn host(&self) -> Option<Host> {
        self.machine.upgrade().map(Host)
    }

    pub fn hostname(&self) -> String {
        lock(&self.hostname).clone()
    }

    pub fn cloud_init(&self, state: &State) -> CloudInit {
        self.cloud_init.unwrap_or(state.config.cloud_init)
    }

    /// Boxed, because installimage, which a command may run, runs a command itself.
    pub fn run(self: Arc<Self>, command: Vec<u8>, input: Vec<u8>) -> BoxFuture<'static, Result<Output>> {
        Box::pin(async move {
            let start = || async {
                let host = self.host().context("the host is gone")?;
                let has_cloud_init = self.cloud_init(&host.state()) != CloudInit::Missing;
                Sandbox::start(&host.0.site, &self, has_cloud_init)
            };
            self.sandbox.get_or_try_init(start).await?.run(&command, &input).await
        })
    }
}

/// Boots, and serves until the power is cut.
pub(super) async fn live(host: Host, power: CancellationToken) {
    let _turn = host.0.turn.lock().await;
    let rescue_address = SocketAddr::from((host.address(), host.0.site.rescue_port.number()));
    let boot = async {
        let boot_time = host.state().config.boot_time;
        travel(boot_time).await;
        host.once(|state| (!state.config.boot_held).then_some(())).await;
        let chosen = choose(&host, &mut host.state(), &power).expect("the scratch folder can be written");
        match chosen {
            Some(chosen) => chosen,
            None => {
                arrive(&host, System::Stuck, None, &power);
                std::future::pending().await
            }
        }
    };
    let (system, running) = tokio::select! {
        chosen = boot => chosen,
        never = sshd::attend(&host, rescue_address, None, &power, || {}) => match never {},
    };

    let installed_port = host.state().config.installed_port.filter(|_| system == System::Installed);
    let address = SocketAddr::new(rescue_address.ip(), installed_port.unwrap_or(rescue_address.port()));
    let listening = || arrive(&host, system, Some(running.clone()), &power);
    tokio::join!(
        biased;
        sshd::attend(&host, address, Some(running.clone()), &power, listening),
        join_cluster(&host, &running),
    );
}

fn arrive(host: &Host, system: System, running: Option<Arc<Running>>, power: &CancellationToken) {
    let mut state = host.state();
    if !power.is_cancelled() {
        (state.system, state.running) = (system, running);
        state.ledger.record(Event::Booted(system));
        host.0.changed.send_replace(());
    }
}

async fn join_cluster(host: &Host, running: &Running) {
    let Ok(user_data) = fs::read(running.root.join(SEED).join("user-data")) else { return };
    let is_done = |state: &State| matches!(running.cloud_init(state), CloudInit::Done | CloudInit::Degraded);
    host.once(|state| is_done(state).then_some(())).await;
    // Under the lock, so that the news cannot follow that of the power being cut.
    let _state = host.state();
    if !running.stop.is_cancelled() && !running.root.join(tools::KUBELET_DISABLED).exists() {
        let (address, hostname, boot_id) = (host.address(), running.hostname(), running.boot_id.clone());
        host.0.site.announce(Change::Up(Booted { address, hostname, boot_id, user_data }));
    }
}

/// Counts down, and says whether there was anything left.
fn use_up(count: &mut u32) -> bool {
    std::mem::replace(count, count.saturating_sub(1)) > 0
}

fn choose(host: &Host, state: &mut State, power: &CancellationToken) -> Result<Option<(System, Arc<Running>)>> {
    let site = &host.0.site;
    state.config.disk_names_reversed ^= state.config.swaps_disk_names;
    if use_up(&mut state.config.failing_boots) {
        return Ok(None);
    }
    let obeys_arming = state.is_armed() && !use_up(&mut state.config.missed_rescues);
    if obeys_arming && !state.config.rescue_stays_armed {
        state.armed_until = None;
    }
    let rescue = |state: &State| {
        let root = new_rescue(site, &state.rescue_keys)?;
        Ok(Some((System::Rescue, Running::new(host, root, Some(CloudInit::Missing), power.clone()))))
    };
    if obeys_arming {
        return rescue(state);
    }
    let is_bootable = |disk: &&super::Disk| state.systems.contains_key(&disk.wwn) || disk.parts.contains(&Part::Root);
    let Some(disk) = state.config.disks.iter().find(is_bootable) else { return Ok(None) };
    let root = match state.systems.get(&disk.wwn) {
        Some(root) => root.clone(),
        None => new_root(site, "other-system", &[])?,
    };
    if use_up(&mut state.config.rescue_fallbacks) {
        return rescue(state);
    }
    let upcoming = &mut state.config.next_cloud_inits;
    let cloud_init = (!upcoming.is_empty()).then(|| upcoming.remove(0));
    start_cloud_init(&root, cloud_init.unwrap_or(state.config.cloud_init))?;
    Ok(Some((System::Installed, Running::new(host, root, cloud_init, power.clone()))))
}

fn start_cloud_init(root: &Path, outcome: CloudInit) -> Result<()> {
    if matches!(outcome, CloudInit::Missing | CloudInit::Disabled) {
        return Ok(());
    }
    let meta_data = text(root, &format!("{SEED}/meta-data"));
    if let Some(name) = meta_data.lines().find_map(|line| line.strip_prefix("local-hostname:")) {
        put(root, "etc/hostname", name)?;
    }
    let line = if outcome == CloudInit::Interrupted { "received SIGTERM, exiting\n" } else { "running modules\n" };
    put(root, CLOUD_INIT_LOG, text(root, CLOUD_INIT_LOG) + line)
}

/// A file of a system, or nothing.
pub(super) fn text(root: &Path, file: &str) -> String {
    String::from_utf8_lossy(&read(root, file).unwrap_or_default()).into_owned()
}

pub(super) fn read(root: &Path, file: &str) -> Option<Vec<u8>> {
    fs::read(root.join(file.trim_start_matches('/'))).ok()
}

/// Writes a file of a system. Its commands may have left links, which must not lead out of it.
pub(super) fn put(root: &Path, file: &str, contents: impl AsRef<[u8]>) -> Result<()> {
    let mut path = root.to_owned();
    for name in file.split('/') {
        fs::create_dir_all(&path)?;
        path.push(name);
        anyhow::ensure!(!path.is_symlink(), "{} is a link", path.display());
    }
    Ok(fs::write(path, contents)?)
}

pub(super) fn new_root(site: &Site, hostname: &str, keys: &[String]) -> Result<PathBuf> {
    let root = site.new_path();
    put(&root, "etc/hostname", hostname)?;
    put(&root, AUTHORIZED_KEYS, keys.iter().map(|key| format!("{}\n", key.trim())).collect::<String>())?;
    put(&root, &format!("sys/class/net/{}/speed", tools::INTERFACE), "1000\n")?;
    fs::create_dir(root.join(format!("sys/class/net/{}/device", tools::INTERFACE)))?;
    sandbox::furnish(&root)?;
    Ok(root)
}

pub(super) fn new_system(site: &Site, system: &Preinstalled) -> Result<PathBuf> {
    let root = new_root(site, &system.hostname, &system.authorized_keys)?;
    if !system.user_data.is_empty() {
        put(&root, &format!("{SEED}/user-data"), &system.user_data)?;
    }
    Ok(root)
}

fn new_rescue(site: &Site, keys: &[String]) -> Result<PathBuf> {
    let root = new_root(site, "rescue", keys)?;
    put(&root, super::IMAGE_PATH.trim_start_matches('/'), "an image")?;
    let installer = root.join("root/.oldroot/nfs/install");
    fs::create_dir_all(&installer)?;
    std::os::unix::fs::symlink(sandbox::STAND_IN, installer.join("installimage"))?;
    Ok(root)
}
