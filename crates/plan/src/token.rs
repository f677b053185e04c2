//! Bootstrap tokens: the Secrets that let a new kubelet join.

use herdsman_api::core::{Secret, SecretBytes};
use herdsman_api::{Meta, Time};
use jiff::{SignedDuration, Timestamp};
use sha2::{Digest, Sha256};

use crate::standing::after;

/// Where tokens live in the target cluster.
pub const NAMESPACE: &str = "kube-system";
/// The type of a token's Secret.
pub const SECRET_TYPE: &str = "bootstrap.kubernetes.io/token";
/// The characters of both halves of a token.
pub const ALPHABET: &[u8; 36] = b"abcdefghijklmnopqrstuvwxyz0123456789";
/// The length of the secret half.
pub const SECRET_LENGTH: usize = 16;

/// The annotation that names the one machine that a token is for.
const HOLDER: &str = "herdsman/machine";
/// The annotation that names the version of the class from which its machine was launched.
pub const CLASS_VERSION: &str = "herdsman/class-version";
const PREFIX: &str = "bootstrap-token-";

/// How a token names its machine. The UID plays no part, so a restored Machine finds its token.
pub fn holder(machine: &Meta) -> String {
    format!("{}/{}", machine.namespace, machine.name)
}

/// The machine that a token is for, if Herdsman made it.
pub fn holder_of(token: &Secret) -> Option<&str> {
    token.metadata.annotation(HOLDER)
}

/// What tells one version of a class from all others.
pub fn class_version(class: &Meta) -> String {
    format!("{}/{}", class.uid, class.generation)
}

/// The name of a machine's token. If another machine holds that name, the next `attempt` gives another.
pub fn name(holder: &str, attempt: u8) -> String {
    let digest = Sha256::new().chain_update(holder).chain_update([attempt]).finalize();
    let id = digest[..6].iter().map(|&byte| char::from(ALPHABET[usize::from(byte) % ALPHABET.len()]));
    PREFIX.chars().chain(id).collect()
}

/// The name that the original gives a machine's token. Several machines can share it.
pub fn original_name(machine_name: &str) -> Option<String> {
    let tail = machine_name.as_bytes().last_chunk::<5>()?;
    Some(format!("{PREFIX}{}", hex::encode(&tail[..3])))
}

/// A token that lasts for `lifetime` from now.
pub fn build(
    name: &str,
    holder: &str,
    secret: SecretBytes,
    groups: &str,
    lifetime: SignedDuration,
    now: Timestamp,
) -> Secret {
    let expiry = Time::from(after(now, lifetime.saturating_add(SignedDuration::from_secs(1))));
    let mut token = Secret { kind: SECRET_TYPE.into(), ..Secret::default() };
    token.metadata.name = name.into();
    token.metadata.namespace = NAMESPACE.into();
    token.metadata.set_annotation(HOLDER, Some(holder));
    let data = [
        ("description", format!("Lets the kubelet of machine {holder} join.").into()),
        ("token-id", name.trim_start_matches(PREFIX).into()),
        ("token-secret", secret),
        ("expiration", expiry.to_string().into()),
        ("usage-bootstrap-authentication", "true".into()),
        ("usage-bootstrap-signing", "true".into()),
        ("auth-extra-groups", groups.into()),
    ];
    token.data = data.into_iter().map(|(key, value)| (key.to_owned(), value)).collect();
    token
}

/// The secret half of a token.
pub fn secret_of(token: &Secret) -> SecretBytes {
    token.data.get("token-secret").cloned().unwrap_or_default()
}

/// What the kubelet presents: `id.secret`.
pub fn bearer(token: &Secret) -> SecretBytes {
    [token.metadata.name.trim_start_matches(PREFIX).as_bytes(), b".", secret_of(token).expose()].concat().into()
}

/// Whether a token has enough of its life left for a VM that is launched now.
pub fn lasts(token: &Secret, lifetime: SignedDuration, now: Timestamp) -> bool {
    let expiry = || str::from_utf8(token.data.get("expiration")?.expose()).ok()?.parse::<Timestamp>().ok();
    expiry().is_some_and(|expiry| expiry >= after(now, lifetime / 4 * 3))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn machines_that_collide_in_the_original_get_different_tokens() {
        assert_eq!(original_name("pool-gh26r").as_deref(), Some("bootstrap-token-676832"));
        assert_eq!(original_name("pool-gh26r"), original_name("pool-gh2xx"));
        assert_ne!(name("ns/pool-gh26r", 0), name("ns/pool-gh2xx", 0));
        assert_ne!(name("ns/pool-gh26r", 0), name("ns/pool-gh26r", 1));
        assert_eq!(original_name("m1"), None);
    }

    #[test]
    fn a_token_that_is_nearly_spent_does_not_last() {
        let (start, lifetime) = (Timestamp::UNIX_EPOCH, SignedDuration::from_mins(20));
        let token = build("bootstrap-token-abc123", "ns/m", "0123456789abcdef".into(), "", lifetime, start);
        assert_eq!(bearer(&token).expose(), b"abc123.0123456789abcdef");
        assert!(lasts(&token, lifetime, start + SignedDuration::from_mins(4)));
        assert!(!lasts(&token, lifetime, start + SignedDuration::from_mins(6)));
    }
}
