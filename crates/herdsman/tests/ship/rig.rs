//! What these tests share.

use std::path::{Path, PathBuf};
use std::process::{Output, Stdio};

pub use anyhow::Result;
use anyhow::ensure;
pub use herdsman_sim::prelude::*;
pub use herdsman_sim::process::Scratch;
use herdsman_sim::programs::Bundle;
pub use herdsman_sim::site::Site;
pub use tokio::process::Command;

pub use crate::common::*;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// A path in the repository.
pub fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

pub fn read(path: &str) -> String {
    std::fs::read_to_string(in_repository(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
}

/// Fails unless a generated file has this text, or rewrites it if `HERDSMAN_REGENERATE` is set.
pub fn keep_current(path: &str, text: &str) -> Result<()> {
    let file = in_repository(path);
    if std::fs::read_to_string(&file).is_ok_and(|stored| stored == text) {
        return Ok(());
    }
    ensure!(
        std::env::var_os("HERDSMAN_REGENERATE").is_some(),
        "{path} is out of date; run: HERDSMAN_REGENERATE=1 cargo test --workspace --test ship generated"
    );
    file.parent().map(std::fs::create_dir_all).transpose()?;
    Ok(std::fs::write(file, text)?)
}

pub fn documents(yaml: &str) -> Result<Vec<Value>> {
    Ok(serde_saphyr::from_str_multiple(yaml)?)
}

/// A program with an empty environment, but for a home in this folder, run from the top of the repository.
pub fn isolated(program: impl AsRef<Path>, home: &Scratch) -> Command {
    let mut command = Command::new(program.as_ref());
    command.env_clear().env("HOME", home.path()).current_dir(in_repository("")).stdin(Stdio::null()).kill_on_drop(true);
    command
}

/// The output of a program that must have succeeded, or else its complaint.
pub fn stdout(output: Output) -> Result<String> {
    let [out, error] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    ensure!(output.status.success(), "{}: {out}{error}", output.status);
    Ok(out.into_owned())
}

pub async fn run(command: &mut Command) -> Result<String> {
    stdout(command.output().await?)
}

/// Runs the real helm, in a site's control namespace if there is one.
pub async fn helm(site: Option<&Site>, arguments: &str) -> Result<String> {
    let home = Scratch::new()?;
    let mut command = isolated(Bundle::HELM.install().await?.path("helm"), &home);
    if let Some(site) = site {
        command.env("KUBECONFIG", site.control.kubeconfig(User::Admin)?);
    }
    run(command.args(arguments.split_whitespace())).await
}

/// Definitions that take any content, for the kinds among these objects that other projects define.
pub fn stand_ins<'a>(objects: impl IntoIterator<Item = &'a Value>) -> String {
    let definition = |object: &Value| {
        let (group, version) = object.text("/apiVersion").split_once('/').unwrap();
        let (kind, plural) = (object.text("/kind"), object.text("/kind").to_lowercase() + "s");
        let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
        let spec = json!({
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": version, "served": true, "storage": true, "schema": schema}],
        });
        let (api_version, name) = ("apiextensions.k8s.io/v1", format!("{plural}.{group}"));
        let kind = "CustomResourceDefinition";
        format!("\n---\n{}", json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": spec}))
    };
    objects.into_iter().map(definition).collect::<std::collections::BTreeSet<_>>().into_iter().collect()
}

/// Waits until a new role binding is in force.
pub async fn until_allowed(site: &Site, user: &str, verb: &str, resource: &str) {
    let ask = ["auth", "can-i", verb, resource, "--as", user];
    let is_allowed = async || site.control.kubectl(&ask, "").await.is_ok_and(|output| output.status.success());
    site.eventually("the roles are in force", is_allowed).await;
}

pub async fn aws_world() -> Result<World> {
    World::start(WorldConfig::new(herdsman::crds()?)).await
}

pub async fn hetzner_world() -> Result<HetznerWorld> {
    HetznerWorld::start(HetznerWorldConfig::new(&herdsman::caph_crds()?)).await
}

/// These shorten the waits of each controller.
pub const BRISK_MCM: [&str; 2] = ["--cloud-poll-period=300ms", "--cloud-consistency-window=3s"];
pub const BRISK_CAPH: [&str; 2] = ["--drift-period=300ms", "--cloud-consistency-window=3s"];

/// The ID of a Machine's VM.
pub fn vm_of(machine: &Value) -> &str {
    machine.text("/spec/providerID").rsplit('/').next().unwrap()
}
