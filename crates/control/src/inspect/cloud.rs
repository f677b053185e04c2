//! From a class to its cloud, with the credentials in the class's Secrets.

use std::collections::HashMap;
use std::sync::Arc;

use herdsman_api::Object;
use herdsman_api::core::Secret;
use herdsman_api::mcm::MachineClass;
use herdsman_cloud::{Access, Clouds, Endpoints};

use super::{Error, Inspector};
use crate::mcm::classes::secret_data;

/// The Secrets that were asked for in one namespace, by name. Many classes share one.
pub(super) type Secrets = HashMap<String, Option<Secret>>;

pub(super) fn clouds() -> Result<Clouds, Error> {
    let clouds = Endpoints::from_env().and_then(|endpoints| Clouds::new(endpoints, Arc::new(|_| {})));
    clouds.map_err(|invalid| Error::Refused(invalid.to_string()))
}

impl Inspector {
    /// What a VM of this class has printed. It can hold secrets and control characters.
    pub async fn console(&self, class: &MachineClass, vm_id: &str) -> Result<String, Error> {
        let access = self.access(class, &mut Secrets::new()).await?;
        Ok(clouds()?.account(&access).console(vm_id).await?)
    }

    pub(super) async fn access(&self, class: &MachineClass, secrets: &mut Secrets) -> Result<Access, Error> {
        for (_, reference) in class.secret_refs().filter(|(_, reference)| !reference.name.is_empty()) {
            if !secrets.contains_key(&reference.name) {
                let read = self.control.get(&class.metadata.namespace, &reference.name).await;
                secrets.insert(reference.name.clone(), read.map_err(Error::of("read Secret", &reference.name))?);
            }
        }
        let (data, missing) = secret_data(class, |name| secrets.get(name)?.as_ref());
        Access::of(class, &data).map_err(|invalid| {
            let why = missing.map_or_else(|| invalid.to_string(), |missing| missing.detail);
            Error::Refused(format!("MachineClass {} is not usable: {why}", class.name()))
        })
    }
}
