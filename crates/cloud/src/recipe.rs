//! The part of a class that says how to launch a VM.

use herdsman_api::mcm::{Machine, MachineClass};
use herdsman_plan::fault::{CloudError, Fault};
use herdsman_plan::hcloud::MAX_USER_DATA_BYTES;
use herdsman_plan::vm::Vm;

use crate::access::{Access, Login, SecretData, provider_spec};
use crate::field::Invalid;
use crate::user_data::UserData;
use crate::{aws, hcloud};

/// A fully validated launch recipe. Its `Debug` form hides the user data.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Recipe {
    pub(crate) template: Template,
    pub(crate) user_data: UserData,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Template {
    Aws(aws::Template),
    HCloud(hcloud::Template),
}

impl Recipe {
    /// Validates a whole class with its Secrets.
    pub fn of(class: &MachineClass, secret: &SecretData) -> Result<Self, Invalid> {
        match Access::of(class, secret)?.login {
            Login::Aws(_) => Ok(Self {
                template: Template::Aws(aws::Template::of(&provider_spec(class))?),
                user_data: UserData::of(secret, aws::MAX_USER_DATA_BYTES)?,
            }),
            Login::HCloud(_) => Ok(Self {
                template: Template::HCloud(hcloud::Template::of(&provider_spec(class))?),
                user_data: UserData::of(secret, MAX_USER_DATA_BYTES)?.text_only()?,
            }),
        }
    }

    /// Validates what depends on the machine: the size of its user data, and its placement or name.
    pub fn check(&self, machine: &Machine) -> Result<(), Invalid> {
        self.user_data.check(&machine.metadata.name)?;
        match &self.template {
            Template::Aws(template) => template.placement_for(machine).map(drop),
            Template::HCloud(_) => hcloud::Template::check(machine),
        }
    }

    /// Whether the VM still lacks something that can be set only after the launch.
    pub fn needs_setup(&self, vm: &Vm) -> bool {
        match &self.template {
            Template::Aws(template) => template.setup.is_due(vm),
            Template::HCloud(_) => false,
        }
    }

    /// The cloud's name for the machine size.
    pub fn machine_type(&self) -> &str {
        match &self.template {
            Template::Aws(template) => &template.machine_type,
            Template::HCloud(template) => &template.server_type,
        }
    }
}

/// What an account answers to a recipe that is not for its cloud.
pub(crate) fn of_another_provider() -> CloudError {
    CloudError::new(Fault::Invalid, "the class is for another provider than the credentials")
}
