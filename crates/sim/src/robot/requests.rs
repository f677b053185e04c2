//! The way of a request: ledger, login, limit, faults, effect, reply.

use std::sync::Arc;
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use http::header::{AUTHORIZATION, CONTENT_TYPE};
use http::{Request, Response, request::Parts};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use jiff::Timestamp;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::{Action, ApiError, Call, Shared, State};
use crate::calls::Outcome;
use crate::faults::{Failure, Strike, around};
use crate::lock;
use crate::serve::travel;

const FAILED_LOGINS_TO_BLOCK: u32 = 3;
const LOCK_OUT: Duration = Duration::from_mins(10);

/// An error closes the connection without a reply.
pub(super) async fn respond(
    shared: Shared,
    stop: CancellationToken,
    request: Request<Incoming>,
) -> anyhow::Result<Response<Full<Bytes>>> {
    let (head, body) = request.into_parts();
    let body = body.collect().await?.to_bytes();
    let (user, password) = login(&head).unwrap_or_default();
    let call = lock(&shared).record(&head, &body, user);
    let success = if call.action == Action::CreateKey { 201 } else { 200 };
    // A task of its own, because a call that has arrived goes on when its caller dies.
    let (status, body) = match tokio::spawn(stop.run_until_cancelled_owned(conclude(shared, call, password))).await? {
        Some(Ok(reply)) => (success, reply.to_string()),
        Some(Err(Failure::Error(error))) => (error.status, error.body()),
        Some(Err(Failure::Disconnect)) | None => anyhow::bail!("the call was dropped"),
    };
    Ok(Response::builder().status(status).header(CONTENT_TYPE, "application/json").body(body.into())?)
}

fn login(head: &Parts) -> Option<(String, String)> {
    let encoded = head.headers.get(AUTHORIZATION)?.to_str().ok()?.strip_prefix("Basic ")?;
    let decoded = String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok()?;
    decoded.split_once(':').map(|(user, password)| (user.into(), password.into()))
}

async fn conclude(shared: Shared, call: Arc<Call>, password: String) -> Result<Value, Failure<ApiError>> {
    let latency = lock(&shared).config.latency;
    travel(latency).await;
    let admitted = lock(&shared).admit(&call, &password);
    let result = match admitted {
        Ok(strike) => around(strike, &call, || (call.clone(), lock(&shared).perform(&call))).await,
        Err(failure) => Err(failure),
    };
    Arc::make_mut(&mut lock(&shared).calls[call.sequence]).outcome = match &result {
        Ok(_) => Outcome::Ok,
        Err(Failure::Error(error)) => Outcome::Error(error.code.clone()),
        Err(Failure::Disconnect) => Outcome::Dropped,
    };
    result
}

impl State {
    fn record(&mut self, head: &Parts, body: &[u8], user: String) -> Arc<Call> {
        let (action, server) = Action::of(head.method.as_str(), head.uri.path());
        let kind = head.headers.get(CONTENT_TYPE);
        let is_form = kind.is_some_and(|kind| kind.as_bytes().starts_with(b"application/x-www-form-urlencoded"));
        let form = form_urlencoded::parse(if is_form { body } else { b"" }).into_owned().collect();
        let (sequence, time) = (self.calls.len(), Timestamp::now());
        self.calls
            .push_mut(Arc::new(Call { sequence, time, user, action, server, form, outcome: Outcome::InFlight }))
            .clone()
    }

    pub(super) fn is_locked_out(&self) -> bool {
        self.blocked_until.is_some_and(|until| Instant::now() < until)
    }

    /// What a blocked caller sees is not documented. Here its connections are closed.
    fn admit(&mut self, call: &Call, password: &str) -> Result<Option<Strike<Call>>, Failure<ApiError>> {
        let now = Instant::now();
        if self.is_locked_out() {
            return Err(Failure::Disconnect);
        }
        if self.passwords.get(&call.user).is_none_or(|right| right != password) {
            self.failed_logins += 1;
            if self.failed_logins.is_multiple_of(FAILED_LOGINS_TO_BLOCK) {
                self.blocked_until = Some(now + LOCK_OUT);
            }
            return Err(Failure::Error("UNAUTHORIZED".into()));
        }
        let limit = self.config.limits.get(&call.action).copied().unwrap_or(call.action.documented_limit());
        let recent = self.recent.entry(call.action).or_default();
        recent.retain(|&made| now < made + self.config.interval);
        if recent.len() >= limit {
            let details = json!({ "max_request": limit, "interval": self.config.interval.as_secs() });
            return Err(Failure::Error(ApiError { details, .."RATE_LIMIT_EXCEEDED".into() }));
        }
        recent.push_back(now);
        Ok(self.faults.strike(call))
    }
}
