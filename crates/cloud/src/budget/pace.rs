//! The arithmetic of one action's budget. It reads no clock.
//!
//! An account's real limit may be the published one, higher, shared or absent, and only refusals
//! tell. Until the first, calls beyond the published bucket go out in a window that widens with each
//! one accepted. After it, calls are paced. The cloud's bucket is empty at every refusal, so the calls
//! accepted between refusals, over the time between them, are the rate to be had. The pace starts from
//! that and creeps up until it is refused again, which costs one call in about twenty-five.
//!
//! A cloud that tells its bucket's level needs none of this guessing, and is simply believed.

use std::time::Duration;

use tokio::time::Instant;

const FIRST_WINDOW: usize = 2;
/// Calls a second when everything is refused.
const SLOWEST: f64 = 0.5;
/// After how many accepted calls the pace has doubled, when the limit is in doubt and when it is known.
const SEARCH_CALLS: f64 = 3.0;
const CREEP_CALLS: f64 = 70.0;
/// How much of the earlier measurements counts at each refusal.
const MEMORY: f64 = 0.5;
/// An idle budget forgets refusals that are this old.
const FORGET_AFTER: Duration = Duration::from_secs(300);

/// A published token bucket, and how many calls we allow ourselves at once.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Limit {
    pub burst: f64,
    pub per_second: f64,
    pub concurrency: usize,
}

/// What became of a granted call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Outcome {
    Unsent,
    /// Sent, with an answer that says nothing of the limit, or with none.
    Inconclusive,
    Accepted,
    Throttled,
}

/// Leave for one call, to be handed back to [`Pace::settle`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct Grant {
    round: u64,
    took_token: bool,
    /// Only a call at the edge of the budget shows that there is room for more.
    at_edge: bool,
    settled_before: u64,
}

#[derive(Debug)]
pub(crate) struct Pace {
    limit: Limit,
    /// Our picture of the cloud's bucket.
    tokens: f64,
    refilled: Instant,
    in_flight: usize,
    settled: u64,
    window: usize,
    /// Counts the refusals acted on, so that calls which were under way together count as one.
    round: u64,
    estimate: Option<Estimate>,
    /// Whether the cloud tells its level.
    is_told: bool,
}

/// What refusals have taught.
#[derive(Debug)]
struct Estimate {
    refused_at: Instant,
    per_second: f64,
    searching: bool,
    /// Calls accepted at the edge since the last refusal.
    streak: f64,
    /// Calls accepted, and seconds in which the bucket had room to refill, with older rounds weighing less.
    accepted: f64,
    seconds: f64,
}

impl Estimate {
    fn first(now: Instant, per_second: f64) -> Self {
        Self { refused_at: now, per_second, searching: true, streak: 0.0, accepted: 0.0, seconds: 0.0 }
    }

    fn pace(&self) -> f64 {
        let gain = if self.searching { self.streak / SEARCH_CALLS } else { (self.streak / CREEP_CALLS).powi(2) };
        self.per_second * (1.0 + gain)
    }

    fn after_refusal(&self, now: Instant) -> Self {
        // Up to one token was in the bucket unseen. Erring high costs a refusal; erring low costs time.
        let per_second = ((self.accepted + 1.0) / self.seconds).min(self.pace() * 0.9).max(SLOWEST);
        let searching = self.streak == 0.0 || per_second > self.per_second * 2.0;
        let (accepted, seconds) = (self.accepted * MEMORY, self.seconds * MEMORY);
        Self { refused_at: now, per_second, searching, streak: 0.0, accepted, seconds }
    }
}

impl Pace {
    pub fn new(limit: Limit, now: Instant) -> Self {
        Self {
            limit,
            tokens: limit.burst,
            refilled: now,
            in_flight: 0,
            settled: 0,
            window: FIRST_WINDOW,
            round: 0,
            estimate: None,
            is_told: false,
        }
    }

    pub fn remaining(&mut self, now: Instant) -> f64 {
        self.refill(now);
        self.tokens
    }

    /// Grants a call, or says when to ask again at the latest; `None` means after the next [`Self::settle`].
    pub fn admit(&mut self, now: Instant) -> Result<Grant, Option<Instant>> {
        self.refill(now);
        if self.in_flight >= self.limit.concurrency {
            return Err(None);
        }
        let took_token = self.tokens >= 1.0;
        if took_token {
            self.tokens -= 1.0;
        } else if self.is_told || self.estimate.is_some() || self.in_flight >= self.window {
            let wait = Duration::from_secs_f64((1.0 - self.tokens) / self.per_second());
            return Err(Some(now + wait.max(Duration::from_millis(1))));
        }
        self.in_flight += 1;
        let at_edge = if self.estimate.is_some() { self.tokens < 1.0 } else { !took_token };
        Ok(Grant { round: self.round, took_token, at_edge, settled_before: self.settled })
    }

    pub fn settle(&mut self, grant: Grant, outcome: Outcome, now: Instant) {
        self.refill(now);
        self.in_flight -= 1;
        self.settled += 1;
        let current = grant.round == self.round;
        match (outcome, &mut self.estimate) {
            (Outcome::Unsent, _) if current && grant.took_token => {
                self.tokens = (self.tokens + 1.0).min(self.limit.burst);
            }
            (Outcome::Accepted, None) if grant.at_edge => self.window += 1,
            (Outcome::Accepted, Some(estimate)) => {
                estimate.accepted += 1.0;
                estimate.streak += f64::from(current && grant.at_edge);
            }
            (Outcome::Throttled, _) if self.is_told => self.tokens = 0.0,
            (Outcome::Throttled, estimate) if current => {
                *estimate = Some(match estimate {
                    None => Estimate::first(now, self.limit.per_second),
                    Some(estimate) => estimate.after_refusal(now),
                });
                self.tokens = 0.0;
                self.round += 1;
            }
            _ => {}
        }
    }

    /// Takes in the level that came with the answer to a call which is not settled yet.
    ///
    /// Calls that were under way with it may or may not be counted in it, so it only bounds our picture.
    pub fn note_level(&mut self, grant: Grant, remaining: f64, limit: Limit, now: Instant) {
        self.refill(now);
        let most = remaining - self.in_flight.saturating_sub(1) as f64;
        let least = most - (self.settled - grant.settled_before) as f64;
        self.tokens = self.tokens.clamp(least, most).clamp(0.0, limit.burst);
        (self.limit, self.is_told, self.estimate) = (limit, true, None);
    }

    fn per_second(&self) -> f64 {
        self.estimate.as_ref().map_or(self.limit.per_second, Estimate::pace)
    }

    fn refill(&mut self, now: Instant) {
        let elapsed = now.saturating_duration_since(self.refilled).as_secs_f64();
        let until_full = (self.limit.burst - self.tokens) / self.per_second();
        self.tokens = (self.tokens + elapsed * self.per_second()).min(self.limit.burst);
        self.refilled = now;
        if let Some(estimate) = &mut self.estimate {
            estimate.seconds += elapsed.min(until_full);
        }
        if elapsed >= until_full {
            self.window = FIRST_WINDOW;
            self.estimate.take_if(|estimate| now >= estimate.refused_at + FORGET_AFTER);
        }
    }
}
