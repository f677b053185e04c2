//! Access keys and the verification of Signature Version 4.

use std::collections::HashMap;

use hmac::{Hmac, KeyInit, Mac};
use http::request::Parts;
use jiff::{SignedDuration, Timestamp, civil::DateTime, tz::Offset};
use sha2::{Digest, Sha256};

use super::ApiError;

const ALGORITHM: &str = "AWS4-HMAC-SHA256";
const MAX_CLOCK_SKEW: SignedDuration = SignedDuration::from_mins(15);

/// The temporary part of credentials from STS.
pub(super) struct Session {
    pub token: String,
    pub expires: Timestamp,
}

struct Key {
    secret: String,
    session: Option<Session>,
}

#[derive(Default)]
pub(super) struct Keys(HashMap<String, Key>);

/// A request's `Authorization` header, with the text that it should have signed.
pub(super) struct Signature {
    pub access_key: String,
    pub region: String,
    time: Timestamp,
    scope: String,
    session_token: Option<String>,
    string_to_sign: String,
    value: Vec<u8>,
}

impl Signature {
    pub fn read(request: &Parts, body: &[u8]) -> Option<Self> {
        let header = |name: &str| request.headers.get(name)?.to_str().ok();
        let fields = header("authorization")?.strip_prefix(ALGORITHM)?;
        let field = |name: &str| fields.split(',').find_map(|field| field.trim().strip_prefix(name));
        let (access_key, scope) = field("Credential=")?.split_once('/')?;
        let (date, signed) = (header("x-amz-date")?, field("SignedHeaders=")?);
        let region = scope.strip_prefix(date.get(..8)?)?.strip_prefix('/')?.strip_suffix("/ec2/aws4_request")?;
        signed.split(';').find(|name| *name == "host")?;
        let digest = hex::encode(Sha256::digest(canonical_request(request, signed, body)?));
        Some(Self {
            access_key: access_key.into(),
            region: region.into(),
            time: Offset::UTC.to_timestamp(DateTime::strptime("%Y%m%dT%H%M%SZ", date).ok()?).ok()?,
            scope: scope.into(),
            session_token: header("x-amz-security-token").map(Into::into),
            string_to_sign: format!("{ALGORITHM}\n{date}\n{scope}\n{digest}"),
            value: hex::decode(field("Signature=")?).ok()?,
        })
    }

    fn made_with(&self, secret: &str) -> bool {
        let steps = self.scope.split('/').chain([self.string_to_sign.as_str()]);
        let expected = steps.fold(format!("AWS4{secret}").into_bytes(), |key, text| {
            let mac = Hmac::<Sha256>::new_from_slice(&key).expect("HMAC takes a key of any length");
            mac.chain_update(text).finalize().into_bytes().to_vec()
        });
        expected == self.value
    }
}

fn canonical_request(request: &Parts, signed: &str, body: &[u8]) -> Option<String> {
    let pairs = request.uri.query().unwrap_or_default().split_terminator('&');
    let mut pairs: Vec<_> = pairs.map(|pair| pair.split_once('=').unwrap_or((pair, ""))).collect();
    pairs.sort_unstable();
    let query: Vec<_> = pairs.iter().map(|(name, value)| format!("{name}={value}")).collect();
    let mut text = format!("{}\n{}\n{}\n", request.method, request.uri.path(), query.join("&"));
    for name in signed.split(';') {
        let words: Vec<_> = request.headers.get(name)?.to_str().ok()?.split_whitespace().collect();
        text += &format!("{name}:{}\n", words.join(" "));
    }
    Some(format!("{text}\n{signed}\n{}", hex::encode(Sha256::digest(body))))
}

impl Keys {
    pub fn add(&mut self, id: &str, secret: &str, session: Option<Session>) {
        self.0.insert(id.into(), Key { secret: secret.into(), session });
    }

    pub fn revoke(&mut self, id: &str) {
        self.0.remove(id);
    }

    pub fn expire_sessions(&mut self) {
        for session in self.0.values_mut().filter_map(|key| key.session.as_mut()) {
            session.expires = Timestamp::UNIX_EPOCH;
        }
    }

    pub fn verify(&self, signature: Option<&Signature>) -> Result<(), ApiError> {
        let signature = signature.ok_or("AuthFailure")?;
        let key = self.0.get(&signature.access_key).ok_or("AuthFailure")?;
        let session = key.session.as_ref();
        if !signature.made_with(&key.secret)
            || session.map(|session| &session.token) != signature.session_token.as_ref()
        {
            return Err("AuthFailure".into());
        }
        let now = Timestamp::now();
        if now.duration_since(signature.time).abs() > MAX_CLOCK_SKEW
            || session.is_some_and(|session| session.expires <= now)
        {
            return Err("RequestExpired".into());
        }
        Ok(())
    }
}
