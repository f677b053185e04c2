//! Making a host's calls. Each runs as a task of its own, so no host waits for another.

use std::net::{IpAddr, SocketAddr};

use herdsman_api::caph::{HetznerBareMetalHost, KeyPairReference};
use herdsman_api::core::{Node, SecretBytes};
use herdsman_cloud::{Robot, Shell, SshKey};
use herdsman_plan::caph::Call;
use herdsman_plan::caph::metal::{Answer, Ask, Door, HostCall, HostView, RobotCall, ShellCall, Sighting};
use herdsman_plan::fault::Fault;
use herdsman_plan::machine::Failure;
use herdsman_plan::reason::{Cause, Reason};
use herdsman_plan::remote::{SshError, SshFailure, SshTarget};
use jiff::Timestamp;

use super::lines::{Line, Lines, Way};
use crate::caph::acts::Mandate;
use crate::caph::engine::{Engine, Key};
use crate::caph::workloads::PATIENCE;
use crate::cluster::{Cluster, within};

/// A door's port and key pair, with the name under which Robot is to store the key.
struct Entrance {
    port: u16,
    name: String,
    key: Result<SshKey, Reason>,
}

/// All that a call needs from the caches.
pub struct Errand {
    server: u64,
    address: Option<IpAddr>,
    robot: Result<Robot, Reason>,
    rescue: Entrance,
    system: Entrance,
    workload: Option<Cluster>,
    registry_token: Option<SecretBytes>,
    mandate: Mandate,
}

impl Engine {
    pub(super) fn errand(&self, view: &HostView) -> Option<Errand> {
        let (host, site, options) = (view.host, view.site?, &self.shared.options);
        let namespace = &host.metadata.namespace;
        let entrance = |port, field, pair: &KeyPairReference| {
            let name = self.world.secrets.get_in(namespace, &pair.name).and_then(|secret| secret.text(&pair.key.name));
            Entrance { port, name: name.unwrap_or_default().into(), key: self.private_key(namespace, field, pair) }
        };
        let (keys, ssh) = (&site.spec.credentials.key, host.spec.status.ssh_spec.clone().unwrap_or_default());
        let login = |key| view.credentials.and_then(|secret| secret.data.get(key)).cloned().unwrap_or_default();
        let robot = self.shared.clouds.robot(&login(&keys.hetzner_robot_user), &login(&keys.hetzner_robot_password));
        let port = Some(ssh.port_after_install_image).filter(|&port| port != 0).unwrap_or(22);
        Some(Errand {
            server: host.spec.server_id,
            address: host.spec.status.ipv4.parse().ok(),
            robot: robot.map_err(|invalid| Reason::new(Cause::CredentialsRefused, invalid.to_string())),
            rescue: entrance(options.settings.rescue_port, "robotRescueSecretRef", &site.spec.ssh_keys.rescue),
            system: entrance(port, "sshSpec.secretRef", &ssh.secret_ref),
            workload: self.workload_of(site).map(|workload| workload.cluster.clone()),
            registry_token: options.registry_token.clone(),
            mandate: self.mandate(host, site),
        })
    }

    pub(super) fn call_for_host(
        &mut self,
        key: &Key,
        host: &HetznerBareMetalHost,
        errand: Errand,
        call: HostCall,
    ) -> Option<()> {
        let (key, uid, kind) = (key.clone(), host.metadata.uid.clone(), call.kind());
        let tended = self.hosts.get_mut(&uid)?;
        tended.memory.begin(&call, Timestamp::now());
        let mut lines = std::mem::take(&mut tended.lines);
        let work = async move { (Box::pin(errand.run(call, &mut lines)).await, lines) };
        self.tasks.spawn(work, move |engine, (outcome, lines)| {
            if let Some(failure) = outcome.as_ref().err().filter(|failure| !failure.is_wait()) {
                tracing::debug!(host = &*key.name, call = ?kind, "{}", failure.reason);
            }
            if let Some(tended) = engine.hosts.get_mut(&uid) {
                tended.memory.end(outcome, Timestamp::now());
                tended.lines = lines;
                engine.agenda.touch(key);
            }
        });
        Some(())
    }
}

impl Errand {
    async fn run(&self, call: HostCall, lines: &mut Lines) -> Result<Answer, Failure> {
        // A reset cuts connections without a word, which would only show after a timeout.
        let reboots =
            matches!(call, HostCall::Robot(RobotCall::Reset(..)) | HostCall::Shell(_, _, ShellCall::Reboot(_)));
        let outcome = match call {
            HostCall::Robot(call) => self.ask_robot(call).await,
            HostCall::Look(ask) => Ok(Answer::Look(Box::new(self.look(&ask, lines).await))),
            HostCall::Shell(door, boot, call) => {
                let line =
                    if door == Door::Rescue || self.has_one_door() { &mut lines.rescue } else { &mut lines.system };
                async { self.work(line.pinned(&self.way(door)?, &boot.host_key).await?, &boot.id, call).await }.await
            }
        };
        if reboots || outcome.is_err() {
            *lines = Lines::default();
        }
        outcome
    }

    fn entrance(&self, door: Door) -> &Entrance {
        if door == Door::Rescue { &self.rescue } else { &self.system }
    }

