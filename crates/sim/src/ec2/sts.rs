//! STS's AssumeRoleWithWebIdentity.

use std::time::Duration;

use jiff::Timestamp;

use super::{ACCOUNT_ID, ApiError, Call, State, action::Effect, auth::Session, instance::next_serial};

pub(super) fn assume_role(state: &mut State, call: &Call, effect: &mut Effect) -> Result<(), ApiError> {
    let params = &call.params;
    let arn = params.require("RoleArn")?;
    let (_, role) = arn.split_once(":role/").filter(|_| arn.starts_with("arn:")).ok_or_else(|| invalid("roleArn"))?;
    let name = params.require("RoleSessionName")?;
    if !(2..=64).contains(&name.len()) || !name.chars().all(|c| c.is_ascii_alphanumeric() || "_+=,.@-".contains(c)) {
        return Err(invalid("roleSessionName"));
    }
    let seconds = params.parsed("DurationSeconds")?.unwrap_or(3600);
    if !(900..=43200).contains(&seconds) {
        return Err(invalid("durationSeconds"));
    }
    if !state.config.web_identity_tokens.contains(params.require("WebIdentityToken")?) {
        let message = "The web identity token that was passed could not be validated.";
        return Err(ApiError::new("InvalidIdentityToken", message));
    }

    let id = format!("ASIA{:016}", next_serial());
    let secret = hex::encode(rand::random::<[u8; 20]>());
    let token = format!("{}/+=", hex::encode(rand::random::<[u8; 32]>()));
    let expires = Timestamp::now() + Duration::from_secs(seconds).min(Duration::from_hours(1));
    effect.xml.nest("AssumeRoleWithWebIdentityResult", |xml| {
        xml.text("SubjectFromWebIdentityToken", "herdsman").text("Audience", "sts.amazonaws.com");
        xml.nest("AssumedRoleUser", |xml| {
            xml.text("Arn", format!("arn:aws:sts::{ACCOUNT_ID}:assumed-role/{role}/{name}"))
                .text("AssumedRoleId", format!("AROASIMULATEDEXAMPLE:{name}"))
        });
        xml.nest("Credentials", |xml| {
            xml.text("AccessKeyId", &id)
                .text("SecretAccessKey", &secret)
                .text("SessionToken", &token)
                .time("Expiration", expires)
        })
    });
    state.keys.add(&id, &secret, Some(Session { token, expires }));
    Ok(())
}

fn invalid(field: &str) -> ApiError {
    let message = format!("1 validation error detected: Value at '{field}' failed to satisfy constraint");
    ApiError::new("ValidationError", message)
}
