//! Exchanges a web identity token for temporary keys.

use std::path::Path;
use std::time::Duration;

use herdsman_plan::fault::{CloudError, Fault};
use jiff::Timestamp;
use serde::Deserialize;
use tokio::io::AsyncReadExt;

use super::action::Action;
use super::client::{Client, Permit};
use super::login::Keys;
use super::params::Params;
use crate::access::trim_credential;
use crate::budget::{Priority, repeat};

const ACTION: Action = Action::AssumeRoleWithWebIdentity;
/// Well above the 20,000 characters that STS takes.
const MAX_TOKEN_BYTES: u64 = 64 * 1024;
/// Keys are renewed this long before they expire, or at half their life if that is later.
const RENEW_EARLY: Duration = Duration::from_secs(300);

#[derive(Deserialize)]
struct Reply {
    #[serde(rename = "AssumeRoleWithWebIdentityResult")]
    result: Session,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Session {
    credentials: Temporary,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Temporary {
    access_key_id: String,
    secret_access_key: String,
    session_token: String,
    expiration: Timestamp,
}

/// Returns the keys and how long to use them. The token rotates, so it is read afresh.
pub(super) async fn assume_role(
    client: &Client,
    token_file: &Path,
    role: &str,
) -> Result<(Keys, Duration), CloudError> {
    let token = read_token(token_file).await.map_err(|problem| {
        let message = format!("cannot use the workloadIdentityTokenFile {}: {problem}", token_file.display());
        CloudError::new(Fault::Credentials, message)
    })?;
    let params =
        Params::default().with("RoleArn", role).with("RoleSessionName", "herdsman").with("WebIdentityToken", &token);
    let reply = repeat(ACTION.is_repeatable(), || async {
        let permit = Permit::unsigned(ACTION, client.turn(ACTION, Priority::Urgent).await);
        client.send::<Reply>(permit, &params, &[token.as_bytes()]).await
    });
    let Temporary { access_key_id, secret_access_key, session_token, expiration } = reply.await?.saw.result.credentials;
    let life = Duration::try_from(expiration.duration_since(Timestamp::now())).unwrap_or_default();
    let keys =
        Keys { id: access_key_id.into(), secret: secret_access_key.into(), session_token: Some(session_token.into()) };
    Ok((keys, life - RENEW_EARLY.min(life / 2)))
}

async fn read_token(path: &Path) -> std::io::Result<String> {
    let mut text = String::new();
    tokio::fs::File::open(path).await?.take(MAX_TOKEN_BYTES).read_to_string(&mut text).await?;
    match trim_credential(&text) {
        "" => Err(std::io::Error::other("it is empty")),
        token => Ok(token.into()),
    }
}
