//! Real programs from conda-forge, installed on first use into the user's cache folder.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use rattler::install::Installer;
use rattler::package_cache::PackageCache;
use rattler_conda_types::{Channel, ChannelConfig, MatchSpec, ParseStrictness, RepoDataRecord, Subdir};
use rattler_repodata_gateway::Gateway;
use rattler_solve::{SolverImpl, SolverTask, resolvo};
use rattler_virtual_packages::{VirtualPackage, VirtualPackageOverrides};
use sha2::{Digest, Sha256};

/// Written last, so that an interrupted installation is never mistaken for a finished one.
const COMPLETE: &str = ".complete";

/// Packages that are installed together.
#[derive(Clone, Copy, Debug)]
pub struct Bundle {
    /// The start of the bundle's folder name.
    pub name: &'static str,
    /// Conda match specs.
    pub packages: &'static [&'static str],
}

/// An installed bundle.
#[derive(Clone, Debug)]
pub struct Programs {
    prefix: PathBuf,
}

impl Programs {
    /// Where the executable of this name is.
    pub fn path(&self, program: &str) -> PathBuf {
        self.prefix.join("bin").join(program)
    }

    /// The folder that holds the programs and their libraries.
    pub fn prefix(&self) -> &Path {
        &self.prefix
    }
}

impl Bundle {
    /// `etcd`, `kube-apiserver`, `kube-controller-manager`, `kube-scheduler` and `kubectl`.
    pub const KUBERNETES: Self =
        Self { name: "kubernetes", packages: &["etcd", "kubernetes-server 1.34.*", "kubernetes-client 1.34.*"] };

    /// `python` with boto3, and `moto_server`.
    pub const MOTO: Self = Self { name: "moto", packages: &["python", "boto3", "moto 5.*", "flask", "flask-cors"] };

    /// `bwrap`, `curl` and `jq`, for simulated hosts.
    pub const HOSTS: Self = Self { name: "hosts", packages: &["bubblewrap", "curl", "jq"] };

    /// `sshd` and `ssh-keygen`.
    pub const OPENSSH: Self = Self { name: "openssh", packages: &["openssh"] };

    /// `helm`.
    pub const HELM: Self = Self { name: "helm", packages: &["kubernetes-helm 4.*"] };

    /// Whether [`Bundle::install`] would return without a download.
    pub fn is_installed(self) -> bool {
        cache().is_ok_and(|cache| self.prefix(&cache).join(COMPLETE).exists())
    }

    /// Installs the bundle unless it is cached. Any number of processes may call this at once.
    pub async fn install(self) -> Result<Programs> {
        let cache = cache()?;
        let prefix = self.prefix(&cache);
        if !self.is_installed() {
            tokio::task::spawn_blocking(move || self.install_under_lock(&cache))
                .await?
                .with_context(|| format!("installing {} from conda-forge", self.packages.join(", ")))?;
        }
        Ok(Programs { prefix })
    }

    fn prefix(self, cache: &Path) -> PathBuf {
        let digest = Sha256::digest(self.packages.join("\n"));
        cache.join(format!("{}-{}", self.name, hex::encode(&digest[..4])))
    }

    fn install_under_lock(self, cache: &Path) -> Result<()> {
        let prefix = self.prefix(cache);
        install_once(&prefix, || {
            // On its own runtime the work outlives the caller's, which others may be waiting behind.
            tokio::runtime::Runtime::new()?.block_on(async {
                let records = self.solve(cache).await?;
                let installer = Installer::new().with_package_cache(PackageCache::new(cache.join("packages")));
                installer.install(&prefix, records).await?;
                Ok(())
            })
        })
    }

    async fn solve(self, cache: &Path) -> Result<Vec<RepoDataRecord>> {
        let platform = Subdir::current().context("conda-forge does not build for this platform")?;
        let config = ChannelConfig::default_with_root_dir(cache.to_owned());
        let channel = Channel::from_str("conda-forge", &config)?;
        let specs = self
            .packages
            .iter()
            .map(|spec| MatchSpec::from_str(spec, ParseStrictness::Lenient))
            .collect::<Result<Vec<_>, _>>()?;
        let available = Gateway::builder()
            .with_cache_dir(cache.join("index"))
            .finish()
            .query([channel], [platform, Subdir::NoArch], specs.clone())
            .recursive(true)
            .execute()
            .await?;
        let host = VirtualPackage::detect(&VirtualPackageOverrides::default(), None)?;
        let task = SolverTask {
            specs,
            virtual_packages: host.into_iter().map(Into::into).collect(),
            ..SolverTask::from_iter(&available.repodata)
        };
        Ok(resolvo::Solver.solve(task)?.records)
    }
}

/// A Python with one release from PyPI, for what conda-forge lacks. It is cached as a [`Bundle`] is.
pub async fn python_with(package: &str, version: &str) -> Result<PathBuf> {
    let base = Bundle::MOTO.install().await?.path("python");
    let (prefix, requirement) = (cache()?.join(format!("pypi-{package}-{version}")), format!("{package}=={version}"));
    tokio::task::spawn_blocking(move || {
        let python = prefix.join("bin/python");
        install_once(&prefix, || {
            run(Command::new(base).args(["-m", "venv"]).arg(&prefix))?;
            run(Command::new(&python).args(["-m", "pip", "install", "--only-binary=:all:", &requirement]))
        })
        .with_context(|| format!("installing {requirement} from PyPI"))?;
        Ok(python)
    })
    .await?
}

fn run(command: &mut Command) -> Result<()> {
    let output = command.output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(())
}

/// Fills a folder unless that has been done, while other processes wait.
fn install_once(prefix: &Path, install: impl FnOnce() -> Result<()>) -> Result<()> {
    let cache = cache()?;
    fs::create_dir_all(&cache).with_context(|| format!("creating {}", cache.display()))?;
    let lock = File::create(prefix.with_added_extension("lock"))?;
    lock.lock()?;
    if prefix.join(COMPLETE).exists() {
        return Ok(());
    }
    if prefix.exists() {
        fs::remove_dir_all(prefix)?;
    }
    install()?;
    Ok(fs::write(prefix.join(COMPLETE), "")?)
}

fn cache() -> Result<PathBuf> {
    let folder = dirs::cache_dir().context("there is no cache folder: set HOME")?;
    Ok(folder.join("herdsman"))
}
