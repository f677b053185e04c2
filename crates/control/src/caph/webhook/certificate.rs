//! The serving certificate, which is renewed on disk while the process runs.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::ServerConfig;
use rustls::crypto::aws_lc_rs;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::TlsAcceptor;

const FILES: [&str; 2] = ["tls.crt", "tls.key"];

/// The contents of [`FILES`], or why they cannot be read.
type Pair = Result<[Vec<u8>; 2], String>;

pub(super) struct Certificate {
    folder: PathBuf,
    last_read: Pair,
    acceptor: TlsAcceptor,
}

impl Certificate {
    pub async fn open(folder: &Path) -> Result<Self, String> {
        let last_read = read(folder).await;
        Ok(Self { acceptor: acceptor(folder, &last_read)?, last_read, folder: folder.into() })
    }

    /// The last usable pair: during a renewal the files may be missing, or may not belong together.
    pub async fn latest(&mut self) -> TlsAcceptor {
        let pair = read(&self.folder).await;
        if pair != self.last_read {
            match acceptor(&self.folder, &pair) {
                Ok(renewed) => {
                    tracing::info!("the webhook certificate was reloaded");
                    self.acceptor = renewed;
                }
                Err(error) => tracing::warn!(error, "the former webhook certificate stays in use"),
            }
            self.last_read = pair;
        }
        self.acceptor.clone()
    }
}

async fn read(folder: &Path) -> Pair {
    let read =
        async |path: PathBuf| tokio::fs::read(&path).await.map_err(|error| format!("{}: {error}", path.display()));
    let [chain, key] = FILES.map(|name| folder.join(name));
    Ok([read(chain).await?, read(key).await?])
}

fn acceptor(folder: &Path, pair: &Pair) -> Result<TlsAcceptor, String> {
    let [chain, key] = pair.as_ref().map_err(Clone::clone)?;
    // The parser's own errors quote the file.
    let not_pem = |name: &str, what: &str| format!("{} holds no {what} in PEM form", folder.join(name).display());
    let chain = CertificateDer::pem_slice_iter(chain).collect::<Result<Vec<_>, _>>().ok();
    let chain = chain.filter(|chain| !chain.is_empty()).ok_or_else(|| not_pem(FILES[0], "certificate"))?;
    let key = PrivateKeyDer::from_pem_slice(key).map_err(|_| not_pem(FILES[1], "private key"))?;
    let config = ServerConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()))
        .with_safe_default_protocol_versions()
        .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key));
    let config = config.map_err(|error| format!("the certificate and key in {}: {error}", folder.display()))?;
    Ok(Arc::new(config).into())
}
