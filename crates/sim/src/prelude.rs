//! What most end-to-end tests import.

pub use serde_json::{Value, json};

pub use crate::capi::{self, ClusterManifests, HetznerWorld, HetznerWorldConfig, MachineManifests, Style};
pub use crate::cluster::Object;
pub use crate::control_plane::User;
pub use crate::controller::{Controller, ControllerConfig};
pub use crate::kind::Kind;
pub use crate::ledger::{Request, Verb};
pub use crate::manifests::{self, Edit};
pub use crate::proxy::{Fault, Stage};
pub use crate::world::{World, WorldConfig};
