//! One host with all the objects around it, and answers that a test scripts.

use herdsman_api::caph::keys::annotation;
use herdsman_api::caph::{HetznerBareMetalHost, HetznerBareMetalMachine, HetznerCluster, HostError, HostState};
use herdsman_api::caph::{HostStatus, OldCondition};
use herdsman_api::capi;
use herdsman_api::core::Secret;
use herdsman_plan::caph::metal::*;
use herdsman_plan::caph::{Action, AnyObject, Settings, Write};
use herdsman_plan::fault::{CloudError, Fault};
use herdsman_plan::machine::Failure;
use herdsman_plan::reason::Cause;
use herdsman_plan::remote::*;
use herdsman_plan::standing::Standing;
use jiff::{SignedDuration, Timestamp};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub const NAME: &str = "bm-m";
pub const ROOT: &str = "eui.root";
pub const DATA: &str = "eui.data";

pub type Reply = Result<Probe, SshError>;

pub fn object<T: DeserializeOwned>(json: Value) -> T {
    serde_json::from_value(json).unwrap()
}

/// The rescue system of a boot, under the name that installimage has given it or its own.
pub fn rescue(boot: &str, hostname: &str) -> Reply {
    system(boot, hostname).map(|probe| Probe { is_rescue: true, ..probe })
}

pub fn system(boot: &str, hostname: &str) -> Reply {
    Ok(Probe {
        hostname: hostname.into(),
        boot_id: boot.into(),
        host_key: format!("key of {boot}"),
        ..Probe::default()
    })
}

pub fn silent(failure: SshFailure) -> Reply {
    Err(SshError { failure, message: format!("{failure:?}") })
}

pub fn disk(wwn: &str) -> DiskState {
    let health = DiskHealth { smart: Smart::Passed, read_kib_per_second: Some(500_000) };
    DiskState { disk: Disk { wwn: wwn.into(), ..Disk::default() }, health: Some(health), ..DiskState::default() }
}

pub fn metal(name: &str) -> HetznerBareMetalMachine {
    let pair = json!({ "name": "ssh", "key": { "name": "n", "publicKey": "pub", "privateKey": "key" } });
    object(json!({
        "metadata": { "name": name, "namespace": "ns", "uid": name },
        "spec": {
            "installImage": { "image": { "path": "/Ubuntu-2404-noble-amd64-base.tar.gz" } },
            "sshSpec": { "secretRef": pair, "portAfterInstallImage": 22 },
        },
    }))
}

pub fn free_host(name: &str) -> HetznerBareMetalHost {
    object(json!({
        "metadata": { "name": name, "namespace": "ns", "uid": name },
        "spec": { "serverID": 7, "rootDeviceHints": { "wwn": ROOT } },
    }))
}

pub fn machine() -> capi::Machine {
    object(json!({
        "spec": { "clusterName": "c", "bootstrap": { "dataSecretName": "ssh" } },
        "status": { "nodeRef": { "name": NAME } },
    }))
}

pub fn site() -> HetznerCluster {
    let credentials = json!({ "name": "ssh", "key": { "hetznerRobotUser": "n", "hetznerRobotPassword": "n" } });
    let keys = json!({ "robotRescueSecretRef": metal("m").spec.ssh_spec.secret_ref });
    object(json!({ "metadata": { "name": "c" }, "spec": { "hetznerSecretRef": credentials, "sshKeys": keys } }))
}

pub struct Rig {
    pub host: HetznerBareMetalHost,
    pub metal: HetznerBareMetalMachine,
    pub cluster: capi::Cluster,
    pub secret: Secret,
    pub settings: Settings,
    pub standing: Standing,
    pub now: Timestamp,
    around: (capi::Machine, HetznerCluster),
    memory: HostMemory,
    /// What the two doors answer.
    pub doors: (Reply, Reply),
    pub cloud_init: CloudInit,
    pub node_boot: Result<String, String>,
    pub facts: DiskFacts,
    /// How Robot fails every reset.
    pub reset_fault: Option<Fault>,
    /// The calls that succeeded, but for looks.
    pub calls: Vec<HostCall>,
    pub looks: Vec<Ask>,
}

