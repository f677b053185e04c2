//! The credentials, region and cluster tags of a class.

use std::path::PathBuf;

use herdsman_api::core::SecretBytes;

use crate::access::{Scope, SecretData, secret_text};
use crate::field::{Field, Invalid};

const TOKEN_FILE: &str = "workloadIdentityTokenFile";
const ROLE: &str = "roleARN";

/// The partitions other than the standard one: how their regions start, and their domain.
const PARTITIONS: [(&str, &str); 6] = [
    ("cn-", "amazonaws.com.cn"),
    ("eusc-", "amazonaws.eu"),
    ("eu-isoe-", "cloud.adc-e.uk"),
    ("us-iso-", "c2s.ic.gov"),
    ("us-isob-", "sc2s.sgov.gov"),
    ("us-isof-", "csp.hci.ic.gov"),
];

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Login {
    pub region: String,
    pub(super) credentials: Credentials,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Credentials {
    Static(Keys),
    WebIdentity { token_file: PathBuf, role: String },
}

/// What a request is signed with.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Keys {
    pub id: SecretBytes,
    pub secret: SecretBytes,
    pub session_token: Option<SecretBytes>,
}

impl Login {
    pub fn of(spec: &Field, secret: &SecretData) -> Result<Self, Invalid> {
        Ok(Self { region: region(&spec.get("region")?)?.into(), credentials: credentials(secret)? })
    }

    /// The address of a service in the region.
    pub(super) fn url(&self, service: &str) -> String {
        let partition = PARTITIONS.iter().find(|(start, _)| self.region.starts_with(start));
        format!("https://{service}.{}.{}/", self.region, partition.map_or("amazonaws.com", |(_, domain)| domain))
    }
}

/// The region becomes part of a host name, so it must be words and a number and nothing else.
pub(crate) fn region<'a>(field: &Field<'a>) -> Result<&'a str, Invalid> {
    let region = field.required_text()?;
    let made_of = |part: &str, allowed: fn(&u8) -> bool| !part.is_empty() && part.as_bytes().iter().all(allowed);
    let well_formed = region.rsplit_once('-').is_some_and(|(words, number)| {
        words.split('-').all(|word| made_of(word, u8::is_ascii_lowercase)) && made_of(number, u8::is_ascii_digit)
    });
    field.ensure(well_formed && region.len() < 64, &format!("must be a region such as eu-west-1, not {region:?}"))?;
    Ok(region)
}

fn credentials(secret: &SecretData) -> Result<Credentials, Invalid> {
    if secret.contains_key(TOKEN_FILE) {
        let required = |key, problem: &str| secret_text(secret, key)?.ok_or_else(|| Invalid::secret_key(key, problem));
        let token_file = required(TOKEN_FILE, "must not be empty")?;
        // It is quoted in errors, so a token that was put here by mistake must not get that far.
        if !token_file.contains('/') {
            return Err(Invalid::secret_key(TOKEN_FILE, "must be the path of a file, such as /var/run/secrets/token"));
        }
        let role = required(ROLE, &format!("is required with {TOKEN_FILE}"))?;
        return Ok(Credentials::WebIdentity { token_file: token_file.into(), role: role.into() });
    }
    Ok(Credentials::Static(Keys {
        id: static_key(secret, "providerAccessKeyId", "accessKeyID")?,
        secret: static_key(secret, "providerSecretAccessKey", "secretAccessKey")?,
        session_token: None,
    }))
}

fn static_key(secret: &SecretData, preferred: &str, other: &str) -> Result<SecretBytes, Invalid> {
    for key in [preferred, other] {
        match secret_text(secret, key)? {
            Some(text) if text.bytes().all(|byte| byte.is_ascii_graphic()) => return Ok(text.into()),
            Some(_) => return Err(Invalid::secret_key(key, "must be one word of ASCII characters")),
            None => {}
        }
    }
    Err(Invalid::secret_key(preferred, format!("is required, unless {other} or {TOKEN_FILE} is set")))
}

/// The role tag and the cluster tag. Of several of a kind, the first in byte order counts.
pub(crate) fn scope(spec: &Field) -> Result<Scope, Invalid> {
    let tags = spec.get("tags")?;
    let entries = tags.entries()?;
    let key_with = |part: &str| {
        let key = entries.iter().map(|&(key, _)| key).find(|key| key.contains(part));
        key.map(String::from).ok_or_else(|| tags.invalid(format!("must have a key that contains {part}")))
    };
    let (cluster, role) = (key_with("kubernetes.io/cluster/")?, key_with("kubernetes.io/role/")?);
    Ok(Scope { keys: vec![role, cluster] })
}
