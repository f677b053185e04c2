//! A bare client, signed by AWS's own library.

use std::time::{Duration, SystemTime};

use aws_credential_types::Credentials;
use aws_sigv4::http_request::{SignableBody, SignableRequest, SigningSettings, sign};
use aws_sigv4::sign::v4::SigningParams;
use herdsman_sim::ec2::{ACCESS_KEY_ID, Ec2, Ec2Config, IMAGE_ID, REGION, SECRET_ACCESS_KEY};

pub const PATIENCE: Duration = Duration::from_secs(120);
/// Longer than any test runs.
pub const FOREVER: Duration = Duration::from_secs(86_400);

type Pairs<'a> = &'a [(&'a str, &'a str)];

#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    endpoint: String,
    pub region: &'static str,
    pub credentials: Credentials,
    pub clock_lag: Duration,
}

/// A reply's status and body. The status is 0 if the connection closed instead.
#[derive(Debug, Default)]
pub struct Reply {
    pub status: u16,
    body: String,
}

pub async fn start(config: Ec2Config) -> (Ec2, Client) {
    let ec2 = Ec2::start(config).await;
    let client = Client {
        http: reqwest::Client::builder().no_proxy().tls_certs_only([]).timeout(PATIENCE).build().unwrap(),
        endpoint: format!("{}/", ec2.endpoint()),
        region: REGION,
        credentials: Credentials::new(ACCESS_KEY_ID, SECRET_ACCESS_KEY, None, None, "test"),
        clock_lag: Duration::ZERO,
    };
    (ec2, client)
}

pub async fn until(condition: impl Fn() -> bool) {
    let wait = async {
        while !condition() {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    tokio::time::timeout(PATIENCE, wait).await.expect("the condition never held");
}

impl Client {
    pub fn with_key(&self, id: &str, secret: &str, token: Option<&str>) -> Self {
        let credentials = Credentials::new(id, secret, token.map(Into::into), None, "test");
        Self { credentials, ..self.clone() }
    }

    pub async fn call(&self, action: &str, params: Pairs<'_>) -> Reply {
        let body = form_urlencoded::Serializer::new(String::new())
            .extend_pairs([("Action", action), ("Version", "2016-11-15")])
            .extend_pairs(params)
            .finish();
        let identity = self.credentials.clone().into();
        let signing = SigningParams::builder()
            .identity(&identity)
            .region(self.region)
            .name("ec2")
            .time(SystemTime::now() - self.clock_lag)
            .settings(SigningSettings::default())
            .build()
            .unwrap();
        let signable =
            SignableRequest::new("POST", &self.endpoint, [].into_iter(), SignableBody::Bytes(body.as_bytes()));
        let signed = sign(signable.unwrap(), &signing.into()).unwrap();
        let mut request = self.http.post(&self.endpoint).body(body);
        for (name, value) in signed.output().headers() {
            request = request.header(name, value);
        }
        match request.send().await {
            Ok(response) => Reply { status: response.status().as_u16(), body: response.text().await.unwrap() },
            Err(error) => {
                assert!(!error.is_timeout(), "no reply to {action}");
                Reply::default()
            }
        }
    }

    /// Launches one instance. The given parameters override the usual ones.
    pub async fn launch(&self, params: Pairs<'_>) -> Reply {
        let usual = [("ImageId", IMAGE_ID), ("MinCount", "1"), ("MaxCount", "1")];
        self.call("RunInstances", &[&usual, params].concat()).await
    }

    pub async fn describe(&self, params: Pairs<'_>) -> Reply {
        self.call("DescribeInstances", params).await
    }

    pub async fn terminate(&self, ids: &[&str]) -> Reply {
        self.call_listing("TerminateInstances", &[], "InstanceId", ids).await
    }

    /// Makes a call with the list `name.1`, `name.2` and so on added.
    pub async fn call_listing(&self, action: &str, params: Pairs<'_>, name: &str, values: &[&str]) -> Reply {
        let names: Vec<_> = (1..=values.len()).map(|n| format!("{name}.{n}")).collect();
        let list = names.iter().map(String::as_str).zip(values.iter().copied());
        self.call(action, &list.chain(params.iter().copied()).collect::<Vec<_>>()).await
    }
}

impl Reply {
    /// The text of every element of this name.
    pub fn all(&self, name: &str) -> Vec<&str> {
        let opening = format!("<{name}>");
        self.body.split(&opening).skip(1).filter_map(|rest| rest.split('<').next()).collect()
    }

    pub fn first(&self, name: &str) -> Option<&str> {
        self.all(name).first().copied()
    }

    /// The error code, or `ok`.
    pub fn code(&self) -> &str {
        if self.status == 200 { "ok" } else { self.first("Code").unwrap_or("no reply") }
    }

    pub fn ids(&self) -> Vec<&str> {
        assert_eq!(self.code(), "ok", "{self:?}");
        self.all("instanceId")
    }

    pub fn id(&self) -> String {
        self.ids()[0].into()
    }
}