    fn way(&self, door: Door) -> Result<Way, SshError> {
        let (entrance, failed) = (self.entrance(door), |failure, message| SshError { failure, message });
        let address = self.address.ok_or_else(|| failed(SshFailure::Other, "spec.status.ipv4 is no address".into()))?;
        let key = entrance.key.clone().map_err(|reason| failed(SshFailure::KeyRejected, reason.detail))?;
        let target = SshTarget { server_id: self.server.to_string(), address: SocketAddr::new(address, entrance.port) };
        Ok(Way { target, key })
    }

    fn has_one_door(&self) -> bool {
        self.way(Door::Rescue).is_ok_and(|rescue| self.way(Door::System).is_ok_and(|system| system.is_same(&rescue)))
    }

    async fn look(&self, ask: &Ask, lines: &mut Lines) -> Sighting {
        let knock = async |is_asked: bool, door, line: &mut Line| match is_asked {
            true => Some(async { line.probe(&self.way(door)?).await }.await),
            false => None,
        };
        let is_one = self.has_one_door();
        let (rescue, system, node_boot) = tokio::join!(
            knock(ask.rescue || (ask.system && is_one), Door::Rescue, &mut lines.rescue),
            knock(ask.system && !is_one, Door::System, &mut lines.system),
            self.node_boot(ask.node.as_deref()),
        );
        let (system, line) = match is_one {
            true => (rescue.clone().filter(|_| ask.system), &mut lines.rescue),
            false => (system, &mut lines.system),
        };
        let cloud_init = match &system {
            Some(Ok(probe)) if ask.cloud_init && !probe.is_rescue => {
                async { line.pinned(&self.way(Door::System)?, &probe.host_key).await?.cloud_init().await }.await.ok()
            }
            _ => None,
        };
        Sighting { rescue: rescue.filter(|_| ask.rescue), system, cloud_init, node_boot }
    }

    async fn node_boot(&self, name: Option<&str>) -> Option<Result<String, String>> {
        let (name, Some(workload)) = (name?, &self.workload) else {
            return Some(Err("it has not answered yet".into()));
        };
        let node = within(PATIENCE, workload.get::<Node>("", name)).await.map_err(|error| error.to_string());
        Some(node.map(|node| node.map_or_default(|node| node.status.node_info.boot_id)))
    }

    async fn ask_robot(&self, call: RobotCall) -> Result<Answer, Failure> {
        let robot = self
            .robot
            .as_ref()
            .map_err(|reason| Failure { reason: reason.clone(), fault: Some(Fault::Credentials) })?;
        let (server, mandate) = (self.server, &self.mandate);
        match call {
            RobotCall::Server => return Ok(Answer::Server(robot.server(server).await?)),
            RobotCall::ResetTypes => return Ok(Answer::ResetTypes(robot.reset_types(server).await?)),
            RobotCall::Rescue => return Ok(Answer::Rescue(robot.rescue(server).await?)),
            RobotCall::Key(door) => {
                let Entrance { name, key, .. } = self.entrance(door);
                let key = key
                    .as_ref()
                    .map_err(|reason| Failure { reason: reason.clone(), fault: Some(Fault::KeyMissing) })?;
                return Ok(Answer::Key(robot.ensure_key(name, key, &mandate.confirm().await?).await?));
            }
            RobotCall::Arm(fingerprint) => robot.arm_rescue(server, &fingerprint, &mandate.confirm().await?).await?,
            RobotCall::Disarm => robot.disarm_rescue(server, &mandate.confirm().await?).await?,
            RobotCall::Rename(name) => robot.rename(server, &name, &mandate.confirm().await?).await?,
            RobotCall::Reset(kind, clearance) => {
                let authority = mandate.confirm_act(&clearance).await?;
                robot.reset(kind, clearance, &authority).await?;
            }
        }
        Ok(Answer::Done)
    }

    async fn work(&self, shell: &Shell, boot: &str, call: ShellCall) -> Result<Answer, Failure> {
        let (mandate, token) = (&self.mandate, self.registry_token.as_ref());
        let authority = match &call {
            ShellCall::Hardware => return Ok(Answer::Hardware(shell.hardware().await?)),
            ShellCall::Disks(wwns) => return Ok(Answer::Disks(shell.disk_facts(boot, wwns).await?)),
            ShellCall::Reboot(clearance) => mandate.confirm_act(clearance).await?,
            ShellCall::Wipe(_, clearance)
            | ShellCall::Install(_, clearance)
            | ShellCall::ImageCommand(_, clearance)
            | ShellCall::Deprovision(clearance) => mandate.confirm_act(clearance).await?,
            ShellCall::PreProvision(_) | ShellCall::Download(_) | ShellCall::CleanCloudInit => {
                mandate.confirm().await?
            }
        };
        match call {
            ShellCall::Hardware | ShellCall::Disks(_) => {}
            ShellCall::PreProvision(program) => shell.start_pre_provision(boot, &program, &authority).await?,
            ShellCall::Wipe(disks, clearance) => shell.wipe(boot, &disks, clearance, &authority).await?,
            ShellCall::Download(image) => shell.start_download(boot, &image, token, &authority).await?,
            ShellCall::Install(install, clearance) => {
                shell.start_install(boot, &install, clearance, &authority).await?
            }
            ShellCall::ImageCommand(command, clearance) => {
                shell.start_image_command(boot, &command, token, clearance, &authority).await?;
            }
            ShellCall::CleanCloudInit => shell.clean_cloud_init(boot, &authority).await?,
            ShellCall::Reboot(clearance) => shell.reboot(boot, clearance, &authority).await?,
            ShellCall::Deprovision(clearance) => shell.deprovision(boot, clearance, &authority).await?,
        }
        Ok(Answer::Done)
    }
}
