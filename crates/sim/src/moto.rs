//! Moto, an independent imitation of AWS, to check wire formats against.

use anyhow::Result;

use crate::port::{Port, http_client};
use crate::process::{Process, Scratch};
use crate::programs::Bundle;

/// A `moto_server` on loopback, stopped when dropped.
#[derive(Debug)]
pub struct Moto {
    _process: Process,
    port: Port,
}

impl Moto {
    /// Installs Moto if need be, starts it and waits until it answers.
    pub async fn start() -> Result<Self> {
        let python = Bundle::MOTO.install().await?.path("python");
        let port = Port::reserve()?;
        let number = port.number().to_string();
        let process = Process::spawn(
            &Scratch::new()?,
            "moto",
            &python,
            ["-m", "moto.server", "-H", "127.0.0.1", "-p", &number],
            &[("AWS_EC2_METADATA_DISABLED".into(), "true".into())],
        )?;
        let client = http_client().build()?;
        let url = format!("{}/moto-api/", port.url());
        process.until_ready(|| async { client.get(&url).send().await.is_ok() }).await?;
        Ok(Self { _process: process, port })
    }

    /// The address of every AWS service, for `AWS_ENDPOINT_URL`.
    pub fn endpoint(&self) -> String {
        self.port.url()
    }
}
