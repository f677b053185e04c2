//! Reads of single servers, merged into few calls.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures::future::join_all;
use herdsman_plan::fault::CloudError;
use herdsman_plan::hcloud::Resource;
use herdsman_plan::vm::{CLAIM_TAG, Look, Vm, VmLook};
use parking_lot::Mutex;

use super::client::Client;
use super::ids::{not_an_id, number};
use super::replies::{OneServer, Page, Server};
use super::request::Request;
use crate::batch::{Answer, BatchCall};
use crate::budget::{Priority, Turn};
use crate::clouds::unavailable;

type Found = BTreeMap<u64, Result<VmLook, CloudError>>;

/// Hetzner has no filter for IDs, so servers are read singly or in pages, whichever takes fewer calls.
pub(super) struct ById {
    client: Arc<Client>,
    layout: Mutex<Layout>,
}

/// How the project's servers were last seen to fall into pages.
#[derive(Clone, Copy, Default)]
struct Layout {
    pages: u64,
    /// The lowest ID on the first page.
    first_floor: u64,
}

impl Layout {
    /// Whether reading on, after so many pages, should take fewer calls than reading each of `wanted`.
    fn pays_to_page(self, done: u64, wanted: &BTreeSet<u64>) -> bool {
        let several_are_new = done == 0 && wanted.range(self.first_floor..).nth(1).is_some();
        several_are_new || wanted.len() as u64 > self.pages.saturating_sub(done).max(1)
    }
}

impl ById {
    pub fn new(client: Arc<Client>) -> Self {
        Self { client, layout: Mutex::default() }
    }

    pub async fn one(&self, turn: Option<Turn>, id: u64) -> Result<VmLook, CloudError> {
        let request = Request::get("GetServer", format!("servers/{id}")).idempotent(&["not_found"]);
        let Look { saw, at } = match turn {
            Some(turn) => self.client.send::<OneServer>(turn, &request).await?,
            None => self.client.read(&request, Priority::Urgent).await?,
        };
        match saw {
            Some(OneServer { server }) if server.id != id => Err(unavailable(request.name, "the reply cannot be read")),
            saw => Ok(Look { saw: saw.map(|reply| reply.server.into_vm(at)), at }),
        }
    }

    /// Settles what paging cheaply can, and leaves the rest in `wanted`.
    async fn page(&self, turn: &mut Option<Turn>, wanted: &mut BTreeSet<u64>) -> Result<Found, CloudError> {
        let (request, mut found, mut doubtful) = (Request::list(Resource::Server), Found::new(), BTreeSet::new());
        let (mut layout, mut done, mut earlier) = (*self.layout.lock(), 0, None);
        while layout.pays_to_page(done, wanted) {
            done += 1;
            let Look { saw: page, at } =
                self.client.page::<Server>(turn.take(), &request, done, Priority::Urgent).await?;
            let floor = page.items.last().filter(|_| !page.is_last()).map_or(0, |server| server.id);
            layout.pages = page.meta.pagination.last_page.unwrap_or(done + u64::from(!page.is_last()));
            if done == 1 {
                layout.first_floor = floor;
            }
            *self.layout.lock() = layout;
            let ceiling = ceiling(&page, earlier.replace(page.total()));
            for server in page.items.into_iter().filter(|server| wanted.remove(&server.id)) {
                found.insert(server.id, Ok(Look { saw: Some(server.into_vm(at)), at }));
            }
            for passed in wanted.split_off(&floor) {
                if passed <= ceiling {
                    found.insert(passed, Ok(Look { saw: None, at }));
                } else {
                    doubtful.insert(passed);
                }
            }
        }
        wanted.append(&mut doubtful);
        Ok(found)
    }
}

/// The highest ID whose absence a page proves. `earlier` is the total that the page before it gave, if there was one.
///
/// A deletion between two requests moves a server from the top of this page to the page before.
fn ceiling(page: &Page<Server>, earlier: Option<Option<u64>>) -> u64 {
    let nothing_moved_up = |before: Option<u64>| before.zip(page.total()).is_some_and(|(before, now)| before <= now);
    if !page.items.is_sorted_by(|one, next| one.id > next.id) || (page.items.is_empty() && !page.is_last()) {
        0
    } else if earlier.is_none_or(nothing_moved_up) {
        u64::MAX
    } else {
        page.items.first().map_or(0, |server| server.id)
    }
}

impl BatchCall for ById {
    type Question = String;
    type Answer = VmLook;
    type Permit = Turn;
    const MAX_SIZE: usize = 2000;

    async fn permit(&self) -> Result<Turn, CloudError> {
        Ok(self.client.turn().await)
    }

    async fn send(&self, turn: Turn, ids: &[&String]) -> Result<Vec<Answer<Self>>, CloudError> {
        let (mut turn, mut wanted) = (Some(turn), ids.iter().filter_map(|id| number(id)).collect());
        let mut found = self.page(&mut turn, &mut wanted).await?;
        if let Some((turn, id)) = turn.and_then(|turn| Some((turn, wanted.pop_first()?))) {
            found.insert(id, Ok(self.one(Some(turn), id).await?));
        }
        found.extend(join_all(wanted.into_iter().map(|id| async move { (id, self.one(None, id).await) })).await);
        let answer = |id: &String| number(id).and_then(|id| found.get(&id).cloned());
        Ok(ids.iter().map(|id| answer(id).unwrap_or_else(|| Err(not_an_id(id)))).collect())
    }

    fn id(id: &String) -> &str {
        id
    }
}

/// Finds servers by the values of their claim labels.
pub(super) struct ByClaim(pub Arc<Client>);

impl BatchCall for ByClaim {
    type Question = String;
    type Answer = Look<Vec<Vm>>;
    type Permit = Turn;
    /// Keeps the URL under 2 KB.
    const MAX_SIZE: usize = 32;

    async fn permit(&self) -> Result<Turn, CloudError> {
        Ok(self.0.turn().await)
    }

    async fn send(&self, turn: Turn, claims: &[&String]) -> Result<Vec<Answer<Self>>, CloudError> {
        let values: Vec<_> = claims.iter().map(|claim| claim.as_str()).collect();
        let selector = format!("{CLAIM_TAG} in ({})", values.join(","));
        let request = Request::list(Resource::Server).with("label_selector", selector);
        let Look { saw, at } = self.0.all::<Server>(Some(turn), &request, Priority::Urgent).await?;
        let bearing = |claim| saw.iter().filter(move |server| server.labels.get(CLAIM_TAG) == Some(claim));
        let vms = |claim| bearing(claim).map(|server| server.clone().into_vm(at)).collect();
        Ok(claims.iter().map(|&claim| Ok(Look { saw: vms(claim), at })).collect())
    }

    fn id(claim: &String) -> &str {
        claim
    }
}
