//! What is measured, and what it should cost.

use std::time::Duration;

use clap::ValueEnum;
use herdsman_sim::ec2::Limits;

use super::sample::Metric;

/// The benchmark's scenarios, in the order of the report.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub enum Scenario {
    /// From 0 to 100 machines
    #[value(name = "up-100")]
    Up100,
    /// From 0 to 1,000 machines
    #[value(name = "up-1000")]
    Up1000,
    /// From 100 machines to 0
    #[value(name = "down-100")]
    Down100,
    /// From 1,000 machines to 0
    #[value(name = "down-1000")]
    Down1000,
    /// 100 machines to another class, with a surge of 10%
    #[value(name = "roll-100")]
    Roll100,
    /// From 0 machines to 1
    OneUp,
    /// From 1 machine to 0
    OneDown,
    /// 11 minutes with 1,000 settled machines
    #[value(name = "idle-1000")]
    Idle1000,
    /// A restart with 1,000 settled machines
    #[value(name = "restart-1000")]
    Restart1000,
    /// From 0 to 100 machines under EC2's documented request buckets
    #[value(name = "throttled-100")]
    Throttled100,
    /// From 0 to 50 machines while EC2 takes 100 ms a call and another client uses half of its buckets
    #[value(name = "shared-up-50")]
    SharedUp50,
    /// From 50 machines to 0 in the same account
    #[value(name = "shared-down-50")]
    SharedDown50,
    /// A standby takes over 1,000 settled machines after SIGTERM
    #[value(name = "handover-1000")]
    Handover1000,
    /// The commands for people and a scrape, with 1,000 settled machines
    #[value(name = "commands-1000")]
    Commands1000,
    /// 100 of 1,000 machines with 30,000 pods are drained, beside a launch
    #[value(name = "drain-1000")]
    Drain1000,
    /// A fifth of 1,000 machines get pods, go and come, ten times
    #[value(name = "churn-1000")]
    Churn1000,
    /// From 0 to 10,000 machines in 200 pools, with Node heartbeats
    #[value(name = "wide-up-10000")]
    WideUp10000,
    /// 60 s with those machines and their heartbeats
    #[value(name = "wide-idle-10000")]
    WideIdle10000,
    /// From those machines to 0
    #[value(name = "wide-down-10000")]
    WideDown10000,
    /// 100 Hetzner clusters get a server each, and every tenth has an API server that hangs
    #[value(name = "fleet-up-100")]
    FleetUp100,
    /// The commands for people and a scrape, with those clusters
    #[value(name = "fleet-commands-100")]
    FleetCommands100,
    /// Objects are admitted through the webhooks, beside those clusters
    #[value(name = "fleet-admit-100")]
    FleetAdmit100,
    /// 50 Hetzner servers are created
    #[value(name = "hetzner-create-50")]
    HetznerCreate50,
    /// 100 Hetzner servers are created
    #[value(name = "hetzner-create-100")]
    HetznerCreate100,
    /// 100 Hetzner servers are created, and each call takes 100 ms
    #[value(name = "hetzner-latency-100")]
    HetznerLatency100,
    /// 50 Hetzner servers are deleted
    #[value(name = "hetzner-delete-50")]
    HetznerDelete50,
    /// 100 Hetzner servers are deleted
    #[value(name = "hetzner-delete-100")]
    HetznerDelete100,
    /// 6 minutes with 200 settled Hetzner servers
    #[value(name = "hetzner-idle-200")]
    HetznerIdle200,
    /// 1 dedicated server is provisioned
    #[value(name = "metal-1")]
    Metal1,
    /// 20 dedicated servers are provisioned
    #[value(name = "metal-20")]
    Metal20,
    /// 100 dedicated servers are provisioned
    #[value(name = "metal-100")]
    Metal100,
}

/// What happens to a pool.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Act {
    Up,
    Idle,
    Restart,
    Roll,
    Down,
    Handover,
    Commands,
    Drain,
    Churn,
    Admit,
}

/// How an EC2 account treats calls.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Account {
    Unlimited,
    /// With the documented buckets.
    Throttled,
    /// With half of their refill, and far away.
    Shared,
}

impl Account {
    pub fn limits(self) -> Limits {
        match self {
            Self::Unlimited => Limits::none(),
            Self::Throttled => Limits::documented(),
            Self::Shared => Limits::documented().halved(),
        }
    }

    pub fn latency(self) -> Duration {
        Duration::from_millis(if self == Self::Shared { 100 } else { 0 })
    }
}

