use std::collections::BTreeMap;
use std::fmt;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::Meta;
use crate::meta::object;

/// Credentials, user data or a bootstrap token.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Secret {
    /// Standard object metadata.
    pub metadata: Meta,
    /// What the Secret is for.
    #[serde(rename = "type")]
    pub kind: String,
    /// Whether its contents are fixed.
    pub immutable: bool,
    /// The Secret's contents.
    pub data: BTreeMap<String, SecretBytes>,
}
object!(Secret, "v1", "secrets");

impl Secret {
    /// The text under a key, as [`SecretBytes::text`] gives it.
    pub fn text(&self, key: &str) -> Option<&str> {
        self.data.get(key)?.text()
    }
}

/// Bytes that must not be shown: their `Debug` form hides them.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SecretBytes(Vec<u8>);

impl SecretBytes {
    /// The bytes, for sending to where they belong.
    pub fn expose(&self) -> &[u8] {
        &self.0
    }

    /// The bytes without the byte order mark and line ends that editors add, unless they are blank or not UTF-8.
    pub fn text(&self) -> Option<&str> {
        Some(str::from_utf8(&self.0).ok()?.trim_start_matches('\u{feff}').trim()).filter(|text| !text.is_empty())
    }
}

impl<T: Into<Vec<u8>>> From<T> for SecretBytes {
    fn from(bytes: T) -> Self {
        Self(bytes.into())
    }
}

impl fmt::Debug for SecretBytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("<hidden>")
    }
}

impl Serialize for SecretBytes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&BASE64_STANDARD.encode(&self.0))
    }
}

impl<'de> Deserialize<'de> for SecretBytes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = Option::<String>::deserialize(deserializer)?.unwrap_or_default();
        // The decoder's own message would quote a byte of the secret.
        BASE64_STANDARD.decode(text).map(Self).map_err(|_| serde::de::Error::custom("not base64"))
    }
}
