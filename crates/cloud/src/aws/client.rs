//! Signs and sends requests within the budget, and reads the replies.

use std::sync::Arc;
use std::time::SystemTime;

use aws_sigv4::http_request::{SignableBody, SignableRequest, SigningSettings, sign};
use aws_sigv4::sign::v4;
use herdsman_api::core::SecretBytes;
use herdsman_plan::fault::{CloudError, Fault};
use herdsman_plan::vm::{Look, Vm};
use http::header::CONTENT_TYPE;
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use strum::VariantArray;
use tokio::time::Instant;

use super::action::Action;
use super::errors;
use super::login::{Credentials, Keys, Login};
use super::params::Params;
use super::replies::{Instance, InstancePage};
use super::{PROVIDER, sts};
use crate::budget::{Budget, Priority, Turn, repeat};
use crate::clouds::{BudgetLevel, CallReport, Wire, read_body, root_cause, unavailable};
use crate::memo::Memo;
use crate::provider::{Authority, ensure_authority};

const FORM: &str = "application/x-www-form-urlencoded; charset=utf-8";
const PAGE_SIZE: usize = 250;
/// Several times the largest page of instances.
const MAX_REPLY_BYTES: usize = 64 << 20;

pub(super) struct Client {
    wire: Wire,
    login: Login,
    /// In the order of [`Action::VARIANTS`].
    budgets: Vec<Arc<Budget>>,
    session: Memo<Keys>,
}

/// All that a request may have to wait for. With it, the request leaves at once.
pub(super) struct Permit {
    action: Action,
    turn: Turn,
    keys: Option<Keys>,
}

impl Permit {
    pub fn unsigned(action: Action, turn: Turn) -> Self {
        Self { action, turn, keys: None }
    }
}

impl Client {
    pub fn new(wire: Wire, login: Login) -> Self {
        let budgets = Action::VARIANTS.iter().map(|action| Budget::new(action.limit())).collect();
        Self { wire, login, budgets, session: Memo::default() }
    }

    pub fn region(&self) -> &str {
        &self.login.region
    }

    pub fn budgets(&self) -> Vec<BudgetLevel> {
        let level = |(action, budget): (&Action, &Arc<Budget>)| BudgetLevel {
            provider: PROVIDER,
            region: self.region().into(),
            action: action.into(),
            remaining: budget.remaining(),
            waiting: budget.waiting(),
        };
        Action::VARIANTS.iter().zip(&self.budgets).map(level).collect()
    }

    pub async fn turn(&self, action: Action, priority: Priority) -> Turn {
        self.budgets[action as usize].turn(priority).await
    }

    pub async fn permit(&self, action: Action, priority: Priority) -> Result<Permit, CloudError> {
        self.permit_for(action, self.turn(action, priority).await).await
    }

    pub async fn permit_for(&self, action: Action, turn: Turn) -> Result<Permit, CloudError> {
        let keys = match &self.login.credentials {
            Credentials::Static(keys) => keys.clone(),
            Credentials::WebIdentity { token_file, role } => {
                self.session.get(|| sts::assume_role(self, token_file, role)).await?
            }
        };
        Ok(Permit { action, turn, keys: Some(keys) })
    }

    /// Makes a call that only reads, waiting out throttling.
    pub async fn read<T: DeserializeOwned>(
        &self,
        action: Action,
        priority: Priority,
        params: &Params,
    ) -> Result<Look<T>, CloudError> {
        repeat(action.is_repeatable(), || async { self.send(self.permit(action, priority).await?, params, &[]).await })
            .await
    }

    /// Makes a call that changes something, waiting out throttling.
    pub async fn write(&self, action: Action, params: &Params, authority: &Authority) -> Result<(), CloudError> {
        let attempt = || async {
            let permit = self.permit(action, Priority::Urgent).await?;
            ensure_authority(authority, action)?;
            self.send::<super::replies::Done>(permit, params, &[]).await.map(drop)
        };
        repeat(action.is_repeatable(), attempt).await
    }

