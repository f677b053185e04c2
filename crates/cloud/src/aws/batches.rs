//! The calls that serve many machines at once.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use herdsman_plan::fault::{CloudError, Fault};
use herdsman_plan::fence::{Clearance, Terminate};
use herdsman_plan::vm::{CLAIM_TAG, Claim, Health, Look, OWNER_TAG, Vm, VmState};

use super::action::Action;
use super::client::{Client, Permit};
use super::params::Params;
use super::replies::{Done, Terminations};
use super::status::Statuses;
use crate::batch::{Answer, BatchCall};
use crate::budget::Priority;
use crate::clouds::unavailable;
use crate::provider::{Authority, ensure_authority, ensure_clearance};

const MAX_FILTER_VALUE_CHARS: usize = 255;

type Answers<C> = Result<Vec<Answer<C>>, CloudError>;

/// The IDs of a batch as a list, each once.
fn id_list<C: BatchCall>(key: &str, questions: &[&C::Question]) -> Params {
    let mut params = Params::default();
    params.set_list(key, questions.iter().map(|question| C::id(question)).collect::<BTreeSet<_>>());
    params
}

/// Finds instances by a filter, which, unlike a list of IDs, does not fail for a value that matches nothing.
pub(super) struct Lookup {
    client: Arc<Client>,
    filter: String,
    /// The value by which the filter matches a VM.
    value_of: fn(&Vm) -> Option<String>,
}

impl Lookup {
    pub fn by_id(client: Arc<Client>) -> Self {
        Self { client, filter: "instance-id".into(), value_of: |vm| Some(vm.id.clone()) }
    }

    pub fn by_claim(client: Arc<Client>) -> Self {
        Self { client, filter: format!("tag:{CLAIM_TAG}"), value_of: |vm| vm.claim.as_ref().map(Claim::to_string) }
    }
}

impl BatchCall for Lookup {
    type Question = String;
    type Answer = Look<Vec<Vm>>;
    type Permit = Permit;
    const MAX_SIZE: usize = 200;

    async fn permit(&self) -> Result<Permit, CloudError> {
        self.client.permit(Action::DescribeInstances, Priority::Urgent).await
    }

    async fn send(&self, permit: Permit, values: &[&String]) -> Answers<Self> {
        let mut filters = Params::default();
        filters.set_filter(1, &self.filter, values.iter().map(|value| value.as_str()));
        let Look { saw, at } = self.client.describe(Some(permit), filters, |_| true).await?;
        let mut found = HashMap::<_, Vec<_>>::new();
        for vm in saw {
            if let Some(value) = (self.value_of)(&vm) {
                found.entry(value).or_default().push(vm);
            }
        }
        Ok(values.iter().map(|&value| Ok(Look { saw: found.get(value).cloned().unwrap_or_default(), at })).collect())
    }

    fn id(value: &String) -> &str {
        value
    }

    fn may_send(value: &String) -> Result<(), CloudError> {
        if (1..=MAX_FILTER_VALUE_CHARS).contains(&value.chars().count()) {
            return Ok(());
        }
        let message = format!("DescribeInstances: an ID must have 1 to {MAX_FILTER_VALUE_CHARS} characters");
        Err(CloudError::new(Fault::Refused, message))
    }
}

pub(super) struct StatusChecks(pub Arc<Client>);

impl BatchCall for StatusChecks {
    type Question = String;
    type Answer = Look<Health>;
    type Permit = Permit;
    const MAX_SIZE: usize = 100;
    const OPTIONAL: bool = true;

    async fn permit(&self) -> Result<Permit, CloudError> {
        self.0.permit(Action::DescribeInstanceStatus, Priority::Urgent).await
    }

    async fn send(&self, permit: Permit, ids: &[&String]) -> Answers<Self> {
        let Look { saw, at } = self.0.send::<Statuses>(permit, &id_list::<Self>("InstanceId", ids), &[]).await?;
        let found: HashMap<_, _> = saw.instance_status_set.item.iter().map(|item| (&item.instance_id, item)).collect();
        let health = |id| found.get(id).map_or(Health::Unknown, |status| status.health());
        Ok(ids.iter().map(|&id| Ok(Look { saw: health(id), at })).collect())
    }

    fn id(id: &String) -> &str {
        id
    }

    fn may_have_culprit(fault: Fault) -> bool {
        fault == Fault::VmUnknown
    }
}

pub(super) struct Tagging(pub Arc<Client>);

pub(super) struct TagRequest {
    pub vm_id: String,
    pub owner: String,
    pub claim: String,
    pub authority: Authority,
}

impl BatchCall for Tagging {
    type Question = TagRequest;
    type Answer = ();
    type Permit = Permit;
    const MAX_SIZE: usize = 200;
    const OPTIONAL: bool = true;

    async fn permit(&self) -> Result<Permit, CloudError> {
        self.0.permit(Action::CreateTags, Priority::Urgent).await
    }

    async fn send(&self, permit: Permit, requests: &[&TagRequest]) -> Answers<Self> {
        let mut params = id_list::<Self>("ResourceId", requests);
        let tags = requests.iter().take(1).flat_map(|first| [(OWNER_TAG, &*first.owner), (CLAIM_TAG, &*first.claim)]);
        params.set_tags("Tag", tags);
        self.0.send::<Done>(permit, &params, &[]).await?;
        Ok(vec![Ok(()); requests.len()])
    }

    fn id(request: &TagRequest) -> &str {
        &request.vm_id
    }

    fn may_have_culprit(fault: Fault) -> bool {
        matches!(fault, Fault::VmUnknown | Fault::Refused)
    }

    fn can_share(first: &TagRequest, other: &TagRequest) -> bool {
        first.claim == other.claim && first.owner == other.owner
    }

    fn may_send(request: &TagRequest) -> Result<(), CloudError> {
        ensure_authority(&request.authority, Action::CreateTags)
    }
}

pub(super) struct Termination(pub Arc<Client>);

impl BatchCall for Termination {
    type Question = (Clearance<Terminate>, Authority);
    type Answer = VmState;
    type Permit = Permit;
    /// Each instance also takes from a bucket that refills by 20 a second; a larger batch would outwait its clearances.
    const MAX_SIZE: usize = 200;

    async fn permit(&self) -> Result<Permit, CloudError> {
        self.0.permit(Action::TerminateInstances, Priority::Urgent).await
    }

    async fn send(&self, permit: Permit, requests: &[&Self::Question]) -> Answers<Self> {
        let reply = self.0.send::<Terminations>(permit, &id_list::<Self>("InstanceId", requests), &[]).await?;
        let changes = reply.saw.instances_set.item;
        let states: HashMap<_, _> =
            changes.iter().map(|item| (&*item.instance_id, item.current_state.read())).collect();
        let state = |id| {
            let left_out = || unavailable(Action::TerminateInstances, format_args!("the reply leaves out {id}"));
            states.get(id).copied().ok_or_else(left_out)
        };
        Ok(requests.iter().map(|request| state(Self::id(request))).collect())
    }

    fn id((clearance, _): &Self::Question) -> &str {
        clearance.vm_id()
    }

    /// An instance can be unknown, protected, or outside what a policy with conditions allows.
    fn may_have_culprit(fault: Fault) -> bool {
        matches!(fault, Fault::VmUnknown | Fault::Refused | Fault::Permission)
    }

    fn may_send((clearance, authority): &Self::Question) -> Result<(), CloudError> {
        ensure_clearance(clearance, authority, Action::TerminateInstances)
    }
}
