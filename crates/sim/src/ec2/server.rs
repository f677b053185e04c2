//! The way of a request: ledger, authentication, throttling, faults, effect, reply.

use std::sync::Arc;

use bytes::Bytes;
use http::{Request, Response, header::CONTENT_TYPE};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use jiff::Timestamp;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use super::action::{self, Effect};
use super::auth::Signature;
use super::xml::{self, Xml};
use super::{Action, ApiError, Call, Outcome, Params, Shared, State};
use crate::faults::{self, Failure, Strike};
use crate::serve::travel;

pub(super) async fn serve(listener: TcpListener, shared: Shared, stop: CancellationToken) {
    crate::serve::http(listener, stop.clone(), move |request| respond(shared.clone(), stop.clone(), request)).await;
}

/// An error closes the connection without a reply.
async fn respond(
    shared: Shared,
    stop: CancellationToken,
    request: Request<Incoming>,
) -> anyhow::Result<Response<Full<Bytes>>> {
    let (head, body) = request.into_parts();
    let body = body.collect().await?.to_bytes();
    let signature = Signature::read(&head, &body);
    let params = Params::parse(head.uri.query().unwrap_or_default().as_bytes(), &body);
    let call = shared.lock().record(params, signature.as_ref());
    let action = call.action;
    let request_id = format!("5e1a7ed0-0000-4000-8000-{:012x}", call.sequence);

    // A task of its own, because a call that has arrived goes on when its caller dies.
    let work = tokio::spawn(stop.run_until_cancelled_owned(conclude(shared, call, signature)));
    let (status, body) = match work.await? {
        Some(Ok(members)) => (200, xml::success(action, &request_id, members)),
        Some(Err(Failure::Error(error))) => (error.status, xml::error(action, &request_id, &error)),
        Some(Err(Failure::Disconnect)) | None => anyhow::bail!("the call was dropped"),
    };
    let response = Response::builder()
        .status(status)
        .header(CONTENT_TYPE, "text/xml;charset=UTF-8")
        .header("x-amzn-requestid", request_id);
    Ok(response.body(body.into())?)
}

async fn conclude(shared: Shared, call: Arc<Call>, signature: Option<Signature>) -> Result<Xml, Failure<ApiError>> {
    let one_way = shared.lock().config.latency / 2;
    travel(one_way).await;
    let result = process(&shared, &call, signature).await;
    travel(one_way).await;
    Arc::make_mut(&mut shared.lock().calls[call.sequence]).outcome = match &result {
        Ok(_) => Outcome::Ok,
        Err(Failure::Error(error)) => Outcome::Error(error.code.clone()),
        Err(Failure::Disconnect) => Outcome::Dropped,
    };
    result
}

async fn process(shared: &Shared, call: &Arc<Call>, signature: Option<Signature>) -> Result<Xml, Failure<ApiError>> {
    let strike = shared.lock().admit(call, signature.as_ref())?;
    faults::around(strike, call, || shared.lock().apply(call)).await
}

impl State {
    fn record(&mut self, params: Params, signature: Option<&Signature>) -> Arc<Call> {
        let named =
            params.list("InstanceId").into_iter().chain(params.list("ResourceId")).chain(params.get("InstanceId"));
        let call = Arc::new(Call {
            sequence: self.calls.len(),
            time: Timestamp::now(),
            access_key: signature.map_or_default(|signature| signature.access_key.clone()),
            region: signature.map_or_default(|signature| signature.region.clone()),
            action: params.get("Action").and_then(|name| name.parse().ok()).unwrap_or(Action::Unknown),
            instance_ids: named.map(Into::into).collect(),
            changed: Vec::new(),
            outcome: Outcome::InFlight,
            params,
        });
        self.calls.push(call.clone());
        call
    }

    fn admit(&mut self, call: &Call, signature: Option<&Signature>) -> Result<Option<Strike<Call>>, ApiError> {
        if !call.action.is_sts() {
            self.keys.verify(signature)?;
        }
        call.params.require("Version")?;
        self.buckets.admit(call, &self.config.limits)?;
        Ok(self.faults.strike(call))
    }

    /// Performs a call, and returns its updated ledger entry with the result.
    fn apply(&mut self, call: &Call) -> (Arc<Call>, Result<Xml, ApiError>) {
        let mut effect = Effect::default();
        let result = action::perform(self, call, &mut effect);
        let entry = &mut self.calls[call.sequence];
        let recorded = Arc::make_mut(entry);
        recorded.instance_ids.extend(effect.touched);
        recorded.changed = effect.changed;
        (entry.clone(), result.map(|()| effect.xml))
    }
}