/// MachineDeployments on EC2.
#[derive(Clone, Copy)]
pub struct Layout {
    pub account: Account,
    /// Among how many the machines are shared out.
    pub pools: usize,
    /// How often each Node's status is written.
    pub heartbeat: Option<Duration>,
}

/// The API and the cloud of a world.
#[derive(Clone, Copy)]
pub enum Ground {
    Ec2(Layout),
    /// Many of Cluster API's Clusters on Hetzner Cloud.
    Fleet,
    /// Cluster API's Machines on Hetzner Cloud.
    Hetzner {
        latency: Duration,
    },
    /// Cluster API's Machines on dedicated servers.
    Robot,
}

impl Ground {
    /// Long enough for the rarest reading of a settled cloud, or for one heartbeat of each Node.
    pub fn idle_time(self) -> Duration {
        Duration::from_secs(match self {
            Self::Ec2(Layout { heartbeat: Some(period), .. }) => period.as_secs(),
            Self::Ec2(_) => 660,
            Self::Fleet | Self::Hetzner { .. } | Self::Robot => 360,
        })
    }
}

/// Acts that follow each other in one world, after the pool has been brought up.
pub struct Course {
    pub machines: usize,
    pub ground: Ground,
    /// The scenario that the way up is reported as, if any.
    pub up: Option<Scenario>,
    pub then: &'static [(Act, Scenario)],
}

pub const COURSES: &[Course] = &{
    use Scenario::*;
    let plain = Layout { account: Account::Unlimited, pools: 1, heartbeat: None };
    let (ec2, busy) = (Ground::Ec2(plain), Ground::Ec2(Layout { pools: 10, ..plain }));
    let fifths = Ground::Ec2(Layout { pools: 5, ..plain });
    let after_fleet = &[(Act::Commands, FleetCommands100), (Act::Admit, FleetAdmit100)];
    let throttled = Ground::Ec2(Layout { account: Account::Throttled, ..plain });
    let shared = Ground::Ec2(Layout { account: Account::Shared, ..plain });
    let wide = Ground::Ec2(Layout { pools: 200, heartbeat: Some(Duration::from_secs(60)), ..plain });
    let after_wide = &[(Act::Idle, WideIdle10000), (Act::Down, WideDown10000)];
    let hetzner = Ground::Hetzner { latency: Duration::ZERO };
    let distant = Ground::Hetzner { latency: Duration::from_millis(100) };
    let large = &[
        (Act::Idle, Idle1000),
        (Act::Commands, Commands1000),
        (Act::Restart, Restart1000),
        (Act::Handover, Handover1000),
        (Act::Down, Down1000),
    ];
    [
        Course { machines: 1, ground: ec2, up: Some(OneUp), then: &[(Act::Down, OneDown)] },
        Course { machines: 100, ground: ec2, up: Some(Up100), then: &[(Act::Down, Down100)] },
        Course { machines: 100, ground: ec2, up: None, then: &[(Act::Roll, Roll100)] },
        Course { machines: 1000, ground: ec2, up: Some(Up1000), then: large },
        Course { machines: 100, ground: throttled, up: Some(Throttled100), then: &[] },
        Course { machines: 50, ground: shared, up: Some(SharedUp50), then: &[(Act::Down, SharedDown50)] },
        Course { machines: 1000, ground: busy, up: None, then: &[(Act::Drain, Drain1000)] },
        Course { machines: 1000, ground: fifths, up: None, then: &[(Act::Churn, Churn1000)] },
        Course { machines: 10_000, ground: wide, up: Some(WideUp10000), then: after_wide },
        Course { machines: 100, ground: Ground::Fleet, up: Some(FleetUp100), then: after_fleet },
        Course { machines: 50, ground: hetzner, up: Some(HetznerCreate50), then: &[(Act::Down, HetznerDelete50)] },
        Course { machines: 100, ground: hetzner, up: Some(HetznerCreate100), then: &[(Act::Down, HetznerDelete100)] },
        Course { machines: 100, ground: distant, up: Some(HetznerLatency100), then: &[] },
        Course { machines: 200, ground: hetzner, up: None, then: &[(Act::Idle, HetznerIdle200)] },
        Course { machines: 1, ground: Ground::Robot, up: Some(Metal1), then: &[] },
        Course { machines: 20, ground: Ground::Robot, up: Some(Metal20), then: &[] },
        Course { machines: 100, ground: Ground::Robot, up: Some(Metal100), then: &[] },
    ]
};

