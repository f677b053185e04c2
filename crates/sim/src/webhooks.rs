//! A place for a controller's webhooks that an API server on this machine can reach and trusts.

use std::net::SocketAddr;
use std::path::Path;

use anyhow::Result;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use crate::cluster::{Cluster, Object};
use crate::control_plane::Identity;
use crate::port::Port;
use crate::process::Scratch;

/// A loopback port and a certificate for it. Keep it for as long as the controller runs.
pub struct Webhooks {
    port: Port,
    scratch: Scratch,
    authority: String,
}

impl Webhooks {
    /// Reserves the port and writes `tls.crt` and `tls.key`.
    pub fn new() -> Result<Self> {
        let scratch = Scratch::new()?;
        let authority = STANDARD.encode(Identity::new(&[])?.write_to(&scratch)?);
        Ok(Self { port: Port::reserve()?, scratch, authority })
    }

    /// Where the controller is to listen.
    pub fn address(&self) -> SocketAddr {
        self.port.address()
    }

    /// The folder with the certificate and its key.
    pub fn folder(&self) -> &Path {
        self.scratch.path()
    }

    /// The flags that make `herdsman caph` serve here.
    pub fn flags(&self) -> [String; 3] {
        [
            "--skip-webhooks=false".into(),
            format!("--webhook-bind-address={}", self.address()),
            format!("--webhook-cert-dir={}", self.folder().display()),
        ]
    }

    /// Posts a body to an address, on a new connection that trusts only this certificate, and gives the status.
    pub async fn post(&self, address: SocketAddr, path: &str, body: Vec<u8>) -> Result<u16> {
        let certificate = reqwest::Certificate::from_pem(&STANDARD.decode(&self.authority)?)?;
        let client = crate::port::http_client().tls_certs_only([certificate]).build()?;
        Ok(client.post(format!("https://{address}{path}")).body(body).send().await?.status().as_u16())
    }

    /// Applies the webhook configurations among some YAML documents, with this address in place of their Service.
    pub async fn register(&self, cluster: &Cluster, yaml: &str) -> Result<()> {
        for mut manifest in serde_saphyr::from_str_multiple::<Value, Vec<_>>(yaml)? {
            let Some(Value::Array(webhooks)) = manifest.get_mut("webhooks") else { continue };
            for webhook in webhooks {
                let url = format!("https://{}{}", self.address(), webhook.text("/clientConfig/service/path"));
                webhook["clientConfig"] = json!({"url": url, "caBundle": self.authority});
            }
            cluster.apply(&manifest).await?;
        }
        Ok(())
    }
}
