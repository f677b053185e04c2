//! Awaits the actions that carry out accepted requests.

use std::sync::Arc;
use std::time::Duration;

use herdsman_plan::fault::{CloudError, Fault};
use serde::Deserialize;
use tokio::time::{sleep, timeout};

use super::client::{Client, required};
use super::errors::Detail;
use super::request::Request;
use crate::batch::{Answer, BatchCall, Batcher};
use crate::budget::Turn;
use crate::clouds::unavailable;

const FIRST_WAIT: Duration = Duration::from_millis(250);
const LONGEST_WAIT: Duration = Duration::from_secs(8);
const PATIENCE: Duration = Duration::from_secs(120);

#[derive(Clone, Deserialize)]
pub(super) struct Action {
    id: u64,
    status: String,
    error: Option<Detail>,
}

/// The answer to a change, which has an action unless it took effect at once.
#[derive(Deserialize)]
pub(super) struct Accepted {
    pub action: Option<Action>,
}

pub(super) struct Actions(Batcher<Poll>);

impl Actions {
    pub fn new(client: Arc<Client>) -> Self {
        Self(Batcher::new(Poll(client)))
    }

    /// Waits for the end of the action that a request began.
    pub async fn finish(&self, request: &Request, action: Action) -> Result<(), CloudError> {
        let (name, id) = (request.name, action.id);
        // The request was accepted, so a poll that fails leaves its outcome unknown.
        let ended = timeout(PATIENCE, self.end_of(action))
            .await
            .map_err(|_| unavailable(name, format_args!("action {id} has not ended yet")))?
            .map_err(|error| unavailable(name, format_args!("the outcome of action {id} is unknown: {error}")))?;
        match ended.error.unwrap_or_default() {
            detail if ended.status == "success" || request.harmless.contains(&detail.code.as_str()) => Ok(()),
            detail if detail.code.is_empty() => {
                Err(CloudError::new(Fault::Refused, format!("{name}: action {id} failed")))
            }
            detail => Err(detail.classify(name, None, &[]).error),
        }
    }

    async fn end_of(&self, mut action: Action) -> Result<Action, CloudError> {
        let mut wait = FIRST_WAIT;
        while !matches!(action.status.as_str(), "success" | "error") {
            sleep(wait).await;
            wait = (wait * 2).min(LONGEST_WAIT);
            action = self.0.ask(action.id.to_string()).await?.unwrap_or(action);
        }
        Ok(action)
    }
}

struct Poll(Arc<Client>);

impl BatchCall for Poll {
    type Question = String;
    type Answer = Option<Action>;
    type Permit = Turn;
    /// What one page holds by default.
    const MAX_SIZE: usize = 25;

    async fn permit(&self) -> Result<Turn, CloudError> {
        Ok(self.0.turn().await)
    }

    async fn send(&self, turn: Turn, ids: &[&String]) -> Result<Vec<Answer<Self>>, CloudError> {
        #[derive(Deserialize)]
        struct Reply {
            actions: Vec<Action>,
        }
        let request = ids.iter().fold(Request::get("GetActions", "actions"), |request, id| request.with("id", id));
        let Reply { actions } = required(&request, self.0.send(turn, &request).await?)?.saw;
        Ok(ids.iter().map(|&id| Ok(actions.iter().find(|action| action.id.to_string() == *id).cloned())).collect())
    }

    fn id(id: &String) -> &str {
        id
    }
}
