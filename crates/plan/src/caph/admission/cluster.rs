use std::collections::BTreeSet;

use herdsman_api::caph::keys::annotation;
use herdsman_api::caph::{
    HealthCheckSpec, HetznerCluster, HetznerClusterSpec, HetznerClusterTemplate, LOCATIONS, NetworkSpec,
};
use herdsman_api::label;
use ipnet::Ipv4Net;

use super::{Rules, Verdict};

const REGIONS: &str = "spec.controlPlaneRegions";
const BALANCER_REGION: &str = "spec.controlPlaneLoadBalancer.region";

impl Rules for HetznerCluster {
    fn check(&self, verdict: &mut Verdict) {
        essentials(self, verdict);
        zones(&self.spec, verdict);
        listen_ports(&self.spec, verdict);
        if self.spec.balancer.health_check.as_ref().is_some_and(|check| check.protocol == "tcp") {
            let problem =
                "tcp, its default, also passes an API server that is not ready; use https, with the path /readyz";
            verdict.warn("spec.controlPlaneLoadBalancer.healthCheck.protocol", problem);
        }
    }

    fn check_new(&self, verdict: &mut Verdict) {
        if self.metadata.annotation(annotation::ALLOW_EMPTY_ADDRESS) == Some("true") {
            return;
        }
        if self.spec.control_plane_regions.is_empty() {
            verdict.refuse(REGIONS, "it is empty; name at least one location, such as fsn1");
        }
        let endpoint = self.spec.control_plane_endpoint.as_ref();
        if !self.spec.balancer.enabled && endpoint.is_none_or(|given| given.host.is_empty() || given.port == 0) {
            verdict.refuse("spec.controlPlaneEndpoint", "there is no load balancer; give both host and port");
        }
        if self.spec.balancer.enabled && endpoint.is_none() {
            let problem = r#"the load balancer is not made without it; give the port to listen on, and host: """#;
            verdict.warn("spec.controlPlaneEndpoint", problem);
        }
    }

    fn check_change(&self, old: &Self, verdict: &mut Verdict) {
        const REMEDY: &str = "make a new cluster";
        let (new, old) = (&self.spec, &old.spec);
        // Clients in Go spell out a block that was left out, and the API server then fills in its defaults.
        if new.network.enabled || old.network.enabled {
            verdict.keep_fixed("spec.hcloudNetwork", &new.network, &old.network, REMEDY);
        }
        let (new, old) = (&new.balancer, &old.balancer);
        verdict.keep_fixed("spec.controlPlaneLoadBalancer.enabled", &new.enabled, &old.enabled, REMEDY);
        if new.enabled && old.enabled {
            verdict.keep_fixed("spec.controlPlaneLoadBalancer.port", &new.port, &old.port, REMEDY);
            // One that got in without a region must be able to get one.
            if !old.region.is_empty() {
                verdict.keep_fixed(BALANCER_REGION, &new.region, &old.region, REMEDY);
            }
        }
        if old.enable_proxy_protocol && !new.enable_proxy_protocol {
            let problem = "it cannot be turned off, as the API servers expect the PROXY header; leave it true";
            verdict.refuse("spec.controlPlaneLoadBalancer.enableProxyProtocol", problem);
        }
    }
}

/// A ClusterClass completes it with patches, so only the HetznerClusters made from it are judged.
impl Rules for HetznerClusterTemplate {
    fn check_change(&self, old: &Self, verdict: &mut Verdict) {
        verdict.keep_template(&self.spec, &old.spec);
    }
}

