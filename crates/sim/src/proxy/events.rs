//! Passing on a watch's events: at once, late or never.

use std::collections::VecDeque;
use std::time::Instant;

use anyhow::{Result, bail};
use axum::body::Body;
use bytes::Bytes;
use tokio::sync::watch;

use super::faults::{Fault, Faults};
use crate::ledger::Request;

struct Events {
    request: Request,
    /// `None` once the server has ended the watch.
    upstream: Option<reqwest::Response>,
    /// Chunks with the time at which each came from the server.
    queue: VecDeque<(Instant, Bytes)>,
    faults: watch::Receiver<Faults>,
}

pub(super) fn body(request: Request, upstream: reqwest::Response, faults: watch::Receiver<Faults>) -> Body {
    let events = Events { request, upstream: Some(upstream), queue: VecDeque::new(), faults };
    Body::from_stream(futures::stream::try_unfold(events, |mut events| async {
        anyhow::Ok(events.next().await?.map(|chunk| (chunk, events)))
    }))
}

impl Events {
    async fn next(&mut self) -> Result<Option<Bytes>> {
        loop {
            let (fault, lag) = {
                let faults = self.faults.borrow_and_update();
                (faults.fault(&self.request), faults.lag(&self.request))
            };
            let wait = match (fault, self.queue.front()) {
                (Some(Fault::Refuse | Fault::Status(_)), _) => bail!("the watch was cut"),
                (Some(Fault::Hang), _) => None,
                (None, Some((arrived, _))) => Some(lag.saturating_sub(arrived.elapsed())),
                (None, None) if self.upstream.is_none() => return Ok(None),
                (None, None) => None,
            };
            if wait.is_some_and(|wait| wait.is_zero()) {
                return Ok(self.queue.pop_front().map(|(_, chunk)| chunk));
            }
            let receive = async { Some(self.upstream.as_mut()?.chunk().await) };
            tokio::select! {
                changed = self.faults.changed() => changed?,
                () = tokio::time::sleep(wait.unwrap_or_default()), if wait.is_some() => {}
                Some(chunk) = receive => match chunk? {
                    Some(chunk) => self.queue.push_back((Instant::now(), chunk)),
                    None => self.upstream = None,
                },
            }
        }
    }
}
