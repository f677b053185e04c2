//! Reading the pods of some Nodes live, in whichever way costs the API server less.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::{StreamExt, stream};
use herdsman_api::core::{PersistentVolume, PersistentVolumeClaim, Pod};
use herdsman_cloud::Access;
use herdsman_plan::machine::{HostedPod, Volume};

use crate::cluster::{ApiError, Cluster, Filter, Listing, PAGE_SIZE};

/// Fewer Nodes than this are read one by one without asking how many pods there are.
const FEW: usize = 4;
/// About what a server takes for a full page of pods.
const PAGE_TIME: Duration = Duration::from_millis(100);
const NODES_AT_ONCE: usize = 8;

/// What each claim, by namespace and name, has turned out to be.
pub type Claims = HashMap<(String, String), Option<Volume>>;

/// A Node whose pods are wanted.
pub struct Order {
    pub machine: String,
    pub node: String,
    pub access: Option<Arc<Access>>,
    pub claims: Claims,
}

/// What was found on one Node.
pub struct Found {
    pub order: Order,
    pub pods: Result<Listing<HostedPod>, ApiError>,
    /// How long the server took, if it was asked about this Node alone.
    pub took: Option<Duration>,
}

/// `node_time` is what the server last took for one Node. One that has no index scans all pods for each.
pub async fn read(target: &Cluster, orders: Vec<Order>, node_time: Duration) -> Vec<Found> {
    let pages = orders.len() * (node_time.div_duration_f64(PAGE_TIME) as usize).max(1);
    let mut all = if orders.len() < FEW { None } else { read_all(target, &orders, pages * PAGE_SIZE).await };
    let mut reads = Vec::new();
    for order in orders {
        let known = all.as_mut().and_then(|by_node| by_node.remove(&order.node));
        reads.push(read_node(target, order, known));
    }
    stream::iter(reads).buffer_unordered(NODES_AT_ONCE).collect().await
}

/// The pods of each Node, unless the cluster has more than `most`. After a failure, each Node's own read will tell.
async fn read_all(target: &Cluster, orders: &[Order], most: usize) -> Option<HashMap<String, Listing<Pod>>> {
    let _slot = target.slot().await;
    target.count::<Pod>().await.ok()?.filter(|&count| count <= most)?;
    let mut by_node: HashMap<_, _> = orders.iter().map(|order| (order.node.clone(), Listing::default())).collect();
    let is_wanted = |pod: &Pod| by_node.contains_key(&pod.spec.node_name);
    let all = target.list_where(&Filter::default(), is_wanted).await.ok()?;
    by_node.values_mut().for_each(|listing| listing.version.clone_from(&all.version));
    for pod in all.items {
        by_node.get_mut(&pod.spec.node_name)?.items.push(pod);
    }
    Some(by_node)
}

async fn read_node(target: &Cluster, mut order: Order, known: Option<Listing<Pod>>) -> Found {
    let mut took = None;
    let pods = async {
        let Listing { items, version } = match known {
            Some(known) => known,
            None => {
                let filter = Filter { namespace: String::new(), fields: format!("spec.nodeName={}", order.node) };
                let (_slot, began) = (target.slot().await, Instant::now());
                let listed = target.list(&filter).await;
                took = Some(began.elapsed());
                listed?
            }
        };
        Ok(Listing { items: with_volumes(target, items, &mut order).await?, version })
    };
    // Boxed, so that the Nodes that only wait for their turn stay small.
    let pods = Box::pin(pods).await;
    Found { order, pods, took }
}

async fn with_volumes(target: &Cluster, pods: Vec<Pod>, order: &mut Order) -> Result<Vec<HostedPod>, ApiError> {
    let mut hosted = Vec::new();
    for pod in pods {
        let mut volumes = Vec::new();
        for claim in pod.claims() {
            let key = (pod.metadata.namespace.clone(), claim.to_owned());
            if !order.claims.contains_key(&key) {
                let volume = volume_of(target, &key.0, claim, order.access.as_deref()).await?;
                order.claims.insert(key.clone(), volume);
            }
            volumes.extend(order.claims.get(&key).cloned().flatten());
        }
        hosted.push(HostedPod { pod, volumes });
    }
    Ok(hosted)
}

async fn volume_of(
    target: &Cluster,
    namespace: &str,
    claim: &str,
    access: Option<&Access>,
) -> Result<Option<Volume>, ApiError> {
    let _slot = target.slot().await;
    let claim = target.get::<PersistentVolumeClaim>(namespace, claim).await?;
    let Some(name) = claim.map(|claim| claim.spec.volume_name).filter(|name| !name.is_empty()) else { return Ok(None) };
    let volume = target.get::<PersistentVolume>("", &name).await?;
    Ok(volume.as_ref().and_then(|volume| access?.volume_id(volume)).map(|id| Volume { name, id: id.into() }))
}
