//! Choosing, claiming and giving back a host.

use herdsman_api::caph::keys::{annotation, label};
use herdsman_api::caph::{HetznerBareMetalHost, HetznerBareMetalMachine, HetznerCluster, HostError, HostState};
use herdsman_api::{Object, capi};
use herdsman_plan::caph::metal::{MetalView, plan_metal};
use herdsman_plan::caph::{Action, AnyObject, Settings};
use herdsman_plan::standing::Standing;
use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use crate::rig::{DATA, ROOT, free_host, machine, metal, object, site};

struct Yard {
    metal: HetznerBareMetalMachine,
    machine: capi::Machine,
    site: HetznerCluster,
    hosts: Vec<HetznerBareMetalHost>,
    now: Timestamp,
}

impl Yard {
    fn new(hosts: Vec<HetznerBareMetalHost>) -> Self {
        Self { metal: metal("m"), machine: machine(), site: site(), hosts, now: Timestamp::UNIX_EPOCH }
    }

    /// Makes one plan and its writes, and says whether there were any.
    fn step(&mut self) -> bool {
        let view = MetalView {
            metal: &self.metal,
            machine: Some(&self.machine),
            cluster: None,
            site: Some(&self.site),
            holdings: None,
            bootstrap: None,
            host: self.hosts.iter().find(|host| host.consumer() == Some("m")),
            pool: &self.hosts.iter().collect::<Vec<_>>(),
            outage: None,
            settings: &Settings::default(),
            standing: &Standing::default(),
        };
        let actions = plan_metal(&view, self.now).actions;
        for action in &actions {
            let (Action::Write(write) | Action::GiveUp(write, _)) = action else { panic!("{action:?}") };
            match write.object().clone() {
                AnyObject::Metal(metal) if matches!(write, herdsman_plan::Write::Update(_)) => {
                    (self.metal.metadata, self.metal.spec) = (metal.metadata, metal.spec);
                }
                AnyObject::Metal(metal) => self.metal.status = metal.status,
                AnyObject::Machine(machine) => self.machine = *machine,
                AnyObject::Host(host) => {
                    *self.hosts.iter_mut().find(|held| held.name() == host.name()).unwrap() = *host.clone()
                }
                other => panic!("{other:?}"),
            }
        }
        !actions.is_empty()
    }

    fn settle(&mut self) -> &mut Self {
        assert!((0..20).any(|_| !self.step()));
        self
    }

    fn claimed(&self) -> Vec<&str> {
        self.hosts.iter().filter(|host| host.consumer() == Some("m")).map(Object::name).collect()
    }

    fn is_given_up(&self) -> bool {
        self.machine.metadata.annotations.contains_key(annotation::REMEDIATE)
    }
}

fn host(name: &str, edit: impl Fn(&mut HetznerBareMetalHost)) -> HetznerBareMetalHost {
    let mut host = free_host(name);
    edit(&mut host);
    host
}

#[test]
fn unfit_hosts_are_counted_by_cause_and_one_with_hints_is_preferred() {
    let mut yard = Yard::new(vec![
        host("a", |host| host.spec.consumer_ref = Some(object(json!({ "name": "other" })))),
        host("b", |host| host.spec.maintenance_mode = true),
        host("c", |host| host.spec.status.error_message = "broken".into()),
        host("d", |host| host.spec.status.provisioning_state = HostState::Deprovisioning),
        host("e", |host| host.spec.root_device_hints = object(json!({ "raid": { "wwn": [ROOT, DATA] } }))),
        host("f", |host| host.metadata.set_label("cores", Some("8"))),
    ]);
    yard.metal.spec.host_selector =
        object(json!({ "matchExpressions": [{ "key": "cores", "operator": "NotIn", "values": ["8"] }] }));
    let associated = yard.settle().metal.status.v1beta2.condition("HostAssociated").unwrap().clone();
    assert_eq!(associated.reason, "NoAvailableHost");
    assert_eq!(associated.message.matches(" 1 ").count(), 6, "{}", associated.message);
    yard.hosts.extend((0..9).map(|index| host(&format!("bare{index}"), |host| host.spec.root_device_hints = None)));
    yard.hosts.push(free_host("hinted"));
    assert_eq!(yard.settle().claimed(), ["hinted"]);
    assert!(yard.metal.status.ready && yard.metal.spec.provider_id.is_empty());
}

