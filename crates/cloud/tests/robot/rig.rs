//! Hosts to work on, and shorthands for the work.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use herdsman_cloud::{Authority, Shell, SshKey, SshTimeouts};
use herdsman_plan::fence::{self, Act, Clearance, Warrant};
use herdsman_plan::remote::*;
use herdsman_plan::standing::Standing;
use herdsman_plan::vm::{Look, Vm};
use herdsman_sim::host::{Host, HostConfig, Hosts, IMAGE_PATH, KeyPair, System};
use herdsman_sim::process::Scratch;
use herdsman_sim::wait::{PATIENCE, eventually};
use jiff::{SignedDuration, Timestamp};

pub const SERVER: &str = "1001";
pub const HOSTNAME: &str = "bm-worker-1";
pub const BOOTSTRAP: &[u8] = b"#cloud-config\ntoken: very-secret-join-token\n";

pub const PATIENT: SshTimeouts = SshTimeouts {
    connect: PATIENCE,
    login: PATIENCE,
    command: PATIENCE,
    long_command: PATIENCE,
    disks: Duration::ZERO,
};

pub fn allowed() -> Authority {
    Arc::new(|| true)
}

pub fn deposed() -> Authority {
    Arc::new(|| false)
}

fn clearance_until<A: Act>(id: &str, hours: i64) -> Clearance<A> {
    let at = Timestamp::now() + SignedDuration::from_hours(hours);
    let look = Look { saw: Some(Vm { id: id.into(), ..Vm::default() }), at };
    fence::clear(Warrant::Person(None), id, Some(&look), &Standing::default(), at).unwrap()
}

pub fn cleared<A: Act>(id: &str) -> Clearance<A> {
    clearance_until(id, 1)
}

pub fn lapsed<A: Act>(id: &str) -> Clearance<A> {
    clearance_until(id, -1)
}

pub fn parse(pair: &KeyPair) -> SshKey {
    SshKey::parse("key", pair.private.as_bytes()).unwrap()
}

pub fn target(address: impl Into<SocketAddr>) -> SshTarget {
    SshTarget { server_id: SERVER.into(), address: address.into() }
}

pub fn failure<T: std::fmt::Debug>(result: Result<T, SshError>) -> SshFailure {
    result.unwrap_err().failure
}

pub fn cause(progress: Progress) -> String {
    let Progress::Failed(cause) = progress else { panic!("{progress:?} is no failure") };
    cause
}

pub fn partition(mount: &str, file_system: &str, size: &str) -> Partition {
    Partition { mount: mount.into(), file_system: file_system.into(), size: size.into() }
}

pub fn install(wwns: &[String]) -> Install {
    Install {
        wwns: wwns.into(),
        hostname: HOSTNAME.into(),
        layout: Layout {
            partitions: vec![partition("/boot", "ext4", "1024M"), partition("/", "ext4", "all")],
            ..Layout::default()
        },
        image: ImageSource::Path(IMAGE_PATH.into()),
        post_install_script: "".into(),
        bootstrap_data: BOOTSTRAP.into(),
    }
}

/// One host, and the key that its rescue system accepts.
pub struct Rig {
    pub hosts: Hosts,
    pub host: Host,
    pub key: SshKey,
    pub scratch: Scratch,
}

/// A connection, and the boot that it leads to.
pub struct Visit {
    pub shell: Shell,
    pub boot: String,
}

impl Rig {
    pub async fn new(config: HostConfig) -> Self {
        let hosts = Hosts::start().await.unwrap();
        let host = hosts.add(config).unwrap();
        Self { hosts, host, key: parse(&KeyPair::generate()), scratch: Scratch::new().unwrap() }
    }

    pub fn target(&self) -> SshTarget {
        target((self.host.address(), self.hosts.rescue_port()))
    }

    /// Boots a fresh rescue system.
    pub async fn rescue(&self) -> Visit {
        self.host.arm_rescue([self.key.public_key()]);
        self.host.restart();
        self.visit(System::Rescue).await
    }

    /// Waits for a system and logs in.
    pub async fn visit(&self, system: System) -> Visit {
        self.host.until(system).await;
        Visit::to(&self.target(), &self.key).await
    }

    pub async fn say(&self, script: &str) -> String {
        self.host.run(script).await.unwrap().text()
    }

    pub fn program(&self, name: &str, text: &str) -> Program {
        Program(self.scratch.write(name, text).unwrap())
    }

    pub fn written(&self) -> Vec<String> {
        self.host.ledger().written().into_iter().collect()
    }

    #[track_caller]
    pub fn assert_no_command_line_has(&self, secrets: &[&str]) {
        let ledger = self.host.ledger();
        for secret in secrets {
            assert!(!ledger.commands().iter().any(|command| command.contains(secret)), "{secret}");
        }
    }
}

impl Visit {
    pub async fn to(target: &SshTarget, key: &SshKey) -> Self {
        let shell = Shell::connect(target, key, None, PATIENT).await.unwrap();
        Self { boot: shell.probe().await.unwrap().boot_id, shell }
    }

    pub async fn jobs(&self) -> Jobs {
        self.shell.probe().await.unwrap().jobs
    }

    /// Waits until a job that has been started ends.
    pub async fn outcome(&self, job: fn(Jobs) -> Progress) -> Progress {
        eventually("the job ends", async || Some(job(self.jobs().await)).filter(|now| *now != Progress::Running)).await
    }

    pub async fn start_install(&self, install: &Install) -> Result<(), SshError> {
        self.shell.start_install(&self.boot, install, cleared(SERVER), &allowed()).await
    }

    pub async fn install(&self, install: &Install) -> Progress {
        self.start_install(install).await.unwrap();
        self.outcome(|jobs| jobs.install).await
    }

    pub async fn wipe(&self, wwns: &[String]) -> Result<(), SshError> {
        self.shell.wipe(&self.boot, &WipeDisks::Wwns(wwns.into()), cleared(SERVER), &allowed()).await
    }

    pub async fn reboot(&self) {
        self.shell.reboot(&self.boot, cleared(SERVER), &allowed()).await.unwrap();
    }
}
