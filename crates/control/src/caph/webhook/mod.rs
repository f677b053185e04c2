//! The admission webhooks. Every replica serves them, whether it leads or not.

mod certificate;
mod review;

use std::convert::Infallible;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use herdsman_api::caph::webhooks::Stage;
use http::{Method, Request, Response, StatusCode, header};
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::body::{Body, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;

use self::certificate::Certificate;
use self::review::Reviewer;
pub use self::review::judge;
use crate::cluster::Cluster;

/// A review holds two versions of an object, and an API server takes 3 MiB of each.
const MAX_BODY_BYTES: usize = 7 << 20;
/// For a handshake or a body. An API server has given up by then.
const PATIENCE: Duration = Duration::from_secs(10);
/// Longer than an API server keeps an idle connection, so that none is closed under a request.
const IDLE_LIMIT: Duration = Duration::from_secs(120);
const ACCEPT_BACKOFF: Duration = Duration::from_millis(100);

/// Where and as whom the webhooks are served.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WebhookOptions {
    /// The addresses to listen on, of which the first that works is taken.
    pub listen: Vec<SocketAddr>,
    /// A folder with `tls.crt` and `tls.key`. New connections get what it holds at the time.
    pub cert_dir: PathBuf,
}

/// Reads the certificate and opens the port. The future serves until it is dropped.
///
/// Hosts must be unique within `namespace`, or everywhere if that is empty.
pub async fn bind(
    options: &WebhookOptions,
    cluster: Cluster,
    namespace: String,
) -> Result<impl Future<Output = ()> + Send + 'static + use<>, String> {
    let mut certificate = Certificate::open(&options.cert_dir)
        .await
        .map_err(|error| format!("cannot serve webhooks: {error}; see --webhook-cert-dir and --skip-webhooks"))?;
    let listener = TcpListener::bind(&options.listen[..])
        .await
        .map_err(|error| format!("cannot serve webhooks on {:?}: {error}", options.listen))?;
    let reviewer = Arc::new(Reviewer { cluster, namespace });
    Ok(async move {
        let mut connections = JoinSet::new();
        loop {
            while connections.try_join_next().is_some() {}
            match listener.accept().await {
                Ok((stream, _)) => {
                    drop(connections.spawn(converse(stream, certificate.latest().await, reviewer.clone())))
                }
                // Out of file descriptors, most likely, which passes as connections time out.
                Err(_) => sleep(ACCEPT_BACKOFF).await,
            }
        }
    })
}

async fn converse(stream: TcpStream, tls: TlsAcceptor, reviewer: Arc<Reviewer>) {
    let _ = stream.set_nodelay(true);
    let stream = match timeout(PATIENCE, tls.accept(stream)).await {
        Ok(Ok(stream)) => stream,
        Ok(Err(error)) => return tracing::debug!(%error, "a webhook client's handshake failed"),
        Err(_) => return,
    };
    let service = service_fn(|request| async {
        let (status, content_type, body) = match answer(request, &reviewer).await {
            Ok(review) => (StatusCode::OK, "application/json", review),
            Err((status, why)) => (status, "text/plain; charset=utf-8", why),
        };
        let mut response = Response::new(Full::new(Bytes::from(body)));
        *response.status_mut() = status;
        response.headers_mut().insert(header::CONTENT_TYPE, header::HeaderValue::from_static(content_type));
        Ok::<_, Infallible>(response)
    });
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(IDLE_LIMIT);
    let _ = http.serve_connection(TokioIo::new(stream), service).await;
}

async fn answer(request: Request<Incoming>, reviewer: &Reviewer) -> Result<String, (StatusCode, String)> {
    let (stage, kind) = Stage::at(request.uri().path()).ok_or((StatusCode::NOT_FOUND, "no such webhook".into()))?;
    if request.method() != Method::POST {
        return Err((StatusCode::METHOD_NOT_ALLOWED, "a review is sent with POST".into()));
    }
    let body = read(request.into_body()).await?;
    let review = reviewer.review(stage, kind, &body).await;
    review.map_err(|error| (StatusCode::BAD_REQUEST, format!("this is no AdmissionReview of a {}: {error}", kind.name)))
}

async fn read(body: Incoming) -> Result<Bytes, (StatusCode, String)> {
    let too_large = || (StatusCode::PAYLOAD_TOO_LARGE, format!("a review has at most {MAX_BODY_BYTES} bytes"));
    if body.size_hint().lower() > MAX_BODY_BYTES as u64 {
        return Err(too_large());
    }
    match timeout(PATIENCE, Limited::new(body, MAX_BODY_BYTES).collect()).await {
        Ok(Ok(whole)) => Ok(whole.to_bytes()),
        Ok(Err(error)) if error.is::<LengthLimitError>() => Err(too_large()),
        Ok(Err(error)) => Err((StatusCode::BAD_REQUEST, error.to_string())),
        Err(_) => Err((StatusCode::REQUEST_TIMEOUT, format!("the body took over {PATIENCE:?}"))),
    }
}
