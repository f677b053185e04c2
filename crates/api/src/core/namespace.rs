use serde::{Deserialize, Serialize};

use crate::Meta;
use crate::meta::object;

/// A namespace, for its annotations.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Namespace {
    /// Standard object metadata.
    pub metadata: Meta,
}
object!(Namespace, "v1", "namespaces");
