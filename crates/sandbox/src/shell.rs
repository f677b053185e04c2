//! A folder for the user's `PATH`, whose `kubectl` and `herdsman` lead to the sandbox.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use herdsman_sim::prelude::*;
use herdsman_sim::process::Scratch;
use herdsman_sim::site::Site;

use crate::program::Herdsman;
use crate::terminal::{quote, say};

/// The folder, which goes when this is dropped.
pub struct Shell {
    folder: Scratch,
}

impl Shell {
    /// Writes the kubeconfig and the two commands. Calls to any cloud go to the simulated one at `cloud`.
    pub fn create(world: &Site, cloud: &str, herdsman: &Herdsman) -> Result<Self> {
        let folder = Scratch::new()?;
        let kubeconfig = folder.write("kubeconfig", fs::read(world.control.kubeconfig(User::Admin)?)?)?;
        // The user's own settings must not lead these commands to a real cluster or cloud.
        let environment = format!(
            "unset AWS_ENDPOINT_URL_EC2 AWS_ENDPOINT_URL_STS AWS_IGNORE_CONFIGURED_ENDPOINT_URLS\n\
             unset HTTP_PROXY HTTPS_PROXY ALL_PROXY http_proxy https_proxy all_proxy\n\
             export KUBECONFIG={} KUBECACHEDIR={} AWS_ENDPOINT_URL={cloud} \
             HCLOUD_ENDPOINT={cloud} ROBOT_ENDPOINT={cloud}",
            quoted(&kubeconfig),
            quoted(&folder.path().join("cache")),
        );
        let kubectl = world.control.kubectl_path();
        for (name, (program, leading)) in [("kubectl", (&*kubectl, &[][..])), ("herdsman", herdsman.command())] {
            let script = format!("#!/bin/sh\n{environment}\nexec {} {} \"$@\"\n", quoted(program), leading.join(" "));
            fs::set_permissions(folder.write(name, script)?, Permissions::from_mode(0o700))?;
        }
        Ok(Self { folder })
    }

    /// The folder's `herdsman`, with none of this process's environment.
    pub fn herdsman(&self) -> tokio::process::Command {
        let mut command = tokio::process::Command::new(self.folder.path().join("herdsman"));
        command.env_clear().kill_on_drop(true);
        command
    }

    /// What its `herdsman` prints for these arguments.
    pub async fn run(&self, arguments: &[&str]) -> Result<String> {
        let output = self.herdsman().args(arguments).output().await?;
        ensure!(output.status.success(), "herdsman {arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }

    /// Adds a file, and returns its path.
    pub fn write(&self, name: &str, contents: &str) -> Result<PathBuf> {
        self.folder.write(name, contents)
    }

    /// Says where the files are, how to point a shell at the sandbox, and what to try there.
    pub fn invite(&self, files: &[(&str, &Path)], commands: &[String]) {
        let kubeconfig = self.folder.path().join("kubeconfig");
        let line = |(what, path): &(&str, &Path)| format!("{what:<12}{}\n", path.display());
        quote(&[("Kubeconfig", &*kubeconfig)].iter().chain(files).map(line).collect::<String>());
        say("Try these in another terminal:");
        quote(&format!("export PATH={}:\"$PATH\"\n{}", quoted(self.folder.path()), commands.join("\n")));
        say("Ctrl-C stops everything and removes its files.");
    }
}

/// A path as one word of a shell command.
fn quoted(path: &Path) -> String {
    format!("'{}'", path.to_string_lossy().replace('\'', r"'\''"))
}
