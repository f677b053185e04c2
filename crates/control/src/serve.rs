//! The HTTP endpoints for probes and Prometheus.

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use axum::routing::get;
use tokio::net::TcpListener;

/// What a controller says about itself.
pub trait Report: Send + Sync + 'static {
    /// Why the process is not ready, if it is not.
    fn readiness(&self) -> Result<(), &'static str>;

    /// The metrics, in the OpenMetrics text format.
    fn metrics(&self) -> impl Future<Output = String> + Send;
}

/// Serves `/healthz`, `/readyz` and `/metrics`. Liveness never fails, since a restart mends no outage.
pub async fn serve<R: Report>(listener: TcpListener, report: Arc<R>) {
    let routes = Router::new()
        .route("/healthz", get("ok\n"))
        .route("/readyz", get(ready::<R>))
        .route("/metrics", get(metrics::<R>));
    let _ = axum::serve(listener, routes.with_state(report)).await;
}

async fn ready<R: Report>(State(report): State<Arc<R>>) -> impl IntoResponse {
    match report.readiness() {
        Ok(()) => (StatusCode::OK, "ok\n".to_owned()),
        Err(why) => (StatusCode::SERVICE_UNAVAILABLE, format!("{why}\n")),
    }
}

async fn metrics<R: Report>(State(report): State<Arc<R>>) -> impl IntoResponse {
    ([(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], report.metrics().await)
}
