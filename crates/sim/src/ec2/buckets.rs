//! EC2's token buckets, per region.

use std::collections::{BTreeMap, HashMap};
use std::time::Instant;

use super::{Action, ApiError, Call, error::THROTTLED};

/// One of a region's token buckets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Bucket {
    /// One token per call.
    Requests(Action),
    /// Where configured, replaces `Requests` for calls with no filter, ID or page size.
    Unfiltered(Action),
    /// One token per instance launched or terminated.
    Resources(Action),
}

/// A bucket's size and refill.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rate {
    /// The tokens in a full bucket.
    pub burst: u32,
    /// The tokens added each second.
    pub per_second: f64,
}

/// The rates of the buckets. A bucket without one is unlimited.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Limits(BTreeMap<Bucket, Rate>);

impl Limits {
    /// No throttling.
    pub fn none() -> Self {
        Self::default()
    }

    /// The default limits that AWS documents.
    pub fn documented() -> Self {
        use {Action::*, Bucket::*};
        Self::none()
            .with(Requests(RunInstances), 5, 2.0)
            .with(Resources(RunInstances), 1000, 2.0)
            .with(Requests(TerminateInstances), 100, 5.0)
            .with(Resources(TerminateInstances), 1000, 20.0)
            .with(Requests(DescribeInstances), 100, 20.0)
            .with(Unfiltered(DescribeInstances), 50, 10.0)
            .with(Requests(DescribeInstanceStatus), 100, 20.0)
            .with(Unfiltered(DescribeInstanceStatus), 50, 10.0)
            .with(Requests(DescribeImages), 100, 20.0)
            .with(Requests(GetConsoleOutput), 100, 20.0)
            .with(Requests(CreateTags), 100, 10.0)
            .with(Requests(ModifyNetworkInterfaceAttribute), 100, 5.0)
            .with(Requests(AssignIpv6Addresses), 100, 5.0)
    }

    /// These limits with one bucket set.
    pub fn with(mut self, bucket: Bucket, burst: u32, per_second: f64) -> Self {
        self.0.insert(bucket, Rate { burst, per_second });
        self
    }

    /// What is left of these limits while another client takes half of every refill.
    pub fn halved(mut self) -> Self {
        self.0.values_mut().for_each(|rate| rate.per_second /= 2.0);
        self
    }

    /// One bucket's rate, if it is limited.
    pub fn rate(&self, bucket: Bucket) -> Option<Rate> {
        self.0.get(&bucket).copied()
    }
}

/// The tokens that each bucket had when it was last used. An unused one is full.
#[derive(Default)]
pub(super) struct Levels(HashMap<(String, Bucket), (f64, Instant)>);

impl Levels {
    pub fn drain(&mut self, region: &str, bucket: Bucket) {
        self.0.insert((region.into(), bucket), (0.0, Instant::now()));
    }

    /// Takes a call's tokens. A refused call takes none.
    pub fn admit(&mut self, call: &Call, limits: &Limits) -> Result<(), ApiError> {
        let now = Instant::now();
        let mut remaining = Vec::new();
        for (bucket, cost) in costs(call, limits) {
            let Some(rate) = limits.rate(bucket) else { continue };
            let (key, full) = ((call.region.clone(), bucket), f64::from(rate.burst));
            let tokens = self
                .0
                .get(&key)
                .map_or(full, |(tokens, at)| full.min(tokens + (now - *at).as_secs_f64() * rate.per_second));
            if tokens < cost {
                return Err(THROTTLED.into());
            }
            remaining.push((key, (tokens - cost, now)));
        }
        self.0.extend(remaining);
        Ok(())
    }
}

fn costs(call: &Call, limits: &Limits) -> [(Bucket, f64); 2] {
    let Call { action, params, .. } = call;
    let narrowed = ["Filter.1.Name", "InstanceId.1", "MaxResults"].iter().any(|name| params.get(name).is_some());
    let requests = match Bucket::Unfiltered(*action) {
        bucket if !narrowed && limits.rate(bucket).is_some() => bucket,
        _ => Bucket::Requests(*action),
    };
    let launches = params.parsed::<usize>("MaxCount").ok().flatten();
    let instances = launches.unwrap_or(call.instance_ids.len());
    [(requests, 1.0), (Bucket::Resources(*action), instances as f64)]
}
