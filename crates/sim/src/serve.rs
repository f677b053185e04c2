//! Serving on loopback, as the simulated clouds do.

use std::time::Duration;

use bytes::Bytes;
use http::{Request, Response};
use http_body_util::Full;
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use tokio::net::{TcpListener, TcpStream};
use tokio_util::sync::CancellationToken;

/// The next connection.
pub(crate) async fn accept(listener: &TcpListener) -> TcpStream {
    loop {
        if let Ok((stream, _)) = listener.accept().await {
            let _ = stream.set_nodelay(true);
            return stream;
        }
        // Out of descriptors, most likely, until some connections close.
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

/// Answers requests. An error closes its connection without a reply, and `stop` closes them all.
pub(crate) async fn http<F, R>(listener: TcpListener, stop: CancellationToken, respond: F)
where
    F: Fn(Request<Incoming>) -> R + Clone + Send + 'static,
    R: Future<Output = anyhow::Result<Response<Full<Bytes>>>> + Send + 'static,
{
    loop {
        let stream = TokioIo::new(accept(&listener).await);
        let connection = http1::Builder::new().serve_connection(stream, service_fn(respond.clone()));
        tokio::spawn(stop.clone().run_until_cancelled_owned(connection));
    }
}

/// Lets a call's latency pass.
pub(crate) async fn travel(time: Duration) {
    // Even a sleep of zero waits for the timer's next millisecond.
    if !time.is_zero() {
        tokio::time::sleep(time).await;
    }
}