impl Course {
    /// The acts that these scenarios need, each with the scenario that it is reported as.
    pub fn acts(&self, wanted: &[Scenario]) -> Vec<(Act, Option<Scenario>)> {
        let up = self.up.filter(|scenario| wanted.contains(scenario));
        let then = self.then.iter().filter(|(_, scenario)| wanted.contains(scenario));
        let mut acts: Vec<_> = then.map(|&(act, scenario)| (act, Some(scenario))).collect();
        if up.is_some() || !acts.is_empty() {
            acts.insert(0, (Act::Up, up));
        }
        acts
    }
}

impl Scenario {
    /// The name on the command line.
    pub fn name(self) -> String {
        self.to_possible_value().map_or_default(|value| value.get_name().to_owned())
    }

    /// How many machines it has at full size.
    pub fn machines(self) -> usize {
        COURSES.iter().find(|course| !course.acts(&[self]).is_empty()).map_or(0, |course| course.machines)
    }

    /// Whether the originals are measured too. The others rest on what only Herdsman has, or would take them hours.
    /// CAPH reaches rescue systems only on port 22.
    pub fn is_compared(self) -> bool {
        !(Self::Handover1000..=Self::FleetAdmit100).contains(&self) && self < Self::Metal1
    }

    /// The most that Herdsman should take at full size, on two cores.
    pub fn target(self, metric: Metric) -> Option<f64> {
        use {Metric::*, Scenario::*};
        Some(match (self, metric) {
            (Up100, WallSeconds) => 2.8,
            (Up1000, WallSeconds) => 9.0,
            (Up1000, PeakMib) => 40.0,
            (Up1000, Writes) => 8000.0,
            (Down100 | OneDown | Restart1000 | Handover1000, WallSeconds) => 3.0,
            (Down1000, WallSeconds) => 8.0,
            (Roll100, WallSeconds) => 32.0,
            (OneUp, WallSeconds) => 2.1,
            (Idle1000, CpuSeconds) => 3.3,
            (Idle1000, CallsAnHour) => 720.0,
            (Idle1000 | Restart1000 | Handover1000 | WideIdle10000, Writes) => 0.0,
            (Throttled100, WallSeconds) => 54.0,
            (Throttled100, Ec2Calls) => 160.0,
            (SharedUp50, WallSeconds) => 52.0,
            (Commands1000 | FleetCommands100, StatusSeconds | ExplainSeconds | OrphansSeconds) => 1.0,
            (Commands1000 | FleetCommands100, CheckSeconds | PreviewSeconds) => 2.0,
            (Commands1000 | FleetCommands100, ScrapeMillis) => 100.0,
            (Drain1000, PeakMib) => 100.0,
            (Drain1000, LaunchSeconds) => 3.0,
            (Churn1000, GrowthMib) => 2.0,
            (Churn1000, PeakMib) => 64.0,
            (WideUp10000 | WideIdle10000 | WideDown10000, PeakMib) => 250.0,
            (HetznerCreate50, HetznerCalls) => 100.0,
            (HetznerDelete50, HetznerCalls) => 150.0,
            (HetznerCreate100 | HetznerDelete100, WallSeconds) => 15.0,
            (HetznerLatency100, WallSeconds) => 13.0,
            (HetznerCreate100, CpuSeconds) => 1.04,
            (HetznerLatency100, CpuSeconds) => 0.9,
            (HetznerDelete100, CpuSeconds) => 0.58,
            (HetznerCreate100, PeakMib) => 23.0,
            (HetznerLatency100 | HetznerDelete100, PeakMib) => 24.0,
            (HetznerCreate100, HetznerCalls) => 256.0,
            (HetznerLatency100, HetznerCalls) => 237.0,
            (HetznerDelete100, HetznerCalls) => 142.0,
            (HetznerIdle200, CallsAnHour) => 360.0,
            (HetznerIdle200, Writes) => 0.0,
            (Metal1, RobotCalls) => 8.0,
            (Metal20, RobotCalls) => 160.0,
            (Metal100, RobotCalls) => 800.0,
            (Metal20, TimesOneHost) => 1.2,
            _ => return None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_scenario_is_measured_once_in_one_world_that_starts_by_going_up() {
        for &scenario in Scenario::value_variants() {
            let acts: Vec<_> = COURSES.iter().flat_map(|course| course.acts(&[scenario])).collect();
            assert_eq!(acts.iter().filter_map(|act| act.1).collect::<Vec<_>>(), [scenario]);
            assert_eq!(acts.iter().rposition(|act| act.0 == Act::Up), Some(0));
        }
    }
}