    /// Describes the instances that match the filters and `wanted`, through all pages.
    /// With a permit, the first page is one attempt that uses it.
    pub async fn describe(
        &self,
        permit: Option<Permit>,
        filters: Params,
        wanted: impl Fn(&Instance) -> bool,
    ) -> Result<Look<Vec<Vm>>, CloudError> {
        const ACTION: Action = Action::DescribeInstances;
        let params = filters.with("MaxResults", PAGE_SIZE);
        let priority = if permit.is_some() { Priority::Urgent } else { Priority::Routine };
        let Look { saw: mut page, at } = match permit {
            Some(permit) => self.send::<InstancePage>(permit, &params, &[]).await?,
            None => self.read(ACTION, priority, &params).await?,
        };
        let mut vms = Vec::new();
        loop {
            let instances = page.reservation_set.item.into_iter().flat_map(|group| group.instances_set.item);
            vms.extend(instances.filter(&wanted).map(|instance| instance.into_vm(self.region(), at)));
            let token = page.next_token;
            if token.is_empty() {
                return Ok(Look { saw: vms, at });
            }
            page = self.read(ACTION, priority, &params.clone().with("NextToken", &token)).await?.saw;
            if page.next_token == token {
                return Err(unavailable(ACTION, "the pages do not end"));
            }
        }
    }

    /// Makes one attempt. `secrets` are what the parameters hold that no error may repeat.
    pub async fn send<T: DeserializeOwned>(
        &self,
        permit: Permit,
        params: &Params,
        secrets: &[&[u8]],
    ) -> Result<Look<T>, CloudError> {
        let Permit { action, mut turn, keys } = permit;
        let request = self.request(action, params, keys.as_ref()).map_err(|_| {
            CloudError::new(Fault::Credentials, format!("{action}: the request cannot be signed with these keys"))
        })?;
        let own = keys.iter().flat_map(|keys| [&keys.id, &keys.secret].into_iter().chain(&keys.session_token));
        let secrets: Vec<_> = own.map(SecretBytes::expose).chain(secrets.iter().copied()).collect();

        turn.spend();
        let (at, started) = (Timestamp::now(), Instant::now());
        let result = self.exchange(action, request, &secrets).await;
        let fault = result.as_ref().err().map(|error| error.fault);
        turn.finish(fault);
        (self.wire.observer)(&CallReport {
            provider: PROVIDER,
            action: action.into(),
            service: params.service(action),
            duration: started.elapsed(),
            fault,
        });
        match result {
            Ok(saw) => Ok(Look { saw, at }),
            Err(error) => {
                if let Some(keys) = keys.as_ref().filter(|_| error.fault == Fault::Credentials) {
                    self.session.forget_if(|kept| kept == keys);
                }
                Err(error)
            }
        }
    }

    fn request(
        &self,
        action: Action,
        params: &Params,
        keys: Option<&Keys>,
    ) -> Result<reqwest::Request, Box<dyn std::error::Error>> {
        let endpoints = &self.wire.endpoints;
        let (service, custom) = if action.is_sts() { ("sts", &endpoints.sts) } else { ("ec2", &endpoints.ec2) };
        let url = custom.as_ref().map_or_else(|| self.login.url(service), ToString::to_string);
        let mut request = http::Request::post(&url).header(CONTENT_TYPE, FORM).body(params.body(action))?;
        if let Some(keys) = keys {
            let text = |bytes: &SecretBytes| String::from_utf8_lossy(bytes.expose()).into_owned();
            let token = keys.session_token.as_ref().map(text);
            let identity =
                aws_credential_types::Credentials::new(text(&keys.id), text(&keys.secret), token, None, "Secret");
            let identity = identity.into();
            let signing = v4::SigningParams::builder()
                .identity(&identity)
                .region(self.region())
                .name(service)
                .time(SystemTime::now())
                .settings(SigningSettings::default())
                .build()?;
            let headers = [(CONTENT_TYPE.as_str(), FORM)].into_iter();
            let signable = SignableRequest::new("POST", &url, headers, SignableBody::Bytes(request.body().as_bytes()))?;
            let (signature, _) = sign(signable, &signing.into())?.into_parts();
            for (name, value) in signature.headers() {
                request.headers_mut().insert(http::HeaderName::try_from(name)?, value.try_into()?);
            }
        }
        Ok(request.try_into()?)
    }

    async fn exchange<T: DeserializeOwned>(
        &self,
        action: Action,
        request: reqwest::Request,
        secrets: &[&[u8]],
    ) -> Result<T, CloudError> {
        let no_answer = |error: reqwest::Error| unavailable(action, root_cause(&error.without_url()));
        let response = self.wire.http.execute(request).await.map_err(no_answer)?;
        let status = response.status();
        let body = read_body(response, MAX_REPLY_BYTES).await.map_err(|cause| unavailable(action, cause))?;
        let text = String::from_utf8_lossy(&body);
        if !status.is_success() {
            return Err(errors::from_reply(action, status, &text, secrets));
        }
        // The decoder's own message could quote keys or console text.
        quick_xml::de::from_str(&text).map_err(|_| unavailable(action, "the reply cannot be read"))
    }
}
