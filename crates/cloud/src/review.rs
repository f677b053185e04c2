//! What can be said of a class without its Secrets or its cloud.

use herdsman_api::mcm::MachineClass;

use crate::access::{provider_spec, unknown_provider};
use crate::field::{Field, Invalid};
use crate::{aws, hcloud};

/// The keys of each object in a providerSpec, by the object's path. Some are taken and never used.
type Keys = &'static [(&'static str, &'static [&'static str])];

#[rustfmt::skip]
const AWS_KEYS: Keys = &[
    ("", &[
        "ami", "apiVersion", "blockDevices", "capacityReservation", "cpuOptions", "ebsOptimized", "iam",
        "instanceMarketOptions", "instanceMetadataOptions", "keyName", "kind", "machineType", "monitoring",
        "networkInterfaces", "placement", "region", "spotPrice", "srcAndDstChecksEnabled", "tags",
    ]),
    (".blockDevices", &["deviceName", "ebs", "noDevice", "virtualName"]),
    (".blockDevices.ebs", &[
        "deleteOnTermination", "encrypted", "iops", "kmsKeyID", "snapshotID", "throughput", "volumeSize", "volumeType",
    ]),
    (".capacityReservation", &[
        "capacityReservationId", "capacityReservationPreference", "capacityReservationResourceGroupArn",
    ]),
    (".cpuOptions", &["amdSevSnp", "coreCount", "nestedVirtualization", "threadsPerCore"]),
    (".iam", &["arn", "name"]),
    (".instanceMarketOptions", &["marketType"]),
    (".instanceMetadataOptions", &["httpEndpoint", "httpProtocolIpv6", "httpPutResponseHopLimit", "httpTokens"]),
    (".networkInterfaces", &[
        "associatePublicIPAddress", "deleteOnTermination", "description", "deviceIndex", "interfaceType",
        "ipv6AddressCount", "ipv6PrefixCount", "networkCardIndex", "primaryIpv6", "securityGroupIDs", "subnetID",
    ]),
    (".placement", &["affinity", "groupId", "hostId", "partitionNumber", "tenancy"]),
];

#[rustfmt::skip]
const HCLOUD_KEYS: Keys = &[("", &[
    "apiVersion", "cluster", "floatingPoolName", "imageName", "kind", "networkName", "placementGroupID", "serverType",
    "sshFingerprint", "zone",
])];

/// Whether some provider lists the key of the object at a path. Only a providerSpec has such lists.
pub(crate) fn is_listed(path: &str, key: &str) -> bool {
    let Some(path) = path.strip_prefix("providerSpec") else { return true };
    let path: String = path.chars().filter(|c| !"[]".contains(*c) && !c.is_ascii_digit()).collect();
    AWS_KEYS.iter().chain(HCLOUD_KEYS).any(|(place, keys)| *place == path && keys.contains(&key))
}

/// What is amiss in a providerSpec.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ClassReview {
    /// The first thing for which the controller would refuse the class.
    pub refusal: Option<Invalid>,
    /// The keys that the controller ignores, because it does not know them.
    pub unknown: Vec<UnknownKey>,
    /// Valid settings that do not do what they seem to.
    pub surprises: Vec<Invalid>,
}

/// A key that means nothing where it stands.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnknownKey {
    /// The object that holds it, such as `providerSpec.iam`.
    pub parent: String,
    /// The key.
    pub key: String,
    /// The keys that the object can have.
    pub known: &'static [&'static str],
}

impl ClassReview {
    /// Reviews a class.
    pub fn of(class: &MachineClass) -> Self {
        let (spec, mut review) = (provider_spec(class), Self::default());
        let (keys, checked) = match class.provider.as_str() {
            "AWS" => {
                // A value of the wrong type ends the search, and is reported as the refusal.
                let _ = review.find_aws_surprises(&spec);
                let place = spec.get("region").and_then(|region| aws::region(&region));
                (AWS_KEYS, place.and_then(|_| aws::Template::of(&spec)).and_then(|_| aws::scope(&spec)).map(drop))
            }
            "HCloud" => (HCLOUD_KEYS, hcloud::Template::of(&spec).map(drop)),
            other => (&[][..], Err(unknown_provider(other))),
        };
        review.find_unknown(&spec, "", keys);
        Self { refusal: checked.err(), ..review }
    }

    fn find_unknown(&mut self, field: &Field, place: &str, keys: Keys) {
        let Some(&(_, known)) = keys.iter().find(|(path, _)| *path == place) else { return };
        for item in field.items().unwrap_or_default() {
            self.find_unknown(&item, place, keys);
        }
        for (key, _) in field.entries().unwrap_or_default() {
            if !known.iter().any(|name| name.eq_ignore_ascii_case(key)) {
                self.unknown.push(UnknownKey { parent: field.path().into(), key: key.into(), known });
            }
        }
        for name in known.iter().filter(|_| field.is_set()) {
            if let Ok(member) = field.get(name) {
                self.find_unknown(&member, &format!("{place}.{name}"), keys);
            }
        }
    }

    fn find_aws_surprises(&mut self, spec: &Field) -> Result<(), Invalid> {
        const NEVER_SENT: &str = "is never sent to EC2, and so has no effect; remove it";
        let mut note =
            |field: &Field, holds: bool, problem| self.surprises.extend(holds.then(|| field.invalid(problem)));
        let price = spec.get("spotPrice")?;
        if spec.get("instanceMarketOptions")?.is_set() {
            note(&price, price.is_set(), "has no effect beside instanceMarketOptions; remove one of the two");
        } else {
            let problem =
                "an empty string means spot instances, which AWS can take away; remove the key for on-demand ones";
            note(&price, price.is_set() && price.text()?.is_none(), problem);
        }
        for switch in [spec.get("ebsOptimized")?, spec.get("monitoring")?] {
            note(&switch, switch.flag() == Ok(Some(true)), NEVER_SENT);
        }
        for device in spec.get("blockDevices")?.items()? {
            for unused in [device.get("noDevice")?, device.get("virtualName")?] {
                note(&unused, unused.text().is_ok_and(|text| text.is_some()), NEVER_SENT);
            }
            let key = device.get("ebs")?.get("kmsKeyID")?;
            let problem =
                "is never sent to EC2; make it the account's default key for EBS, or encrypt the image with it";
            note(&key, key.text().is_ok_and(|text| text.is_some()), problem);
        }
        for interface in spec.get("networkInterfaces")?.items()? {
            let primary = interface.get("primaryIpv6")?;
            let is_idle = primary.is_set() && !interface.get("ipv6AddressCount")?.is_set();
            note(&primary, is_idle, "has no effect without ipv6AddressCount; give that too, or remove it");
        }
        for (key, tag) in spec.get("tags")?.entries()? {
            note(&tag, key == aws::NAME_TAG, "is replaced by the Machine's name; use another key");
        }
        Ok(())
    }
}