/// The rules without which nothing can be made.
pub(super) fn essentials(cluster: &HetznerCluster, verdict: &mut Verdict) {
    let most = label::MAX_CHARS - "caph-cluster-".len();
    if cluster.metadata.name.len() > most {
        verdict.refuse(
            "metadata.name",
            format_args!("it becomes part of a label at Hetzner; use at most {most} characters"),
        );
    }
    let spec = &cluster.spec;
    if spec.balancer.enabled && spec.balancer.region.is_empty() {
        verdict.refuse(BALANCER_REGION, "the load balancer needs a location; name one, such as fsn1");
    }
    let key = &spec.credentials.key;
    if key.hcloud_token.is_empty() && (key.hetzner_robot_user.is_empty() || key.hetzner_robot_password.is_empty()) {
        verdict.refuse("spec.hetznerSecretRef.key", "it names no credentials; give hcloudToken, or both Robot keys");
    }
    if let Some(check) = &spec.balancer.health_check {
        health_check(check, verdict);
    }
    if spec.network.enabled {
        ranges(&spec.network, verdict);
    }
}

fn health_check(check: &HealthCheckSpec, verdict: &mut Verdict) {
    if matches!(check.protocol.as_str(), "http" | "https") {
        return;
    }
    let unset = [
        ("path", check.path.is_empty()),
        ("domain", check.domain.is_empty()),
        ("response", check.response.is_empty()),
        ("statusCodes", check.status_codes.is_empty()),
    ];
    for (name, _) in unset.into_iter().filter(|(_, is_unset)| !is_unset) {
        let field = format!("spec.controlPlaneLoadBalancer.healthCheck.{name}");
        verdict.refuse(&field, "a tcp check sends no request; remove it, or set protocol to https");
    }
}

fn ranges(network: &NetworkSpec, verdict: &mut Verdict) {
    const SUBNET: &str = "spec.hcloudNetwork.subnetCidrBlock";
    let mut parse = |field, text: &str| {
        let range = text.parse::<Ipv4Net>().ok();
        if range.is_none() {
            verdict.refuse(field, format_args!("{text:?} is not an IPv4 range; write it like 10.0.0.0/16"));
        }
        range
    };
    let whole = parse("spec.hcloudNetwork.cidrBlock", &network.cidr_block);
    if let (Some(whole), Some(subnet)) = (whole, parse(SUBNET, &network.subnet_cidr_block))
        && !whole.contains(&subnet)
    {
        verdict.refuse(SUBNET, format_args!("{subnet} is outside cidrBlock; choose a part of {whole}"));
    }
}

/// A private network spans one zone, and a load balancer reaches the cloud servers of its own.
fn zones(spec: &HetznerClusterSpec, verdict: &mut Verdict) {
    let zone_of = |location: &str| LOCATIONS.iter().find(|(name, _)| *name == location).map(|(_, zone)| *zone);
    let balancer = spec.balancer.enabled.then_some(&spec.balancer.region);
    let places = spec.control_plane_regions.iter().map(|location| (REGIONS, location));
    for (field, location) in places.chain(balancer.map(|location| (BALANCER_REGION, location))) {
        let Some(zone) = zone_of(location) else { continue };
        let network = &spec.network.network_zone;
        if spec.network.enabled && zone != network {
            let remedy = "keep to the locations of spec.hcloudNetwork.networkZone";
            verdict.refuse(field, format_args!("{location} is in {zone}, but the network is in {network}; {remedy}"));
        } else if let Some(own) = balancer.and_then(|location| zone_of(location)).filter(|own| *own != zone) {
            let problem =
                format_args!("{location} is out of the load balancer's reach; keep to the locations of {own}");
            verdict.warn(field, problem);
        }
    }
}

fn listen_ports(spec: &HetznerClusterSpec, verdict: &mut Verdict) {
    let given = spec.control_plane_endpoint.as_ref().map(|endpoint| endpoint.port).filter(|port| *port != 0);
    let mut taken = BTreeSet::from([given.unwrap_or(spec.balancer.port)]);
    for (index, service) in spec.balancer.extra_services.iter().enumerate() {
        if !taken.insert(service.listen_port) {
            let field = format!("spec.controlPlaneLoadBalancer.extraServices[{index}].listenPort");
            verdict
                .warn(&field, format_args!("another service listens on {}; choose a free port", service.listen_port));
        }
    }
}
