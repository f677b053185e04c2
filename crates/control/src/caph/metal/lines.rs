//! The SSH connections to one host, which are kept between its calls.

use herdsman_cloud::{Shell, SshKey, SshTimeouts};
use herdsman_plan::remote::{Probe, SshError, SshTarget};

/// Where to log in, and with which key.
pub struct Way {
    pub target: SshTarget,
    pub key: SshKey,
}

impl Way {
    pub fn is_same(&self, other: &Self) -> bool {
        self.target == other.target && self.key.fingerprint() == other.key.fingerprint()
    }
}

struct Open {
    shell: Shell,
    fingerprint: String,
    host_key: String,
}

/// One connection, which is made when it is needed.
#[derive(Default)]
pub struct Line(Option<Open>);

/// A connection for each door.
#[derive(Default)]
pub struct Lines {
    pub rescue: Line,
    pub system: Line,
}

impl Line {
    fn take_if_it_leads(&mut self, way: &Way) -> Option<Open> {
        let leads = |open: &Open| *open.shell.target() == way.target && open.fingerprint == way.key.fingerprint();
        self.0.take().filter(|open| open.shell.is_open() && leads(open))
    }

    /// Finds out what answers. That a kept connection has died says nothing of the host, so a new one is tried then.
    pub async fn probe(&mut self, way: &Way) -> Result<Probe, SshError> {
        if let Some(open) = self.take_if_it_leads(way)
            && let Ok(probe) = open.shell.probe().await
        {
            self.0 = Some(open);
            return Ok(probe);
        }
        let shell = Shell::connect(&way.target, &way.key, None, SshTimeouts::default()).await?;
        let probe = shell.probe().await?;
        self.0 = Some(Open { shell, fingerprint: way.key.fingerprint().into(), host_key: probe.host_key.clone() });
        Ok(probe)
    }

    /// A connection to the server that has this host key, and to no other.
    pub async fn pinned(&mut self, way: &Way, host_key: &str) -> Result<&Shell, SshError> {
        let open = match self.take_if_it_leads(way).filter(|open| open.host_key == host_key) {
            Some(open) => open,
            None => {
                let shell = Shell::connect(&way.target, &way.key, Some(host_key), SshTimeouts::default()).await?;
                Open { shell, fingerprint: way.key.fingerprint().into(), host_key: host_key.into() }
            }
        };
        Ok(&self.0.insert(open).shell)
    }
}
