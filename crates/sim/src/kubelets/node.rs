//! The Node of an instance, as its kubelet and the node controller write it.

use anyhow::Result;
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::cluster::{Cluster, Object, unless_missing};
use crate::ec2::Instance;
use crate::kind::Kind;
use crate::wait::retry;

const UNREACHABLE: &str = "node.kubernetes.io/unreachable";

/// Type, status and reason.
const HEALTHY: [(&str, &str, &str); 4] = [
    ("MemoryPressure", "False", "KubeletHasSufficientMemory"),
    ("DiskPressure", "False", "KubeletHasNoDiskPressure"),
    ("PIDPressure", "False", "KubeletHasSufficientPID"),
    ("Ready", "True", "KubeletReady"),
];

/// A time as Kubernetes writes it.
pub(crate) fn stamp(time: Timestamp) -> String {
    format!("{time:.0}")
}

pub(super) fn condition(kind: &str, status: &str, reason: &str, since: Timestamp) -> Value {
    json!({
        "type": kind,
        "status": status,
        "reason": reason,
        "message": format!("{kind} is {status}"),
        "lastHeartbeatTime": stamp(Timestamp::now()),
        "lastTransitionTime": stamp(since),
    })
}

pub(crate) fn conditions(reachable: bool) -> [Value; 4] {
    HEALTHY.map(|(kind, status, reason)| match reachable {
        true => condition(kind, status, reason, Timestamp::now()),
        false => condition(kind, "Unknown", "NodeStatusUnknown", Timestamp::now()),
    })
}

fn provider_id(instance: &Instance) -> String {
    match instance.id.parse::<u64>() {
        Ok(server) => format!("hcloud://{server}"),
        Err(_) => format!("aws:///{}/{}", instance.zone, instance.id),
    }
}

/// A Ready Node of about the size of a real one, most of which is its list of images.
pub fn manifest(instance: &Instance, taints: &[Value]) -> Value {
    let name = &instance.private_dns_name;
    let resources = json!({"cpu": "2", "memory": "7934440Ki", "ephemeral-storage": "50Gi", "pods": "110"});
    let image = |number: u64| {
        let name = format!("registry.example/system/component-{number}");
        json!({
            "names": [format!("{name}@sha256:{number:064x}"), format!("{name}:v1.{number}.0")],
            "sizeBytes": 20_000_000 * number,
        })
    };
    json!({
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {
            "name": name,
            "labels": {
                "kubernetes.io/arch": "amd64",
                "kubernetes.io/hostname": name,
                "kubernetes.io/os": "linux",
                "node.kubernetes.io/instance-type": instance.instance_type,
                "topology.kubernetes.io/region": instance.region,
                "topology.kubernetes.io/zone": instance.zone,
            },
            "annotations": {"volumes.kubernetes.io/controller-managed-attach-detach": "true"},
        },
        "spec": {"providerID": provider_id(instance), "taints": taints},
        "status": {
            "conditions": conditions(true),
            "capacity": resources,
            "allocatable": resources,
            "addresses": [
                {"type": "InternalIP", "address": instance.private_ip},
                {"type": "InternalDNS", "address": name},
                {"type": "Hostname", "address": name},
            ],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": 10250}},
            "images": (1..=15).map(image).collect::<Vec<_>>(),
            "nodeInfo": {
                "architecture": "amd64",
                "bootID": format!("{:032x}", rand::random::<u128>()),
                "containerRuntimeVersion": "containerd://2.1.4",
                "kernelVersion": "6.12.48",
                "kubeletVersion": "v1.34.3",
                "machineID": instance.id,
                "operatingSystem": "linux",
                "osImage": "Simulated Linux",
                "systemUUID": instance.id,
            },
        },
    })
}

/// Marks an instance's Node, if it still has one, as silent or as heard from again.
pub(super) async fn set_reachable(cluster: &Cluster, instance: &Instance, reachable: bool) -> Result<()> {
    let name = &instance.private_dns_name;
    retry(|| async {
        let node = cluster.get(Kind::NODE, name).await?;
        let Some(node) = node.filter(|node| node["spec"]["providerID"] == provider_id(instance)) else {
            return Ok(());
        };
        let mut taints = node.items("/spec/taints").to_vec();
        taints.retain(|taint| taint["key"] != UNREACHABLE);
        if !reachable {
            taints.push(json!({"key": UNREACHABLE, "effect": "NoSchedule"}));
        }
        let spec = json!({
            "metadata": {"resourceVersion": node["metadata"]["resourceVersion"]},
            "spec": {"taints": taints},
        });
        unless_missing(cluster.patch(Kind::NODE, name, &spec).await)?;

        // A condition that stays as it is keeps its transition time.
        let mut changed = conditions(reachable).to_vec();
        changed.retain(|new| {
            let old = node.condition(new.text("/type"));
            old.is_none_or(|old| old["status"] != new["status"])
        });
        if !changed.is_empty() {
            let status = json!({"status": {"conditions": changed}});
            unless_missing(cluster.merge_status(Kind::NODE, name, &status).await)?;
        }
        if !reachable {
            super::pods::mark_unready(cluster, name).await?;
        }
        Ok(())
    })
    .await
}
