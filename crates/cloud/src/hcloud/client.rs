//! Sends requests within a project's budget, and reads the replies page by page.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use herdsman_api::core::SecretBytes;
use herdsman_plan::fault::CloudError;
use herdsman_plan::vm::Look;
use http::header::CONTENT_TYPE;
use http::{HeaderMap, StatusCode};
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use tokio::time::{Instant, sleep};

use super::errors::{self, Failure};
use super::replies::{Listed, Page};
use super::request::Request;
use super::{PROVIDER, REGION};
use crate::budget::{Budget, Limit, Priority, Turn, repeat};
use crate::clouds::{BudgetLevel, CallReport, Wire, read_body, root_cause, unavailable};
use crate::field::Invalid;

const BASE_URL: &str = "https://api.hetzner.cloud/v1";
const LIMIT: Limit = Limit { burst: 3600.0, per_second: 1.0, concurrency: 32 };
/// The most that Hetzner allows.
const PAGE_SIZE: u64 = 50;
/// Far more than a project can hold.
const MAX_PAGES: u64 = 1000;
/// Many times the largest page.
const MAX_REPLY_BYTES: usize = 16 << 20;
/// The waits, in milliseconds, for a resource that another change has locked.
const BUSY_WAITS: [u64; 4] = [250, 750, 2000, 4000];

/// A project's API token.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Login(SecretBytes);

impl Login {
    pub fn new(field: &str, token: Option<&SecretBytes>) -> Result<Self, Invalid> {
        let token = token.and_then(SecretBytes::text).ok_or_else(|| Invalid::new(field, "is required, as text"))?;
        if !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(Invalid::new(field, "must be one word of ASCII characters"));
        }
        Ok(Self(token.into()))
    }
}

