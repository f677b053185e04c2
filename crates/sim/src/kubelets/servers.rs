//! Kubelets on the servers of a simulated Hetzner Cloud.

use anyhow::Result;
use tokio::sync::mpsc;

use super::{KubeletConfig, Kubelets};
use crate::control_plane::Access;
use crate::ec2::{Instance, InstanceState};
use crate::hcloud::{Hcloud, Server, ServerStatus, System};

impl Kubelets {
    /// Gives a kubelet to every server of a project. Rules see each as an instance with the server's ID and labels.
    pub fn on_servers(target: &Access, cloud: &Hcloud, config: KubeletConfig) -> Result<Self> {
        let (mut servers, (sender, instances)) = (cloud.subscribe(), mpsc::unbounded_channel());
        tokio::spawn(async move {
            while let Some(server) = servers.recv().await
                && sender.send(instance(server)).is_ok()
            {}
        });
        Self::start(target, instances, config)
    }
}

fn instance(server: Server) -> Instance {
    let state = match server.status {
        ServerStatus::Deleted => InstanceState::Terminated,
        _ if server.runs(System::Disk) => InstanceState::Running,
        _ => InstanceState::Stopped,
    };
    let blank = Instance::tagged(server.labels);
    Instance {
        id: server.id.to_string(),
        region: server.location.clone(),
        zone: server.location,
        instance_type: server.server_type,
        private_dns_name: server.name,
        private_ip: server.ipv4.unwrap_or(blank.private_ip),
        user_data: server.user_data,
        state,
        ..blank
    }
}
