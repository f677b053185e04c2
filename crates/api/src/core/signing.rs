use serde::{Deserialize, Serialize};

use crate::Meta;
use crate::meta::object;

/// A request for a certificate.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CertificateSigningRequest {
    /// Standard object metadata.
    pub metadata: Meta,
    /// What is asked for, and by whom.
    pub spec: SigningSpec,
    /// What has been decided.
    pub status: SigningStatus,
}
object!(CertificateSigningRequest, "certificates.k8s.io/v1", "certificatesigningrequests");

/// What a request for a certificate asks for.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SigningSpec {
    /// The request in PEM, encoded in base64.
    pub request: String,
    /// Who is to sign it.
    pub signer_name: String,
    /// What the certificate is for.
    pub usages: Vec<String>,
    /// Who asks, by the API server's account.
    pub username: String,
    /// That user's groups.
    pub groups: Vec<String>,
}

/// What has been decided about a request for a certificate.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SigningStatus {
    /// Approved, Denied or Failed.
    pub conditions: Vec<SigningCondition>,
}

/// One decision about a request for a certificate.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SigningCondition {
    /// Approved, Denied or Failed.
    #[serde(rename = "type")]
    pub kind: String,
    /// Always True.
    pub status: String,
    /// The cause, as one word for programs.
    pub reason: String,
    /// The cause, for people.
    pub message: String,
}
