//! The part of a class that says where its VMs are.

use std::collections::BTreeMap;
use std::fmt;

use herdsman_api::core::{PersistentVolume, SecretBytes};
use herdsman_api::mcm::MachineClass;
use herdsman_plan::hcloud::MACHINE_LABEL;

use crate::field::{Field, Invalid};
use crate::{aws, hcloud};

/// The contents of a class's Secrets, merged.
pub type SecretData = BTreeMap<String, SecretBytes>;

/// Enough to find and terminate VMs. It can be had even if the rest of the class is broken.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub(crate) login: Login,
    scope: Scope,
}

/// A provider, credentials and a region: what classes must have in common to share an account.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Login {
    Aws(aws::Login),
    HCloud(hcloud::Login),
}

/// What marks a cluster's VMs: tag keys, or on Hetzner Cloud the terms of a label selector.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Scope {
    pub(crate) keys: Vec<String>,
}

impl Access {
    /// Reads the provider, the credentials, the region and the cluster's tags.
    pub fn of(class: &MachineClass, secret: &SecretData) -> Result<Self, Invalid> {
        let spec = provider_spec(class);
        match class.provider.as_str() {
            "AWS" => Ok(Self { login: Login::Aws(aws::Login::of(&spec, secret)?), scope: aws::scope(&spec)? }),
            "HCloud" => {
                let login = hcloud::Login::new("Secret key token", secret.get("token"))?;
                Ok(Self { login: Login::HCloud(login), scope: hcloud::scope(&spec)? })
            }
            other => Err(unknown_provider(other)),
        }
    }

    /// The servers of all Cluster API machines in a project of Hetzner Cloud, whatever their cluster.
    pub fn hcloud(token: &SecretBytes) -> Result<Self, Invalid> {
        let login = hcloud::Login::new("Hetzner Cloud token", Some(token))?;
        Ok(Self { login: Login::HCloud(login), scope: Scope { keys: vec![MACHINE_LABEL.into()] } })
    }

    /// What marks the cluster's VMs.
    pub fn scope(&self) -> &Scope {
        &self.scope
    }

    /// The cloud's name in metrics.
    pub fn provider(&self) -> &'static str {
        match self.login {
            Login::Aws(_) => aws::PROVIDER,
            Login::HCloud(_) => hcloud::PROVIDER,
        }
    }

    /// The region that calls go to.
    pub fn region(&self) -> &str {
        match &self.login {
            Login::Aws(login) => &login.region,
            Login::HCloud(_) => hcloud::REGION,
        }
    }

    /// The cloud's ID within a Machine's `spec.providerID`.
    pub fn vm_id<'a>(&self, provider_id: &'a str) -> Result<&'a str, Invalid> {
        match self.login {
            Login::Aws(_) => aws::instance_id(provider_id),
            Login::HCloud(_) => hcloud::server_id(provider_id),
        }
    }

    /// The cloud's ID for a volume, if it is one of this provider's.
    pub fn volume_id<'a>(&self, volume: &'a PersistentVolume) -> Option<&'a str> {
        match self.login {
            Login::Aws(_) => aws::volume_id(volume),
            Login::HCloud(_) => hcloud::volume_id(volume),
        }
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.keys.join(", "))
    }
}

pub(crate) fn unknown_provider(name: &str) -> Invalid {
    Invalid::new("provider", format!("must be AWS or HCloud, not {name:?}"))
}

pub(crate) fn provider_spec(class: &MachineClass) -> Field<'_> {
    Field::root("providerSpec", &class.provider_spec)
}

/// A credential without the byte order mark and line ends that editors put around it.
pub(crate) fn trim_credential(text: &str) -> &str {
    text.trim_start_matches('\u{feff}').trim()
}

/// The text under a key of the Secret, unless it is absent or blank.
pub(crate) fn secret_text<'a>(secret: &'a SecretData, key: &str) -> Result<Option<&'a str>, Invalid> {
    let bytes = secret.get(key).map_or_default(SecretBytes::expose);
    let text = str::from_utf8(bytes).map_err(|_| Invalid::secret_key(key, "must be UTF-8 text"))?;
    Ok(Some(trim_credential(text)).filter(|text| !text.is_empty()))
}