impl Rig {
    /// A claimed host, as the original leaves it in a state.
    pub fn new(state: HostState) -> Self {
        let (mut host, mut metal) = (free_host("h"), metal("m"));
        metal.metadata.set_annotation(annotation::HOST, Some("ns/h"));
        host.spec.consumer_ref = Some(object(json!({
            "apiVersion": herdsman_api::caph::API_VERSION, "kind": "HetznerBareMetalMachine", "namespace": "ns", "name": "m",
        })));
        host.spec.status = object(json!({
            "provisioningState": state, "installImage": metal.spec.install_image, "sshSpec": metal.spec.ssh_spec,
            "userData": { "name": "ssh" }, "hetznerClusterRef": "c", "ipv4": "192.0.2.1", "rebootTypes": ["sw", "hw", "man"],
            "hardwareDetails": { "storage": [{ "wwn": ROOT }, { "wwn": DATA }] },
        }));
        let now = Timestamp::from_second(1_800_000_000).unwrap();
        Self {
            host,
            metal,
            cluster: capi::Cluster::default(),
            secret: object(
                json!({ "metadata": { "name": "ssh" }, "data": { "n": "bg==", "pub": "cA==", "key": "aw==", "value": "dg==" } }),
            ),
            settings: Settings::default(),
            standing: Standing { leading_since: now, ..Standing::default() },
            now,
            around: (machine(), site()),
            memory: HostMemory::default(),
            doors: (silent(SshFailure::Timeout), silent(SshFailure::Timeout)),
            cloud_init: CloudInit::Done,
            node_boot: Ok("old".into()),
            facts: DiskFacts { disks: vec![disk(ROOT), disk(DATA)], raids: Vec::new() },
            reset_fault: None,
            calls: Vec::new(),
            looks: Vec::new(),
        }
    }

    /// A host in a state whose last rung was sent some seconds ago.
    pub fn on_rung(state: HostState, rung: HostError, seconds_ago: i64) -> Self {
        let mut rig = Self::new(state);
        rig.host.spec.status.error_type = rung;
        // Times are stored rounded down, so a second is allowed for.
        rig.host.spec.status.reboot_triggered_at = Some((rig.now - SignedDuration::from_secs(seconds_ago + 1)).into());
        rig
    }

    pub fn status(&self) -> &HostStatus {
        &self.host.spec.status
    }

    pub fn state(&self) -> HostState {
        self.status().provisioning_state
    }

    pub fn condition(&self, kind: &str) -> &OldCondition {
        self.status().conditions.iter().find(|held| held.kind == kind).unwrap()
    }

    pub fn failure(&self) -> Option<(HostError, Cause)> {
        Some((self.status().error_type, Memo::of(&self.host).failure?))
    }

    pub fn supersede_cluster(&mut self) {
        let site = &mut self.around.1.metadata;
        site.annotations.insert(herdsman_api::keys::annotation::SUPERSEDED.into(), site.uid.clone());
    }

    pub fn forbid_ssh(&mut self) {
        self.host.spec.status.ssh_spec.as_mut().unwrap().no_ssh_after_install_image = true;
    }

    pub fn answer(&mut self, reply: Reply) {
        self.doors = (reply.clone(), reply);
    }

    /// The calls that change something, in short.
    pub fn acts(&self) -> Vec<String> {
        let short = |call: &HostCall| match call {
            HostCall::Robot(RobotCall::Reset(kind, _)) => Some(kind.to_string()),
            HostCall::Robot(call @ (RobotCall::Arm(_) | RobotCall::Disarm | RobotCall::Rename(_))) => {
                Some(format!("{:?}", RobotKind::from(call)))
            }
            HostCall::Robot(_)
            | HostCall::Look(_)
            | HostCall::Shell(_, _, ShellCall::Hardware | ShellCall::Disks(_)) => None,
            HostCall::Shell(_, _, call) => Some(format!("{:?}", ShellKind::from(call))),
        };
        self.calls.iter().filter_map(short).collect()
    }

    /// A new process takes over.
    pub fn restart(&mut self) {
        self.now += SignedDuration::from_micros(1);
        (self.memory, self.standing.leading_since) = (HostMemory::default(), self.now);
    }