#[test]
fn a_selector_that_cannot_be_read_matches_nothing() {
    let mut yard = Yard::new(vec![free_host("a")]);
    yard.metal.spec.host_selector = object(json!({ "matchExpressions": [{ "key": "k", "operator": "DoesNotExist" }] }));
    assert!(yard.settle().claimed().is_empty());
}

#[test]
fn the_choice_is_stored_before_the_claim_and_changes_only_when_the_host_is_lost() {
    let mut yard = Yard::new(vec![free_host("a")]);
    while yard.metal.host_name().is_none() {
        yard.step();
        assert!(yard.claimed().is_empty());
    }
    yard.hosts.extend((0..20).map(|index| free_host(&format!("h{index}"))));
    let before = (yard.metal.clone(), yard.hosts.clone());
    assert_eq!(yard.settle().claimed(), ["a"]);
    (yard.metal, yard.hosts) = before;
    yard.hosts[0].spec.consumer_ref = Some(object(json!({ "name": "faster" })));
    yard.settle();
    assert_eq!(yard.claimed(), [yard.metal.host_name().unwrap()]);
}

#[test]
fn a_provisioned_host_gives_its_addresses_and_the_provider_id() {
    let mut yard = Yard::new(vec![free_host("a")]);
    yard.site.metadata.set_annotation(annotation::ROBOT_PROVIDER_ID, Some(" True "));
    let status = &mut yard.settle().hosts[0].spec.status;
    status.provisioning_state = HostState::Provisioned;
    status.hardware_details = object(json!({ "nics": [{ "ip": "192.0.2.1/26" }, { "ip": "10.0.0.2/24" }] }));
    let shown = |yard: &mut Yard| -> Vec<_> {
        yard.settle().metal.status.addresses.iter().map(|it| format!("{} {}", it.kind, it.address)).collect()
    };
    assert_eq!(shown(&mut yard), ["ExternalIP 192.0.2.1", "InternalIP 10.0.0.2", "Hostname m", "InternalDNS m"]);
    assert_eq!(yard.metal.spec.provider_id, "hrobot://7");
    yard.metal.status.addresses[1].address = "10.0.0.2/24".into();
    assert_eq!(shown(&mut yard)[..2], ["InternalIP 192.0.2.1/26", "InternalIP 10.0.0.2/24"]);
}

#[test]
fn a_failed_maintained_or_lost_host_has_the_machine_replaced_and_no_other_is_claimed() {
    let ways: [fn(&mut HetznerBareMetalHost); 3] = [
        |host| host.spec.status.error_type = HostError::Fatal,
        |host| host.spec.maintenance_mode = true,
        |host| host.spec.consumer_ref = None,
    ];
    for way in ways {
        let mut yard = Yard::new(vec![free_host("a")]);
        assert!(!yard.settle().is_given_up());
        way(&mut yard.hosts[0]);
        yard.hosts.push(free_host("b"));
        yard.settle().now += SignedDuration::from_secs(15);
        assert!(yard.settle().is_given_up() && !yard.claimed().contains(&"b"));
    }
}

#[test]
fn a_host_is_given_back_after_its_targets_are_gone_and_it_is_idle() {
    let mut yard = Yard::new(vec![free_host("a")]);
    yard.machine.metadata.set_label(label::CONTROL_PLANE, Some(""));
    yard.site.spec.balancer.enabled = true;
    yard.site.status.balancer = object(json!({ "targets": [{ "type": "ip", "ip": "2001:db8:0::1" }] }));
    let status = &mut yard.settle().hosts[0].spec.status;
    (status.provisioning_state, status.ipv6) = (HostState::Provisioned, "2001:db8::1".into());
    yard.metal.metadata.deletion_timestamp = Some(yard.now.into());
    assert!(yard.settle().hosts[0].spec.status.install_image.is_some());
    yard.site.status.balancer = None;
    assert!(yard.settle().hosts[0].spec.status.install_image.is_none());
    assert_eq!((yard.claimed(), yard.metal.metadata.finalizers.len()), (vec!["a"], 1));
    yard.hosts[0].spec.status.provisioning_state = HostState::Idle;
    assert_eq!(yard.settle().hosts, [host("a", |host| host.spec.status.ipv6 = "2001:db8::1".into())]);
    assert!(yard.metal.metadata.finalizers.is_empty());
}
