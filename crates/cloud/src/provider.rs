//! What Herdsman asks of any cloud.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use herdsman_api::core::SecretBytes;
use herdsman_api::mcm::Machine;
use herdsman_plan::fault::{CloudError, Fault};
use herdsman_plan::fence::{Clearance, Terminate};
use herdsman_plan::vm::{Claim, Health, Look, Vm, VmLook, VmState};
use jiff::Timestamp;

use crate::{BudgetLevel, Recipe, Scope, Turn};

/// A cloud as seen with one credential in one region. Clones share its budget, batches and caches.
pub type Account = Arc<dyn Provider>;

/// Asked at the last moment before every request that changes something. False gives [`Fault::Lapsed`].
pub type Authority = Arc<dyn Fn() -> bool + Send + Sync>;

/// What one launch is made from.
#[derive(Clone, Copy, Debug)]
pub struct Launch<'a> {
    /// The machine's class.
    pub recipe: &'a Recipe,
    /// The machine, which gives the VM its name, claim and idempotency key.
    pub machine: &'a Machine,
    /// The value of the owner tag.
    pub owner: &'a str,
    /// The bootstrap token, as `id.secret`. Without one, its placeholder stays in the user data.
    pub token: Option<&'a SecretBytes>,
}

/// A permission whose trial did not pass.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Trial {
    /// Its name in the cloud's policies.
    pub action: String,
    /// Whether it was refused. Otherwise the trial failed for another reason, and says nothing.
    pub is_denied: bool,
    /// Whether machines come and go without it.
    pub is_optional: bool,
    /// The cloud's words.
    pub message: String,
}

/// The calls of a cloud.
///
/// All but [`launch`](Self::launch) wait out throttling, and briefly retry server errors where that
/// is harmless. A call that may have had its effect fails with [`Fault::Unavailable`] and no other
/// fault. Any of the futures may be dropped; a request that has not been sent by then never is.
#[async_trait]
pub trait Provider: Any + fmt::Debug + Send + Sync {
    /// All of a cluster's VMs, in every state. It gives way to reads of single VMs.
    async fn list(&self, scope: &Scope) -> Result<Look<Vec<Vm>>, CloudError>;

    /// One VM, from a request that is sent after this call was made.
    async fn read(&self, vm_id: &str) -> Result<VmLook, CloudError>;

    /// The VMs that bear a claim, in every state.
    async fn find(&self, claim: &Claim) -> Result<Look<Vec<Vm>>, CloudError>;

    /// What the cloud's checks say. A lack of permission is remembered for ten minutes.
    async fn health(&self, vm_id: &str) -> Result<Look<Health>, CloudError>;

    /// Waits until the budget allows one launch. First come, first served.
    async fn launch_turn(&self) -> Turn;

    /// Makes one attempt to launch; repeating it launches nothing more. After [`Fault::Throttled`], queue again.
    async fn launch(&self, turn: Turn, launch: Launch<'_>, authority: &Authority) -> Result<Vm, CloudError>;

    /// Sets what cannot be set in the launch. [`Fault::VmUnknown`] means that the VM is not visible yet.
    async fn set_up(&self, recipe: &Recipe, vm: &Vm, authority: &Authority) -> Result<(), CloudError>;

    /// Writes the owner and claim tags. A lack of permission is remembered for ten minutes.
    async fn claim(&self, vm_id: &str, owner: &str, claim: &Claim, authority: &Authority) -> Result<(), CloudError>;

    /// Ends a VM, if the clearance still holds when the request is sent. An unknown VM is an error: it may be running.
    async fn terminate(&self, clearance: Clearance<Terminate>, authority: &Authority) -> Result<VmState, CloudError>;

    /// The console's output. It can hold secrets and control characters.
    async fn console(&self, vm_id: &str) -> Result<String, CloudError>;

    /// Tries the permissions that a class and one of its VMs need, changing nothing. Not every cloud has a way to.
    async fn try_permissions(&self, _recipe: &Recipe, _vm: Option<&Vm>) -> Vec<Trial> {
        Vec::new()
    }

    /// How each action's budget stands.
    fn budgets(&self) -> Vec<BudgetLevel>;
}

pub(crate) fn ensure_authority(authority: &Authority, action: impl fmt::Display) -> Result<(), CloudError> {
    if authority() {
        return Ok(());
    }
    Err(CloudError::new(Fault::Lapsed, format!("{action}: not sent, because the controller may no longer act")))
}

/// The last look at a destructive request before it leaves.
pub(crate) fn ensure_clearance<A>(
    clearance: &Clearance<A>,
    authority: &Authority,
    action: impl fmt::Display,
) -> Result<(), CloudError> {
    if Timestamp::now() >= clearance.valid_until() {
        return Err(CloudError::new(Fault::Lapsed, format!("{action}: not sent, because the last read is too old")));
    }
    ensure_authority(authority, action)
}
