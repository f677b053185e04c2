//! Which program plays Herdsman.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use herdsman_sim::prelude::*;

/// As the first argument, this turns the sandbox's binary into `herdsman`.
pub const AS_HERDSMAN: &str = "--as-herdsman";

/// A program, and the arguments that make it `herdsman`.
pub struct Herdsman {
    path: PathBuf,
    leading: &'static [&'static str],
}

impl Herdsman {
    /// The binary at a path, or else this very program.
    pub fn at(path: Option<PathBuf>) -> Result<Self> {
        let Some(path) = path else {
            let path = std::env::current_exe().context("finding this program; pass --controller")?;
            return Ok(Self { path, leading: &[AS_HERDSMAN] });
        };
        ensure!(path.is_file(), "--controller: {} is not a file", path.display());
        Ok(Self { path: std::path::absolute(path)?, leading: &[] })
    }

    pub fn is_built_in(&self) -> bool {
        !self.leading.is_empty()
    }

    /// The words that stand for `herdsman` in a command line.
    pub fn command(&self) -> (&Path, &[&str]) {
        (&self.path, self.leading)
    }

    /// `herdsman mcm`, behind the world's proxies, so that its API servers can be made to fail.
    pub fn behind_proxies(&self, world: &World) -> ControllerConfig {
        world.controller(&self.path, &[self.leading, &["mcm"]].concat())
    }

    /// `herdsman caph`, connected straight to the API server.
    pub fn caph(&self, world: &HetznerWorld) -> ControllerConfig {
        world.direct_controller(&self.path, &[self.leading, &["caph"]].concat())
    }

    /// `herdsman mcm`, connected straight to the API server.
    pub fn direct(&self, world: &World) -> ControllerConfig {
        world.direct_controller(&self.path, &[self.leading, &["mcm"]].concat())
    }
}
