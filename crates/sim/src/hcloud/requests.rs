//! The way of a request: ledger, rate limit, authentication, faults, effect, reply.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use http::header::{AUTHORIZATION, CONTENT_TYPE, LINK};
use http::request::Parts;
use http::{Method, Request, Response};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use jiff::Timestamp;
use serde_json::Value;

use super::error::{Result, THROTTLED, require};
use super::{ApiError, Call, Operation, Outcome, Rate, Shared, State, api};
use crate::faults::{self, Failure, Strike};
use crate::serve::travel;

/// The requests that a bucket held at some time.
pub(super) struct Level(f64, Instant);

impl Level {
    pub fn new(requests: u32) -> Self {
        Self(requests.into(), Instant::now())
    }

    fn refill(&mut self, rate: Rate) -> &mut f64 {
        let refilled = self.0 + self.1.elapsed().as_secs_f64() * rate.per_second;
        *self = Self(refilled.min(rate.burst.into()), Instant::now());
        &mut self.0
    }
}

/// An error closes the connection without a reply.
pub(super) async fn respond(
    shared: Shared,
    address: SocketAddr,
    request: Request<Incoming>,
) -> anyhow::Result<Response<Full<Bytes>>> {
    let (head, body) = request.into_parts();
    let body = body.collect().await?.to_bytes();
    let call = shared.lock().record(&head, &body);

    // A task of its own, because a call that has arrived goes on when its caller dies.
    let work = tokio::spawn(shared.stop.clone().run_until_cancelled_owned(conclude(shared.clone(), call)));
    let Some((call, status)) = work.await?.and_then(|call| call.status.map(|status| (call, status))) else {
        anyhow::bail!("the call was dropped")
    };
    let mut response = Response::builder().status(status).header("X-Correlation-Id", format!("{:016x}", call.sequence));
    for (name, value) in shared.lock().rate_headers(&call) {
        response = response.header(name, value);
    }
    if let Some(links) = links(&call, address) {
        response = response.header(LINK, links);
    }
    Ok(match &call.response {
        Value::Null => response.body(Full::default())?,
        body => response.header(CONTENT_TYPE, "application/json").body(body.to_string().into())?,
    })
}

/// Returns the finished ledger entry.
async fn conclude(shared: Shared, call: Arc<Call>) -> Arc<Call> {
    let one_way = shared.lock().config.latency / 2;
    travel(one_way).await;
    let result = process(&shared, &call).await;
    travel(one_way).await;
    let entry = &mut shared.lock().calls[call.sequence];
    let call = Arc::make_mut(entry);
    (call.outcome, call.status, call.response) = match result {
        Ok(Value::Null) => (Outcome::Ok, Some(204), Value::Null),
        Ok(body) => (Outcome::Ok, Some(if call.method == Method::POST { 201 } else { 200 }), body),
        Err(Failure::Error(error)) => (Outcome::Error(error.code.clone()), Some(error.status), error.body()),
        Err(Failure::Disconnect) => (Outcome::Dropped, None, Value::Null),
    };
    entry.clone()
}

async fn process(shared: &Shared, call: &Arc<Call>) -> Result<Value, Failure<ApiError>> {
    let strike = shared.lock().admit(call)?;
    faults::around(strike, call, || shared.lock().apply(call)).await
}

/// The `Link` header of a page.
fn links(call: &Call, address: SocketAddr) -> Option<String> {
    let pagination = call.response.pointer("/meta/pagination")?;
    let link = |(relation, field): (&str, &str)| {
        let mut query = form_urlencoded::Serializer::new(String::new());
        query.extend_pairs(call.query.iter().filter(|(key, _)| key != "page"));
        query.append_pair("page", &pagination[field].as_u64()?.to_string());
        Some(format!("<http://{address}{}?{}>; rel=\"{relation}\"", call.path, query.finish()))
    };
    let pages = [("prev", "previous_page"), ("next", "next_page"), ("last", "last_page")];
    Some(pages.into_iter().filter_map(link).collect::<Vec<_>>().join(", "))
}

impl State {
    fn record(&mut self, head: &Parts, body: &[u8]) -> Arc<Call> {
        let token = head.headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "));
        let project = token.and_then(|token| self.tokens.get(token)).map(|token| token.project.clone());
        let (operation, id) = Operation::parse(&head.method, head.uri.path());
        let request = match body {
            [] => Value::Null,
            _ => serde_json::from_slice(body).unwrap_or_else(|_| String::from_utf8_lossy(body).into()),
        };
        let name = match id {
            Some(id) => project.as_ref().and_then(|project| self.project(project).name_of(id)),
            None => request["name"].as_str().map(Into::into),
        };
        let call = Arc::new(Call {
            sequence: self.calls.len(),
            time: Timestamp::now(),
            token: token.unwrap_or_default().into(),
            project,
            operation,
            method: head.method.clone(),
            path: head.uri.path().into(),
            query: form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes()).into_owned().collect(),
            request,
            id,
            name,
            accepted: false,
            outcome: Outcome::InFlight,
            status: None,
            response: Value::Null,
        });
        self.calls.push(call.clone());
        call
    }

    fn remaining(&mut self, call: &Call) -> &mut f64 {
        let rate = self.config.rate_limit;
        self.buckets.entry(call.project.clone()).or_insert_with(|| Level::new(rate.burst)).refill(rate)
    }

    fn rate_headers(&mut self, call: &Call) -> [(&'static str, i64); 3] {
        let (Rate { burst, per_second }, remaining) = (self.config.rate_limit, *self.remaining(call));
        let until_full = ((f64::from(burst) - remaining) / per_second).ceil() as i32;
        let full_at = Timestamp::now().as_second() + i64::from(until_full);
        [("RateLimit-Limit", burst.into()), ("RateLimit-Remaining", remaining as i64), ("RateLimit-Reset", full_at)]
    }

    /// A call that the rate limit refuses costs nothing.
    fn admit(&mut self, call: &Call) -> Result<Option<Strike<Call>>> {
        let remaining = self.remaining(call);
        require(*remaining >= 1.0, THROTTLED)?;
        *remaining -= 1.0;
        let token = self.tokens.get(&call.token).filter(|_| call.project.is_some()).ok_or("unauthorized")?;
        require(!(token.read_only && call.is_write()), "token_readonly")?;
        Ok(self.faults.strike(call))
    }

    /// Performs a call, and returns its updated ledger entry with the result.
    fn apply(&mut self, call: &Call) -> (Arc<Call>, Result<Value>) {
        let result = api::perform(self.project(call.project.as_deref().unwrap_or_default()), call);
        let entry = &mut self.calls[call.sequence];
        if let Some(reply) = result.as_ref().ok().filter(|_| call.is_write()) {
            let kind = call.path.trim_start_matches("/v1/").trim_end_matches('s');
            let recorded = Arc::make_mut(entry);
            recorded.accepted = true;
            recorded.id = call.id.or(reply[kind]["id"].as_u64());
        }
        (entry.clone(), result)
    }
}
