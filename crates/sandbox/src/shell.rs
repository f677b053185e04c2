//! A folder for the user's `PATH`, whose `kubectl` and `herdsman` lead to the sandbox.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::Result;
use herdsman_sim::prelude::*;
use herdsman_sim::process::Scratch;

use crate::program::Herdsman;

/// The folder, which goes when this is dropped.
pub struct Shell {
    folder: Scratch,
}

impl Shell {
    /// Writes the kubeconfig, the manifest and the two commands.
    pub fn create(world: &World, herdsman: &Herdsman, manifest: &str) -> Result<Self> {
        let folder = Scratch::new()?;
        folder.write("pool.yaml", manifest)?;
        let kubeconfig = folder.write("kubeconfig", fs::read(world.control.kubeconfig(User::Admin)?)?)?;
        // The user's own settings must not lead these commands to a real cluster or cloud.
        let environment = format!(
            "unset AWS_ENDPOINT_URL_EC2 AWS_ENDPOINT_URL_STS AWS_IGNORE_CONFIGURED_ENDPOINT_URLS\n\
             unset HTTP_PROXY HTTPS_PROXY ALL_PROXY http_proxy https_proxy all_proxy\n\
             export KUBECONFIG={} KUBECACHEDIR={} AWS_ENDPOINT_URL={}",
            quoted(&kubeconfig),
            quoted(&folder.path().join("cache")),
            world.ec2.endpoint(),
        );
        let kubectl = world.control.kubectl_path();
        for (name, (program, leading)) in [("kubectl", (&*kubectl, &[][..])), ("herdsman", herdsman.command())] {
            let script = format!("#!/bin/sh\n{environment}\nexec {} {} \"$@\"\n", quoted(program), leading.join(" "));
            fs::set_permissions(folder.write(name, script)?, Permissions::from_mode(0o700))?;
        }
        Ok(Self { folder })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// The line that points a shell at the sandbox.
    pub fn export(&self) -> String {
        format!("export PATH={}:\"$PATH\"", quoted(self.path()))
    }
}

/// A path as one word of a shell command.
fn quoted(path: &Path) -> String {
    format!("'{}'", path.to_string_lossy().replace('\'', r"'\''"))
}
