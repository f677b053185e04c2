//! The key to log in with.

use std::fmt;
use std::sync::Arc;

use md5::{Digest, Md5};
use russh::keys::{PrivateKey, PublicKey, decode_secret_key};

use crate::Invalid;
use crate::access::trim_credential;

/// Several times the largest RSA key.
const MAX_BYTES: usize = 64 << 10;

/// An RSA, ECDSA or Ed25519 private key.
#[derive(Clone)]
pub struct SshKey {
    pub(super) private: Arc<PrivateKey>,
    public: String,
    fingerprint: String,
}

impl SshKey {
    /// Reads a key in PEM or OpenSSH form. `field` says where it is from, for the error.
    pub fn parse(field: &str, private_key: &[u8]) -> Result<Self, Invalid> {
        Self::read(private_key).ok_or_else(|| {
            let problem = "must be an RSA, ECDSA or Ed25519 private key without a passphrase, in PEM or OpenSSH form";
            Invalid::new(field, problem)
        })
    }

    fn read(bytes: &[u8]) -> Option<Self> {
        let text = str::from_utf8(bytes).ok().filter(|text| text.len() <= MAX_BYTES)?;
        let lines: Vec<_> = text.lines().map(trim_credential).collect();
        let private = decode_secret_key(&lines.join("\n"), None).ok()?;
        let public = PublicKey::from(private.public_key().key_data().clone());
        let pairs: Vec<_> = Md5::digest(public.to_bytes().ok()?).iter().map(|byte| format!("{byte:02x}")).collect();
        Some(Self { private: Arc::new(private), public: public.to_openssh().ok()?, fingerprint: pairs.join(":") })
    }

    /// The public half, as a line of `authorized_keys` without a comment.
    pub fn public_key(&self) -> &str {
        &self.public
    }

    /// The MD5 fingerprint by which Hetzner knows the key: hex pairs with colons.
    pub fn fingerprint(&self) -> &str {
        &self.fingerprint
    }
}

impl fmt::Debug for SshKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SshKey").field(&self.fingerprint).finish()
    }
}
