//! Following the changes to a kind.

use std::time::Duration;

use futures::{StreamExt, TryStreamExt};
use herdsman_api::Object;
use http::{Method, StatusCode};
use http_body_util::BodyExt;
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::time::Instant;
use tokio_util::codec::{FramedRead, LinesCodec};
use tokio_util::io::StreamReader;

use super::error::Status;
use super::{ApiError, Cluster, Filter, TIMEOUT, decode, query, within};

/// The server ends each watch after this long.
const LIFETIME_SECONDS: &str = "290";
/// The server sends a bookmark every minute, so a watch that is silent for this long has died.
const MAX_SILENCE: Duration = Duration::from_secs(150);
const MIN_LIFETIME: Duration = Duration::from_millis(500);

/// A change to one object.
#[derive(Debug)]
pub enum WatchEvent<T> {
    /// It was created or changed.
    Put(T),
    /// It is gone.
    Deleted(T),
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
enum LineKind {
    Added,
    Modified,
    Deleted,
    Bookmark,
    Error,
}

#[derive(Deserialize)]
struct Line<O> {
    #[serde(rename = "type")]
    kind: LineKind,
    object: O,
}

impl Cluster {
    /// Hands on every change after `version`, reconnecting as needed. It ends well when the
    /// server has forgotten where it was, and badly when the server cannot be watched.
    pub async fn watch<T: Object>(
        &self,
        filter: &Filter,
        mut version: String,
        mut changed: impl FnMut(WatchEvent<T>),
    ) -> Result<(), ApiError> {
        loop {
            let began = Instant::now();
            let result = self.watch_once(filter, &mut version, &mut changed).await;
            tokio::time::sleep_until(began + MIN_LIFETIME).await;
            match result {
                Err(error) if error.is(StatusCode::GONE) => return Ok(()),
                result => result?,
            }
        }
    }

    async fn watch_once<T: Object>(
        &self,
        filter: &Filter,
        version: &mut String,
        changed: &mut impl FnMut(WatchEvent<T>),
    ) -> Result<(), ApiError> {
        let parameters = [
            ("watch", "true"),
            ("allowWatchBookmarks", "true"),
            ("timeoutSeconds", LIFETIME_SECONDS),
            ("resourceVersion", version),
        ];
        let response = within(TIMEOUT, self.send(Method::GET, &query(T::KIND, filter, &parameters), None)).await?;
        let bytes = response.into_body().into_data_stream().map_err(std::io::Error::other);
        let mut lines = FramedRead::new(StreamReader::new(bytes), LinesCodec::new());
        // A broken stream is no verdict on the server; the next request gives that.
        while let Ok(Some(Ok(line))) = tokio::time::timeout(MAX_SILENCE, lines.next()).await {
            let Line { kind, object } = read::<T>(&line)?;
            version.clone_from(&object.meta().resource_version);
            match kind {
                LineKind::Added | LineKind::Modified => changed(WatchEvent::Put(object)),
                LineKind::Deleted => changed(WatchEvent::Deleted(object)),
                LineKind::Bookmark | LineKind::Error => {}
            }
        }
        Ok(())
    }
}

fn read<T: Object>(line: &str) -> Result<Line<T>, ApiError> {
    // From bytes like every other answer, so that the binary holds one decoder for each kind.
    let read = serde_json::from_slice::<Line<T>>(line.as_bytes()).ok();
    if let Some(read) = read.filter(|read| !matches!(read.kind, LineKind::Error)) {
        return Ok(read);
    }
    match serde_json::from_str::<Line<&RawValue>>(line)? {
        Line { kind: LineKind::Error, object } => {
            let Status { code, message } = serde_json::from_str(object.get())?;
            Err(ApiError::Refused {
                code: StatusCode::from_u16(code).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR),
                message,
            })
        }
        Line { kind, object } => Ok(Line { kind, object: decode::object(object.get().as_bytes())? }),
    }
}
