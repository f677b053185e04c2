//! Who may use an API server, and how they reach it.

use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;

use anyhow::Result;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::TokioExecutor;
use kube::client::ConfigExt;
use serde_json::json;

use crate::cluster::Cluster;
use crate::port::http_client;
use crate::process::Scratch;

/// The users that every control plane knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum User {
    /// May do anything; for the test itself.
    Admin,
    /// May do anything; for the controller under test.
    Controller,
    /// May do nothing until a test binds roles to [`User::name`].
    Restricted,
}

impl User {
    const ALL: [Self; 3] = [Self::Admin, Self::Controller, Self::Restricted];

    /// The name in role bindings and the audit log.
    pub fn name(self) -> &'static str {
        match self {
            Self::Admin => "admin",
            Self::Controller => "controller",
            Self::Restricted => "restricted",
        }
    }

    fn group(self) -> &'static str {
        match self {
            Self::Admin | Self::Controller => "system:masters",
            Self::Restricted => "restricted",
        }
    }
}

/// The certificate and tokens that all API servers of a cluster share.
pub(crate) struct Identity {
    certified: rcgen::CertifiedKey<rcgen::KeyPair>,
    tokens: [String; User::ALL.len()],
}

impl Identity {
    /// The certificate is valid for 127.0.0.1 and these addresses.
    pub fn new(endpoints: &[IpAddr]) -> Result<Self> {
        let names = endpoints.iter().map(ToString::to_string).chain(["127.0.0.1".to_owned()]);
        let certified = rcgen::generate_simple_self_signed(names.collect::<Vec<_>>())?;
        Ok(Self { certified, tokens: User::ALL.map(|_| hex::encode(rand::random::<[u8; 16]>())) })
    }

    /// Writes `tls.crt` and `tls.key`, and returns the certificate.
    pub fn write_to(&self, scratch: &Scratch) -> Result<String> {
        scratch.write("tls.crt", self.certified.cert.pem())?;
        scratch.write("tls.key", self.certified.signing_key.serialize_pem())?;
        Ok(self.certified.cert.pem())
    }
}

/// An API server's address and credentials.
#[derive(Clone)]
pub struct Access {
    url: String,
    certificate: rcgen::Certificate,
    tokens: [String; User::ALL.len()],
    scratch: Scratch,
}

impl Access {
    pub(super) fn new(url: String, identity: &Identity, scratch: Scratch) -> Self {
        Self { url, certificate: identity.certified.cert.clone(), tokens: identity.tokens.clone(), scratch }
    }

    /// The same credentials for a proxy's address, with kubeconfig files in a folder of their own.
    pub(crate) fn through(&self, url: String) -> Result<Self> {
        Ok(Self { url, scratch: Scratch::new()?, ..self.clone() })
    }

    /// The server's address.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The server's host and port.
    pub(crate) fn address(&self) -> Result<SocketAddr> {
        Ok(self.url.trim_start_matches("https://").parse()?)
    }

    /// A user's bearer token.
    pub fn token(&self, user: User) -> &str {
        &self.tokens[user as usize]
    }

    /// A user's client, which neither retries nor throttles.
    pub fn connect(&self, user: User, namespace: &str) -> Result<Cluster> {
        let mut config = kube::Config::new(self.url.parse()?);
        config.root_cert = Some(vec![self.certificate.der().to_vec()]);
        config.auth_info.token = Some(self.token(user).into());
        // With Nagle's algorithm, each new connection would add 40 ms to what the benchmark measures.
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        let http = Client::builder(TokioExecutor::new()).build(config.rustls_https_connector_with_connector(tcp)?);
        let layers = tower::ServiceBuilder::new().layer(config.base_uri_layer()).option_layer(config.auth_layer()?);
        Ok(Cluster::new(kube::Client::new(layers.map_err(tower::BoxError::from).service(http), namespace)))
    }

    /// The path of a self-contained kubeconfig file for a user.
    pub fn kubeconfig(&self, user: User, namespace: &str) -> Result<PathBuf> {
        let name = format!("{}-{namespace}.kubeconfig", user.name());
        let path = self.scratch.path().join(&name);
        // Some process may be reading it.
        if path.exists() {
            return Ok(path);
        }
        self.scratch.write(&name, self.kubeconfig_text(user, namespace))
    }

    /// What that file holds.
    pub fn kubeconfig_text(&self, user: User, namespace: &str) -> String {
        let config = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "sim",
            "contexts": [{
                "name": "sim",
                "context": {"cluster": "sim", "user": user.name(), "namespace": namespace},
            }],
            "clusters": [{
                "name": "sim",
                "cluster": {
                    "server": self.url,
                    "certificate-authority-data": STANDARD.encode(self.certificate.pem()),
                },
            }],
            "users": [{"name": user.name(), "user": {"token": self.token(user)}}],
        });
        format!("{config:#}\n")
    }

    /// A client without credentials that trusts this server alone.
    pub(crate) fn http(&self) -> Result<reqwest::Client> {
        let certificate = reqwest::Certificate::from_der(self.certificate.der())?;
        let builder = http_client().tls_certs_only([certificate]);
        Ok(builder.http1_only().no_gzip().build()?)
    }

    pub(super) fn token_file(&self) -> String {
        let line = |user: User| {
            let (token, name, group) = (self.token(user), user.name(), user.group());
            format!("{token},{name},{name},{group}\n")
        };
        User::ALL.map(line).concat()
    }
}
