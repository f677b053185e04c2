//! Leader election on Leases, with only the verbs that Gardener grants: create, get and update.

use std::time::Duration;

use herdsman_api::core::Lease;
use jiff::Timestamp;
use tokio::sync::watch;
use tokio::time::Instant;

use crate::cluster::{ApiError, Cluster, within};

/// The holder is the host name, as with the original. This tells two processes on one host apart.
const PROCESS: &str = "herdsman/process";

/// The timing of an election.
#[derive(Clone, Copy, Debug)]
pub struct Timing {
    /// How long others wait for a renewal before they take over.
    pub lease_duration: Duration,
    /// How long after sending its last successful renewal a leader goes on acting.
    pub renew_deadline: Duration,
    /// How often a lease is renewed or looked at.
    pub retry_period: Duration,
}

#[derive(Clone, Debug, Default, PartialEq)]
enum Term {
    #[default]
    Unknown,
    Standby,
    /// The owner is the UID of the last lease. Without an election there is no deadline.
    Leading {
        owner: String,
        until: Option<Instant>,
    },
    /// In a rehearsal, which plans as this owner would and may not act.
    Pretended(String),
}

/// Whether this process leads.
#[derive(Clone)]
pub(crate) struct Leadership(watch::Receiver<Term>);

impl Leadership {
    pub fn pretended(owner: String) -> Self {
        Self(watch::channel(Term::Pretended(owner)).1)
    }

    pub fn is_pretended(&self) -> bool {
        matches!(*self.0.borrow(), Term::Pretended(_))
    }

    /// It ends on the monotonic clock, whether or not the API server answers.
    pub fn holds(&self) -> bool {
        matches!(*self.0.borrow(), Term::Leading { until, .. } if until.is_none_or(|until| Instant::now() < until))
    }

    /// Whether another process is known to lead.
    pub fn is_standby(&self) -> bool {
        *self.0.borrow() == Term::Standby
    }

    /// The UID of the last lease, once this process has led.
    pub fn owner(&self) -> Option<String> {
        match &*self.0.borrow() {
            Term::Leading { owner, .. } | Term::Pretended(owner) => Some(owner.clone()),
            _ => None,
        }
    }

    /// Waits for the next renewal, or for the deadline to pass.
    pub async fn changed(&mut self) {
        let until = match *self.0.borrow() {
            Term::Leading { until, .. } => until.filter(|&until| until > Instant::now()),
            _ => None,
        };
        tokio::select! {
            Ok(()) = self.0.changed() => {}
            () = tokio::time::sleep_until(until.unwrap_or_else(Instant::now)), if until.is_some() => {}
            else => std::future::pending().await,
        }
    }
}

/// Another process has taken a lease that this one held.
#[derive(Debug, thiserror::Error)]
#[error("the lease {0} has passed to another process")]
pub struct Lost(String);

struct Seat {
    name: &'static str,
    /// The lease as last read or written, and when it was first seen that way.
    seen: Option<(Lease, Instant)>,
    held: bool,
}

/// Wins and keeps some leases, in order, so that two replicas cannot take one each.
pub(crate) struct Elector {
    cluster: Cluster,
    namespace: String,
    host: String,
    process: String,
    seats: Vec<Seat>,
    term: watch::Sender<Term>,
}