    /// Makes one plan and carries it out. Gives the time of the next, unless only a change would call for one.
    pub fn step(&mut self) -> Option<Timestamp> {
        self.now += SignedDuration::from_micros(1);
        self.memory.follow(&self.host);
        let secret = Some(&self.secret);
        let view = HostView {
            host: &self.host,
            consumer: Some(&self.metal),
            machine: Some(&self.around.0),
            cluster: Some(&self.cluster),
            site: Some(&self.around.1),
            credentials: secret,
            rescue_key: secret,
            system_key: secret,
            bootstrap: secret,
            memory: &self.memory,
            settings: &self.settings,
            standing: &self.standing,
        };
        let mut plan = plan_host(&view, self.now);
        assert!(plan.actions.len() <= 1, "{:?}", plan.actions);
        match plan.actions.pop() {
            None => return plan.wake_at,
            Some(Action::Write(Write::Update(AnyObject::Host(host)))) => self.host = *host,
            Some(Action::Call(call)) => {
                self.memory.begin(&call, self.now);
                let outcome = self.reply(call);
                self.memory.end(outcome, self.now);
            }
            Some(other) => panic!("{other:?}"),
        }
        Some(self.now)
    }

    /// Does all that is due within some seconds.
    pub fn run(&mut self, seconds: i64) -> &mut Self {
        let end = self.now + SignedDuration::from_secs(seconds) + SignedDuration::from_millis(100);
        for _ in 0..20_000 {
            match self.step() {
                Some(next) if next <= end => self.now = self.now.max(next),
                _ => {
                    self.now = end;
                    return self;
                }
            }
        }
        panic!("the plans never settle: {:?}", self.host);
    }

    fn reply(&mut self, call: HostCall) -> Result<Answer, Failure> {
        let answer = match &call {
            HostCall::Look(ask) => {
                self.looks.push(ask.clone());
                return Ok(Answer::Look(Box::new(Sighting {
                    rescue: ask.rescue.then(|| self.doors.0.clone()),
                    system: ask.system.then(|| self.doors.1.clone()),
                    cloud_init: (ask.cloud_init && self.doors.1.is_ok()).then(|| self.cloud_init.clone()),
                    node_boot: ask.node.as_ref().map(|_| self.node_boot.clone()),
                })));
            }
            HostCall::Robot(RobotCall::Reset(..)) => match self.reset_fault {
                Some(fault) => return Err(CloudError::new(fault, "no").into()),
                None => Answer::Done,
            },
            HostCall::Robot(RobotCall::Server) => Answer::Server(RobotServer {
                number: 7,
                ipv4: "192.0.2.1".parse().ok(),
                ipv6: "2001:db8::1".parse().ok(),
            }),
            HostCall::Robot(RobotCall::Key(_)) => Answer::Key(RobotKey { name: "n".into(), fingerprint: "aa".into() }),
            HostCall::Robot(RobotCall::ResetTypes) => {
                Answer::ResetTypes(vec![ResetType::Software, ResetType::Hardware])
            }
            HostCall::Robot(RobotCall::Rescue) => Answer::Rescue(Rescue::Armed),
            HostCall::Shell(_, _, ShellCall::Hardware) => Answer::Hardware(Hardware {
                nics: vec![Nic { address: "192.0.2.1/26".into(), ..Nic::default() }],
                disks: self.facts.disks.iter().map(|state| state.disk.clone()).collect(),
                ..Hardware::default()
            }),
            HostCall::Shell(_, _, ShellCall::Disks(_)) => Answer::Disks(self.facts.clone()),
            HostCall::Shell(_, _, ShellCall::Wipe(..)) => {
                self.facts.raids.clear();
                Answer::Done
            }
            HostCall::Shell(_, _, ShellCall::Install(..)) => {
                self.jobs().install = Progress::Running;
                Answer::Done
            }
            HostCall::Shell(_, _, ShellCall::ImageCommand(..)) => {
                self.jobs().image_command = Progress::Running;
                Answer::Done
            }
            _ => Answer::Done,
        };
        self.calls.push(call);
        Ok(answer)
    }

    /// The jobs of the rescue system that answers.
    pub fn jobs(&mut self) -> &mut Jobs {
        &mut self.doors.0.as_mut().unwrap().jobs
    }
}