/// The last look at a request before it leaves.
pub(super) type Guard<'a> = &'a (dyn Fn(&'static str) -> Result<(), CloudError> + Sync);

pub(super) struct Client {
    wire: Wire,
    login: Login,
    budget: Arc<Budget>,
}

impl Client {
    pub fn new(wire: Wire, login: Login) -> Self {
        Self { wire, login, budget: Budget::new(LIMIT) }
    }

    pub fn level(&self) -> BudgetLevel {
        let (remaining, waiting) = (self.budget.remaining(), self.budget.waiting());
        BudgetLevel { provider: PROVIDER, region: REGION.into(), action: "All", remaining, waiting }
    }

    pub async fn turn(&self) -> Turn {
        self.budget.turn(Priority::Urgent).await
    }

    /// Makes a call that only reads. It saw `None` if the answer was one of the request's harmless errors.
    pub async fn read<T: DeserializeOwned>(
        &self,
        request: &Request,
        priority: Priority,
    ) -> Result<Look<Option<T>>, CloudError> {
        self.call(request, priority, &|_| Ok(())).await
    }

    /// Makes a call that changes something.
    pub async fn write<T: DeserializeOwned>(
        &self,
        request: &Request,
        guard: Guard<'_>,
    ) -> Result<Look<Option<T>>, CloudError> {
        self.call(request, Priority::Urgent, guard).await
    }

    async fn call<T: DeserializeOwned>(
        &self,
        request: &Request,
        priority: Priority,
        guard: Guard<'_>,
    ) -> Result<Look<Option<T>>, CloudError> {
        let attempt = || async {
            let mut waits = BUSY_WAITS.into_iter();
            loop {
                let turn = self.budget.turn(priority).await;
                guard(request.name)?;
                let failure = match self.send(turn, request).await {
                    Ok(look) => return Ok(look),
                    Err(failure) => failure,
                };
                let wait = waits.next().filter(|_| failure.is_busy()).ok_or(failure.error)?;
                sleep(Duration::from_millis(wait)).await;
            }
        };
        if request.waits { repeat(request.is_repeatable, attempt).await } else { attempt().await }
    }

    /// One page of a listing. With a turn, it is one attempt that uses it.
    pub async fn page<T: Listed>(
        &self,
        turn: Option<Turn>,
        request: &Request,
        number: u64,
        priority: Priority,
    ) -> Result<Look<Page<T>>, CloudError> {
        if number > MAX_PAGES {
            return Err(unavailable(request.name, "the pages do not end"));
        }
        let request = request.clone().with("page", number).with("per_page", PAGE_SIZE);
        let look = match turn {
            Some(turn) => self.send(turn, &request).await?,
            None => self.read(&request, priority).await?,
        };
        required(&request, look)
    }

    /// All pages of a listing, in the order of the IDs.
    pub async fn all<T: Listed>(
        &self,
        turn: Option<Turn>,
        request: &Request,
        priority: Priority,
    ) -> Result<Look<Vec<T>>, CloudError> {
        let Look { saw: mut page, at } = self.page::<T>(turn, request, 1, priority).await?;
        let (mut found, mut number) = (BTreeMap::new(), 1);
        loop {
            let (total, is_last) = (page.total(), page.is_last());
            found.extend(page.items.into_iter().map(|item| (item.id(), item)));
            if is_last {
                return Ok(Look { saw: found.into_values().collect(), at });
            }
            number += 1;
            page = self.page(None, request, number, priority).await?.saw;
            // Deletions move entries up, onto pages that have been read already.
            let moved = total.zip(page.total()).map_or(0, |(before, now)| before.saturating_sub(now));
            for earlier in (1..number).rev().take(moved.div_ceil(PAGE_SIZE) as usize) {
                let again = self.page::<T>(None, request, earlier, priority).await?.saw;
                found.extend(again.items.into_iter().map(|item| (item.id(), item)));
            }
        }
    }

    /// Makes one attempt.
    pub async fn send<T: DeserializeOwned>(
        &self,
        mut turn: Turn,
        request: &Request,
    ) -> Result<Look<Option<T>>, Failure> {
        turn.spend();
        let (at, started) = (Timestamp::now(), Instant::now());
        let result = match self.exchange(&turn, request).await {
            Err(failure) if request.harmless.contains(&failure.code.as_str()) => Ok(None),
            result => result.map(Some),
        };
        let fault = result.as_ref().err().map(|failure| failure.error.fault);
        turn.finish(fault);
        let (action, duration) = (request.name, started.elapsed());
        (self.wire.observer)(&CallReport { provider: PROVIDER, action, service: action, duration, fault });
        Ok(Look { saw: result?, at })
    }

    async fn exchange<T: DeserializeOwned>(&self, turn: &Turn, request: &Request) -> Result<T, Failure> {
        let name = request.name;
        let response =
            self.build(request).send().await.map_err(|error| unavailable(name, root_cause(&error.without_url())))?;
        if let Some((remaining, limit)) = bucket(response.headers()) {
            turn.note_level(remaining, limit);
        }
        let status = response.status();
        let body = read_body(response, MAX_REPLY_BYTES).await.map_err(|cause| unavailable(name, cause))?;
        if !status.is_success() {
            let secrets = [self.login.0.expose(), request.user_data().as_bytes()];
            return Err(errors::from_reply(name, status, &body, &secrets));
        }
        let body = if status == StatusCode::NO_CONTENT { b"{}" } else { body.as_slice() };
        // The decoder's own message could quote a root password.
        Ok(serde_json::from_slice(body).map_err(|_| unavailable(name, "the reply cannot be read"))?)
    }

    fn build(&self, request: &Request) -> reqwest::RequestBuilder {
        let base = self.wire.endpoints.hcloud.as_ref().map_or(BASE_URL, |url| url.as_str().trim_end_matches('/'));
        let mut url = format!("{base}/{}", request.path);
        if !request.query.is_empty() {
            url = format!(
                "{url}?{}",
                form_urlencoded::Serializer::new(String::new()).extend_pairs(&request.query).finish()
            );
        }
        let token = self.login.0.text().unwrap_or_default();
        let builder = self.wire.http.request(request.method.clone(), url).bearer_auth(token);
        match &request.body {
            Some(body) => builder.header(CONTENT_TYPE, "application/json").body(body.to_string()),
            None => builder,
        }
    }
}

/// The answer to a request that has no harmless errors.
pub(super) fn required<T>(request: &Request, look: Look<Option<T>>) -> Result<Look<T>, CloudError> {
    let saw = look.saw.ok_or_else(|| unavailable(request.name, "the reply is empty"))?;
    Ok(Look { saw, at: look.at })
}

/// What the project's bucket holds, and its limit, which is per hour and which Hetzner raises on request.
fn bucket(headers: &HeaderMap) -> Option<(f64, Limit)> {
    let number = |name| Some(f64::from(headers.get(name)?.to_str().ok()?.parse::<u32>().ok()?));
    let burst = number("ratelimit-limit").unwrap_or(LIMIT.burst).max(1.0);
    let per_second = (burst / 3600.0).max(LIMIT.per_second);
    Some((number("ratelimit-remaining")?, Limit { burst, per_second, ..LIMIT }))
}
