//! Actions: changes that take time, lock their resource, and may still fail.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde_json::{Value, json};

use super::api::Owned;
use super::error::{Result, require};
use super::render::time;
use super::{ApiError, Call, Project, new_id};
use crate::faults::{Failure, Rules, Strike};

pub(super) struct Actions {
    /// Every action as the API shows it.
    shown: BTreeMap<u64, Value>,
    /// In the order of their start.
    running: Vec<Running>,
    faults: Rules<Call>,
}

struct Running {
    id: u64,
    resource: u64,
    due: Instant,
    strike: Option<Strike<Call>>,
    finish: Finish,
}

/// Gets what became of the action so far, has its effect, and returns the final result.
type Finish = Box<dyn FnOnce(&mut Project, Result<()>) -> Result<()> + Send>;

impl Actions {
    pub fn new(faults: Rules<Call>) -> Self {
        Self { shown: BTreeMap::new(), running: Vec::new(), faults }
    }

    pub fn locks(&self, resource: u64) -> bool {
        self.running.iter().any(|action| action.resource == resource)
    }

    /// Starts an action, which ends after those already running on its resource. `call` exposes it to faults.
    pub fn begin<T: Owned>(
        &mut self,
        call: Option<&Call>,
        command: &str,
        resource: u64,
        duration: Duration,
        finish: impl FnOnce(&mut Project, Result<()>) -> Result<()> + Send + 'static,
    ) -> Value {
        let strike = call.and_then(|call| {
            let strike = self.faults.strike(call)?;
            strike.arrive(Arc::new(Call { id: Some(resource), ..call.clone() }));
            Some(strike)
        });
        let id = new_id();
        let shown = json!({
            "id": id, "command": command, "status": "running", "progress": 0, "started": time(Timestamp::now()),
            "finished": null, "resources": [{"id": resource, "type": T::KIND}], "error": null,
        });
        self.shown.insert(id, shown.clone());
        self.running.push(Running { id, resource, due: Instant::now() + duration, strike, finish: Box::new(finish) });
        shown
    }

    fn end(&mut self, id: u64, result: Result<()>) {
        let Some(shown) = self.shown.get_mut(&id) else { return };
        shown["progress"] = json!(100);
        shown["finished"] = time(Timestamp::now());
        shown["status"] = json!(if result.is_ok() { "success" } else { "error" });
        if let Err(ApiError { code, message, .. }) = result {
            shown["error"] = json!({"code": code, "message": message});
        }
    }
}

impl Running {
    /// `None` while it goes on.
    fn result(&self) -> Option<Result<()>> {
        let verdict = self.strike.as_ref().map_or(Some(Ok(())), Strike::verdict);
        let error = |failure| match failure {
            Failure::Error(error) => error,
            Failure::Disconnect => "action_failed".into(),
        };
        verdict.filter(|_| self.due <= Instant::now()).map(|verdict| verdict.map_err(error))
    }
}

impl Project {
    pub fn settle_actions(&mut self) {
        for action in std::mem::take(&mut self.actions.running) {
            match action.result() {
                Some(result) if !self.actions.locks(action.resource) => {
                    let result = (action.finish)(self, result);
                    self.actions.end(action.id, result);
                }
                _ => self.actions.running.push(action),
            }
        }
    }

    /// The resource in a call's path, unless an action is running on it.
    pub fn unlocked<T: Owned>(&self, call: &Call) -> Result<&T> {
        let resource = self.find::<T>(call.id.unwrap_or_default())?;
        require(!self.actions.locks(resource.id()), "locked")?;
        Ok(resource)
    }

    /// Answers a call with an action that changes its resource. The change is tried now, and made when the action ends.
    pub fn act<T: Owned>(
        &mut self,
        call: &Call,
        command: &str,
        change: impl Fn(&Project, &mut T) -> Result<()> + Send + 'static,
    ) -> Result<Value> {
        let mut trial = self.unlocked::<T>(call)?.clone();
        change(self, &mut trial)?;
        let id = trial.id();
        let finish = move |project: &mut Project, result: Result<()>| {
            result?;
            let mut resource = project.find::<T>(id)?.clone();
            change(project, &mut resource)?;
            resource.store(project);
            Ok(())
        };
        Ok(json!({"action": self.actions.begin::<T>(Some(call), command, id, self.config.action_time, finish)}))
    }

    /// Stores a new resource, and returns the action that completes it, or removes it again by failing.
    pub fn create<T: Owned>(
        &mut self,
        call: &Call,
        resource: T,
        complete: impl FnOnce(&mut T) + Send + 'static,
    ) -> Value {
        let id = resource.id();
        resource.store(self);
        let finish = move |project: &mut Project, result: Result<()>| {
            result.inspect_err(|_| _ = project.remove(id))?;
            let mut resource = project.find::<T>(id)?.clone();
            complete(&mut resource);
            resource.store(project);
            Ok(())
        };
        self.actions.begin::<T>(Some(call), &format!("create_{}", T::KIND), id, self.config.action_time, finish)
    }
}

pub(super) fn get(project: &Project, call: &Call) -> Result<Value> {
    let id = call.id.unwrap_or_default();
    Ok(json!({"action": project.actions.shown.get(&id).ok_or_else(|| ApiError::not_found("action", id))?}))
}

pub(super) fn list(project: &Project, call: &Call) -> Result<Value> {
    let ids = call.params("id");
    require(!ids.is_empty(), "deprecated_api_endpoint")?;
    let ids: Vec<u64> = ids
        .iter()
        .map(|id| id.parse())
        .collect::<Result<_, _>>()
        .map_err(|_| ApiError::invalid("id", "not a number"))?;
    Ok(json!({"actions": ids.iter().filter_map(|id| project.actions.shown.get(id)).collect::<Vec<_>>()}))
}
