//! `herdsman explain`: why one object is as it is.

pub mod hetzner;
mod ladder;
pub mod report;
mod text;

use anyhow::{Context, bail, ensure};
use clap::Args;
use herdsman_api::core::Node;
use herdsman_api::mcm::Machine;
use herdsman_api::{Meta, Object};
use herdsman_control::inspect::{Inspector, Snapshot};
use herdsman_plan::machine::node_of;
use jiff::Timestamp;

use self::report::Explanation;
use super::{Common, nothing_in};

const MCM_GROUP: &str = "machine.sapcloud.io";
const CONSOLE_LINES: usize = 40;

/// The flags of `herdsman explain`.
#[derive(Args)]
pub struct Flags {
    /// KIND/NAME, or KIND and then NAME. The kinds are machine (mc), machineset (mcs),
    /// machinedeployment (mcd), machineclass (mcc), node (no), cluster (hccl), hcloudmachine (hcma),
    /// hetznerbaremetalmachine (hbmm) and host (hbmh)
    #[arg(value_name = "KIND/NAME")]
    object: String,
    /// The name, if it is not joined to the kind
    name: Option<String>,
    /// Also fetch the end of the VM's console output, which can hold secrets
    #[arg(long)]
    console: bool,
    #[command(flatten)]
    common: Common,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Machine,
    Set,
    Deployment,
    Class,
    Node,
    Hetzner(hetzner::Kind),
}

impl Kind {
    /// Both APIs have machines and Nodes. Cluster API's are meant if only they have the name.
    fn in_view(self, name: &str, Snapshot { machines, hetzner: all, .. }: &Snapshot) -> Self {
        let has_name = |meta: &Meta| meta.name == name;
        let mut theirs = all
            .machines
            .iter()
            .map(Object::meta)
            .chain(all.servers.iter().map(Object::meta))
            .chain(all.metals.iter().map(Object::meta));
        match self {
            Self::Machine if !machines.iter().map(Object::meta).any(has_name) && theirs.any(has_name) => {
                Self::Hetzner(hetzner::Kind::Machine)
            }
            Self::Node
                if machines.iter().all(|machine| machine.node_name() != Some(name))
                    && all.machines.iter().any(|machine| machine.status.node_ref.name == name) =>
            {
                Self::Hetzner(hetzner::Kind::Node)
            }
            kind => kind,
        }
    }
}

impl Flags {
    fn object(&self) -> anyhow::Result<(Kind, &str)> {
        let (kind, name) = match (self.object.split_once('/'), &self.name) {
            (Some((kind, name)), None) if !name.is_empty() => (kind, name),
            (None, Some(name)) if !name.is_empty() => (self.object.as_str(), name.as_str()),
            _ => bail!("name one object, as in machine/NAME or machine NAME"),
        };
        // `kubectl get -o name` adds the API group.
        let lower = kind.to_lowercase();
        let kind = match lower.split_once('.').unwrap_or((&lower, "")) {
            ("machine" | "machines", "cluster.x-k8s.io") | ("ma", _) => Kind::Hetzner(hetzner::Kind::Machine),
            ("machine" | "machines" | "mc", _) => Kind::Machine,
            ("machineset" | "machinesets" | "mcs" | "set", "" | MCM_GROUP) => Kind::Set,
            ("machinedeployment" | "machinedeployments" | "mcd" | "deployment" | "pool", "" | MCM_GROUP) => {
                Kind::Deployment
            }
            ("machineclass" | "machineclasses" | "mcc" | "class", _) => Kind::Class,
            ("node" | "nodes" | "no", _) => Kind::Node,
            (other, _) => Kind::Hetzner(hetzner::Kind::named(other).with_context(|| {
                format!(
                    "unknown kind {kind:?}; use machine, machineset, machinedeployment, machineclass, node, cluster, \
                     hcloudmachine, hetznerbaremetalmachine or host"
                )
            })?),
        };
        Ok((kind, name))
    }
}

