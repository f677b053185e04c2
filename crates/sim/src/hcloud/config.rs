//! How the simulator behaves.

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::time::Duration;

use super::{Backend, Quirks, Rate, ServerType, catalog};

/// The rate limit that Hetzner documents.
pub const DOCUMENTED_RATE: Rate = Rate { burst: 3600, per_second: 1.0 };

/// The simulator's settings. By default it is instant and orderly, and its bucket refills faster than it can be used.
#[derive(Clone, Debug)]
pub struct HcloudConfig {
    /// Each project's bucket.
    pub rate_limit: Rate,
    /// Added to every call, half before its effect and half after.
    pub latency: Duration,
    /// How long an action runs. Even at zero, the reply that announces it shows it running.
    pub action_time: Duration,
    /// How long a server is starting. A new server is locked for that time.
    pub boot_time: Duration,
    /// How long the rescue system stays armed without a boot.
    pub rescue_lifetime: Duration,
    /// Whether lists without `sort` come in another order each time, so that pages overlap and leave gaps.
    pub shuffle_unsorted: bool,
    /// The server types on offer.
    pub server_types: Vec<ServerType>,
    /// The pairs of server type and location that cannot be ordered.
    pub sold_out: BTreeSet<(String, String)>,
    /// The most servers in a project.
    pub server_limit: usize,
    /// The quirks that created servers start with.
    pub quirks: Quirks,
    /// Whether created servers get no public IPv4, whatever they ask for.
    pub withhold_ipv4: bool,
    /// The addresses of the owner's dedicated servers. If given, no other can be an `ip` target.
    pub dedicated_ips: Option<BTreeSet<IpAddr>>,
    /// How long one second of a health check lasts.
    pub probe_second: Duration,
    /// The least time that a probe gets, so that shortened seconds do not fail healthy targets on a busy machine.
    pub shortest_probe_timeout: Duration,
    /// What is behind a target that has no route.
    pub default_backend: Backend,
}

impl Default for HcloudConfig {
    fn default() -> Self {
        Self {
            rate_limit: Rate { per_second: 3600.0, ..DOCUMENTED_RATE },
            latency: Duration::ZERO,
            action_time: Duration::ZERO,
            boot_time: Duration::ZERO,
            rescue_lifetime: Duration::from_secs(3600),
            shuffle_unsorted: false,
            server_types: catalog::server_types(),
            sold_out: BTreeSet::new(),
            server_limit: usize::MAX,
            quirks: Quirks::default(),
            withhold_ipv4: false,
            dedicated_ips: None,
            probe_second: Duration::from_millis(10),
            shortest_probe_timeout: Duration::from_secs(5),
            default_backend: Backend::Closed,
        }
    }
}

impl HcloudConfig {
    pub(super) fn is_sold_out(&self, server_type: &str, location: &str) -> bool {
        self.sold_out.iter().any(|(name, place)| name == server_type && place == location)
    }
}
