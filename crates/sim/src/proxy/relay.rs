//! Accepting connections and forwarding their requests.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex};

use anyhow::{Result, bail};
use axum::body::Body;
use bytes::Bytes;
use http::header::{ACCEPT_ENCODING, CONTENT_TYPE, HOST, TRANSFER_ENCODING};
use http::request::Parts;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use serde_json::json;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinSet;

use super::events;
use super::faults::{Fault, Faults};
use super::hold::{Stage, Trap};
use crate::ledger::{Request, Verb};
use crate::lock;
use crate::wait::retry;

type Response = http::Response<Body>;

pub(super) struct Relay {
    pub upstream: String,
    pub http: reqwest::Client,
    pub faults: watch::Sender<Faults>,
    pub traps: Mutex<Vec<Trap>>,
    pub ledger: Mutex<Vec<Request>>,
}

impl Relay {
    pub async fn serve(self: Arc<Self>, mut listener: TcpListener, address: SocketAddr) -> Result<()> {
        let mut faults = self.faults.subscribe();
        loop {
            tokio::select! {
                () = self.accept(listener) => {}
                _ = faults.wait_for(Faults::refuses_connections) => {}
            }
            faults.wait_for(|faults| !faults.refuses_connections()).await?;
            listener = retry(|| async { Ok(TcpListener::bind(address).await?) }).await?;
        }
    }

    /// Dropping this closes the listener and every connection.
    async fn accept(self: &Arc<Self>, listener: TcpListener) {
        let mut connections = JoinSet::new();
        loop {
            connections.spawn(self.clone().converse(crate::serve::accept(&listener).await));
            while connections.try_join_next().is_some() {}
        }
    }

    async fn converse(self: Arc<Self>, stream: TcpStream) -> Result<()> {
        let service = service_fn(|request| self.clone().answer(request));
        let connection = http1::Builder::new().serve_connection(TokioIo::new(stream), service);
        Ok(connection.await?)
    }

    /// An error closes the connection without an answer.
    async fn answer(self: Arc<Self>, request: http::Request<Incoming>) -> Result<Response> {
        let (parts, body) = request.into_parts();
        let body = body.collect().await?.to_bytes();
        let request = Request::parse(&parts.method, &parts.uri);
        let entry = {
            let mut ledger = lock(&self.ledger);
            ledger.push(request.clone());
            ledger.len() - 1
        };
        let fault = (self.faults.subscribe())
            .wait_for(|faults| faults.fault(&request) != Some(Fault::Hang))
            .await?
            .fault(&request);
        match fault {
            Some(Fault::Status(code)) => {
                self.record(entry, code);
                return failure(code);
            }
            Some(_) => bail!("the request was refused"),
            None => {}
        }
        let trap = Trap::spring(&mut lock(&self.traps), &request);
        let Some(trap) = trap else {
            return self.forward(entry, parts, body).await;
        };
        // In its own task, a held request outlives a client that is killed.
        let held = async move {
            if trap.stage == Stage::Before {
                trap.stop(request).await?;
                return self.forward(entry, parts, body).await;
            }
            let response = self.forward(entry, parts, body).await?;
            let answered = lock(&self.ledger)[entry].clone();
            trap.stop(answered).await?;
            Ok(response)
        };
        tokio::spawn(held).await?
    }

    async fn forward(&self, entry: usize, mut parts: Parts, body: Bytes) -> Result<Response> {
        for header in [HOST, ACCEPT_ENCODING, TRANSFER_ENCODING] {
            parts.headers.remove(header);
        }
        let url = format!("{}{}", self.upstream, parts.uri);
        let outgoing = self.http.request(parts.method, url).headers(parts.headers);
        let reply = outgoing.body(body).send().await?;
        let (status, mut headers) = (reply.status(), reply.headers().clone());
        headers.remove(TRANSFER_ENCODING);
        let request = self.record(entry, status.as_u16());
        let mut response = Response::new(match request.verb {
            Verb::Watch => events::body(request, reply, self.faults.subscribe()),
            _ => reply.bytes().await?.into(),
        });
        *response.status_mut() = status;
        *response.headers_mut() = headers;
        Ok(response)
    }

    fn record(&self, entry: usize, status: u16) -> Request {
        let request = &mut lock(&self.ledger)[entry];
        request.status = Some(status);
        request.clone()
    }
}

fn failure(code: u16) -> Result<Response> {
    let reason = match code {
        401 => "Unauthorized",
        403 => "Forbidden",
        404 => "NotFound",
        409 => "Conflict",
        410 => "Expired",
        429 => "TooManyRequests",
        503 => "ServiceUnavailable",
        504 => "Timeout",
        _ => "InternalError",
    };
    let status = json!({
        "apiVersion": "v1",
        "kind": "Status",
        "status": "Failure",
        "code": code,
        "reason": reason,
        "message": "simulated failure of the API server",
    });
    let response = http::Response::builder().status(code);
    let response = response.header(CONTENT_TYPE, "application/json");
    Ok(response.body(status.to_string().into())?)
}