pub async fn run(flags: Flags) -> anyhow::Result<()> {
    let (kind, name) = flags.object()?;
    ensure!(!flags.console || matches!(kind, Kind::Machine | Kind::Node), "--console needs a machine or a node");
    let inspector = flags.common.connect().await?;
    let (snapshot, now, namespace) = (&inspector.snapshot().await?, Timestamp::now(), inspector.namespace());
    let (machine, node) = match kind.in_view(name, snapshot) {
        Kind::Hetzner(kind) => {
            ensure!(!flags.console, "Hetzner keeps no console output");
            return flags.common.show(&hetzner::explain(kind, name, namespace, snapshot, now)?);
        }
        Kind::Deployment => {
            return flags.common.show(&Explanation::of_deployment(
                find(&snapshot.deployments, name, namespace)?,
                snapshot,
                now,
            ));
        }
        Kind::Set => {
            return flags.common.show(&Explanation::of_set(find(&snapshot.sets, name, namespace)?, snapshot, now));
        }
        Kind::Class => {
            return flags.common.show(&Explanation::of_class(find(&snapshot.classes, name, namespace)?, snapshot, now));
        }
        Kind::Machine => {
            let machine = find(&snapshot.machines, name, namespace)?;
            (machine, own_node(&inspector, machine).await)
        }
        Kind::Node => match machine_of_node(&inspector, snapshot, name).await? {
            (Some(machine), node) => (machine, node),
            (None, Some(node)) if !flags.console => return flags.common.show(&Explanation::of_node(&node, namespace)),
            (None, Some(_)) => bail!("--console needs a Machine, and none stands for Node {name}"),
            (None, None) => bail!(
                "Node {name} is not in view (see --target-kubeconfig), and there is {}",
                nothing_in(namespace, "Machine for it")
            ),
        },
    };
    let mut explanation = Explanation::of_machine(machine, node.as_ref(), snapshot, now);
    let console = if flags.console { Some(console(&inspector, snapshot, machine).await) } else { None };
    explanation.console = console.as_ref().and_then(|fetched| fetched.as_ref().ok()).map(|output| tail(output));
    // The explanation is worth having even if the console is not to be had.
    flags.common.show(&explanation)?;
    console.transpose().map(drop).context("cannot fetch the console output")
}

fn find<'a, T: Object>(objects: &'a [T], name: &str, namespace: Option<&str>) -> anyhow::Result<&'a T> {
    let what = format!("{} {name}", T::KIND.name);
    only(objects.iter().filter(|object| object.name() == name), |it| it.meta(), &what)?
        .with_context(|| nothing_in(namespace, &what))
}

fn only<T>(found: impl Iterator<Item = T>, meta: impl Fn(&T) -> &Meta, what: &str) -> anyhow::Result<Option<T>> {
    let mut found: Vec<_> = found.collect();
    let places: Vec<_> = found.iter().map(meta).map(|meta| format!("{}/{}", meta.namespace, meta.name)).collect();
    ensure!(found.len() < 2, "there is more than one {what}: {}; name one with -n", places.join(", "));
    Ok(found.pop())
}

/// The Machine has a copy of what matters, so a Node that is out of reach is no error.
async fn own_node(inspector: &Inspector, machine: &Machine) -> Option<Node> {
    let node = inspector.node(machine.node_name()?).await.ok()??;
    node_of(machine, None, None, Some(&node)).cloned()
}

/// Goes by the Node's VM. The name has to do if the Node is out of reach, gone or not there yet.
async fn machine_of_node<'a>(
    inspector: &Inspector,
    snapshot: &'a Snapshot,
    name: &str,
) -> anyhow::Result<(Option<&'a Machine>, Option<Node>)> {
    let (read, what) = (inspector.node(name).await, format!("Machine for Node {name}"));
    if let Ok(Some(node)) = &read {
        let is_its = |machine: &&Machine| node_of(machine, None, None, Some(node)).is_some();
        return Ok((only(snapshot.machines.iter().filter(is_its), |it| it.meta(), &what)?, read?));
    }
    match only(snapshot.machines.iter().filter(|machine| machine.node_name() == Some(name)), |it| it.meta(), &what)? {
        Some(machine) => Ok((Some(machine), None)),
        None => Ok((None, read?)),
    }
}

async fn console(inspector: &Inspector, snapshot: &Snapshot, machine: &Machine) -> anyhow::Result<String> {
    let (vm_id, name) = (machine.vm_id().context("the machine has no VM yet")?, &machine.spec.class.name);
    let mut classes = snapshot.classes.iter().filter(|class| class.metadata.namespace == machine.metadata.namespace);
    let class =
        classes.find(|class| class.name() == name).with_context(|| format!("there is no MachineClass {name}"))?;
    Ok(inspector.console(class, vm_id).await?)
}

/// The last lines, without the escape sequences that a boot is full of.
pub fn tail(output: &str) -> Vec<String> {
    let plain = |line| anstream::adapter::strip_str(line).to_string().trim_end().to_owned();
    let mut lines: Vec<_> = output.trim_end().lines().rev().take(CONSOLE_LINES).map(plain).collect();
    lines.reverse();
    lines
}
