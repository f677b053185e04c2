//! From a kubeconfig to a connection.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use http::HeaderValue;
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use kube::client::ConfigExt;
use kube::config::{KubeConfigOptions, Kubeconfig};
use parking_lot::Mutex;

use super::Cluster;

const TOKEN_MAX_AGE: Duration = Duration::from_secs(30);

/// Where a cluster's address and credentials come from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    /// The pod's service account.
    InCluster,
    /// A kubeconfig.
    Kubeconfig {
        /// Without one, `KUBECONFIG` and then `~/.kube/config` apply, as for kubectl.
        path: Option<PathBuf>,
        /// Without one, the current context applies.
        context: Option<String>,
    },
}

/// A cluster's configuration cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ConnectError(String);

impl ConnectError {
    fn from(error: impl std::fmt::Display) -> Self {
        // The YAML parser goes on to quote lines of the file, which hold credentials.
        Self(error.to_string().lines().next().unwrap_or_default().into())
    }
}

impl Cluster {
    /// Reads the configuration. No request is made, so it succeeds while the server is down.
    pub async fn connect(source: &Source) -> Result<Self, ConnectError> {
        let config = match source {
            Source::InCluster => kube::Config::incluster().map_err(|error| {
                ConnectError::from(format_args!(
                    "{error}; outside a pod, name a kubeconfig with --target-kubeconfig, or for caph --kubeconfig"
                ))
            })?,
            Source::Kubeconfig { path, context } => {
                let file =
                    path.as_ref().map_or_else(Kubeconfig::read, Kubeconfig::read_from).map_err(ConnectError::from)?;
                let options = KubeConfigOptions { context: context.clone(), ..KubeConfigOptions::default() };
                kube::Config::from_custom_kubeconfig(file, &options).await.map_err(ConnectError::from)?
            }
        };
        Self::with(config)
    }

    /// Like [`Self::connect`], from a kubeconfig that a user has put into a Secret. It may name no program
    /// or file, since those would be the controller's.
    pub(crate) async fn connect_inline(kubeconfig: &str) -> Result<Self, ConnectError> {
        let file = Kubeconfig::from_yaml(kubeconfig).map_err(ConnectError::from)?;
        let reaches_out = |user: &kube::config::AuthInfo| {
            let files = [&user.token_file, &user.client_certificate, &user.client_key];
            user.exec.is_some() || user.auth_provider.is_some() || files.iter().any(|path| path.is_some())
        };
        let mut clusters = file.clusters.iter().filter_map(|named| named.cluster.as_ref());
        if file.auth_infos.iter().filter_map(|named| named.auth_info.as_ref()).any(reaches_out)
            || clusters.any(|cluster| cluster.certificate_authority.is_some())
        {
            return Err(ConnectError("it must hold its credentials itself, and name no file or program".into()));
        }
        Self::with(
            kube::Config::from_custom_kubeconfig(file, &KubeConfigOptions::default())
                .await
                .map_err(ConnectError::from)?,
        )
    }

    fn with(mut config: kube::Config) -> Result<Self, ConnectError> {
        // A create or an eviction must not be repeated behind the planner's back.
        config.default_retry = false;
        config.connect_timeout = Some(Duration::from_secs(10));
        let token_file = config.auth_info.token_file.take().map(|path| TokenFile::open(path.into())).transpose()?;
        if token_file.is_some() {
            config.auth_info.token = None;
        }
        let client = if config.proxy_url.is_some() { config.try_into() } else { direct(config) };
        let client = client.map_err(ConnectError::from)?;
        Ok(Self { client, token_file: token_file.map(Arc::new), slots: Arc::default(), rehearsal: None })
    }
}

/// kube's own client leaves Nagle's algorithm on, which holds the first request of each connection back for 40 ms.
fn direct(config: kube::Config) -> kube::Result<kube::Client> {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_connect_timeout(config.connect_timeout);
    let tls = config.rustls_https_connector_with_connector(tcp)?;
    let service = tower::ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .option_layer(config.auth_layer()?)
        .layer(config.extra_headers_layer()?)
        .map_err(tower::BoxError::from)
        .service(Client::builder(TokioExecutor::new()).pool_timer(TokioTimer::new()).build(tls));
    Ok(kube::Client::new(service, config.default_namespace))
}

/// A bearer token that rotates. kube's own reader keeps a trailing newline, and waits a minute even after a 401.
pub(super) struct TokenFile {
    path: PathBuf,
    cached: Mutex<(HeaderValue, Instant)>,
}

impl TokenFile {
    fn open(path: PathBuf) -> Result<Self, ConnectError> {
        let header = read(&path).map_err(|error| ConnectError(format!("token file {}: {error}", path.display())))?;
        Ok(Self { path, cached: Mutex::new((header, Instant::now())) })
    }

    pub fn header(&self) -> HeaderValue {
        let (header, read_at) = self.cached.lock().clone();
        if read_at.elapsed() < TOKEN_MAX_AGE { header } else { self.reload() }
    }

    /// The last token stays in use if the file is being swapped.
    pub fn reload(&self) -> HeaderValue {
        let mut cached = self.cached.lock();
        *cached = (read(&self.path).unwrap_or_else(|_| cached.0.clone()), Instant::now());
        cached.0.clone()
    }
}

fn read(path: &PathBuf) -> std::io::Result<HeaderValue> {
    let text = std::fs::read_to_string(path)?;
    let mut header = HeaderValue::try_from(format!("Bearer {}", text.trim_start_matches('\u{feff}').trim()))
        .map_err(std::io::Error::other)?;
    header.set_sensitive(true);
    Ok(header)
}