impl Elector {
    pub fn new(cluster: &Cluster, namespace: &str, names: &[&'static str]) -> (Self, Leadership) {
        let (term, leadership) = watch::channel(Term::Unknown);
        let elector = Self {
            cluster: cluster.clone(),
            namespace: namespace.into(),
            host: rustix::system::uname().nodename().to_string_lossy().into_owned(),
            process: format!("{:016x}", rand::random::<u64>()),
            seats: names.iter().map(|&name| Seat { name, seen: None, held: false }).collect(),
            term,
        };
        (elector, Leadership(leadership))
    }

    /// Runs until a lease is lost. An outage alone only suspends the leadership.
    pub async fn run(&mut self, timing: Option<Timing>) -> Lost {
        let mut last_error = None;
        loop {
            let began = Instant::now();
            let round = match timing {
                Some(timing) => within(timing.renew_deadline / 2, self.contend(timing, began)).await,
                None => self.lead_alone().await,
            };
            match round {
                Ok(Some(lost)) => {
                    self.term.send_replace(Term::Standby);
                    return lost;
                }
                Ok(None) if timing.is_none() => std::future::pending().await,
                Ok(None) => last_error = None,
                Err(error) if last_error.as_ref() == Some(&error) => {}
                Err(error) => tracing::warn!(error = %last_error.insert(error), "a lease could not be read or written"),
            }
            tokio::time::sleep_until(began + timing.map_or(Duration::from_secs(1), |timing| timing.retry_period)).await;
        }
    }

    /// Frees the leases, so that a standby need not wait for them to expire.
    pub async fn release(&mut self) {
        self.term.send_replace(Term::Standby);
        for seat in self.seats.iter().rev().filter(|seat| seat.held) {
            if let Ok(Some(mut lease)) = self.cluster.get::<Lease>(&self.namespace, seat.name).await
                && self.is_own(&lease)
            {
                lease.spec.holder_identity.clear();
                lease.spec.lease_duration_seconds = 1;
                let _ = self.cluster.replace(&lease).await;
            }
        }
    }

    /// Without an election the lease still has to exist, because its UID marks our VMs.
    async fn lead_alone(&mut self) -> Result<Option<Lost>, ApiError> {
        let name = self.seats.last().map_or("", |seat| seat.name);
        let lease = match self.cluster.get(&self.namespace, name).await? {
            Some(lease) => lease,
            None => self.cluster.create(&self.blank(name)).await?,
        };
        self.term.send_replace(Term::Leading { owner: lease.metadata.uid, until: None });
        Ok(None)
    }

    async fn contend(&mut self, timing: Timing, began: Instant) -> Result<Option<Lost>, ApiError> {
        let mut owner = Some(String::new());
        for index in 0..self.seats.len() {
            let lease = self.look(index).await?;
            let seat = &self.seats[index];
            let is_own = self.is_own(&lease);
            let is_new = lease.metadata.uid.is_empty();
            if seat.held && !is_own && !is_new {
                return Ok(Some(Lost(seat.name.into())));
            }
            let unchanged_for = seat.seen.as_ref().map_or(Duration::ZERO, |(_, since)| since.elapsed());
            let has_expired = unchanged_for >= Duration::from_secs(lease.spec.lease_duration_seconds.into());
            let may_take = is_own || lease.spec.holder_identity.is_empty() || has_expired;
            owner = if owner.is_some() && may_take { Some(self.take(index, lease, timing).await?) } else { None };
        }
        let until = Some(began + timing.renew_deadline);
        self.term.send_replace(owner.map_or(Term::Standby, |owner| Term::Leading { owner, until }));
        Ok(None)
    }

    /// The lease as it is now. One that we hold is written without a read, since the write is conditional.
    async fn look(&mut self, index: usize) -> Result<Lease, ApiError> {
        let seat = &self.seats[index];
        if let Some((lease, _)) = seat.seen.as_ref().filter(|_| seat.held) {
            return Ok(lease.clone());
        }
        let live = self.cluster.get::<Lease>(&self.namespace, seat.name).await?;
        let lease = match (live, &seat.seen) {
            (Some(lease), _) => lease,
            // Whoever held a lease that has been deleted still acts until its deadline.
            (None, Some((last, _))) => Lease { spec: last.spec.clone(), ..self.blank(seat.name) },
            (None, None) => self.blank(seat.name),
        };
        let since = seat
            .seen
            .as_ref()
            .filter(|(last, _)| last.spec == lease.spec)
            .map_or_else(Instant::now, |&(_, since)| since);
        self.seats[index].seen = Some((lease.clone(), since));
        Ok(lease)
    }

    /// Acquires or renews a lease, and gives its UID.
    async fn take(&mut self, index: usize, mut lease: Lease, timing: Timing) -> Result<String, ApiError> {
        let now = format!("{:.6}", Timestamp::now());
        if !self.is_own(&lease) {
            lease.spec.acquire_time.clone_from(&now);
            lease.spec.lease_transitions += u32::from(!lease.metadata.uid.is_empty());
        }
        lease.metadata.set_annotation(PROCESS, Some(&self.process));
        lease.spec.holder_identity.clone_from(&self.host);
        lease.spec.lease_duration_seconds = timing.lease_duration.as_secs_f64().ceil() as u32;
        lease.spec.renew_time = now;
        // Whatever becomes of the write, what we knew is out of date.
        self.seats[index].seen = None;
        let is_new = lease.metadata.uid.is_empty();
        let written = if is_new { self.cluster.create(&lease).await? } else { self.cluster.replace(&lease).await? };
        let (seat, uid) = (&mut self.seats[index], written.metadata.uid.clone());
        if !std::mem::replace(&mut seat.held, true) {
            tracing::info!(lease = seat.name, "acquired the lease");
        }
        seat.seen = Some((written, Instant::now()));
        Ok(uid)
    }

    fn is_own(&self, lease: &Lease) -> bool {
        lease.spec.holder_identity == self.host && lease.metadata.annotation(PROCESS) == Some(&self.process)
    }

    fn blank(&self, name: &str) -> Lease {
        let mut lease = Lease::default();
        (lease.metadata.name, lease.metadata.namespace) = (name.into(), self.namespace.clone());
        lease
    }
}
