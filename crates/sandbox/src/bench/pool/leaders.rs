//! One process ends, and another takes the leases.

use std::time::Instant;

use anyhow::{Context, Result};
use futures::future::{join_all, try_join_all};
use herdsman_sim::prelude::*;
use herdsman_sim::wait::{PATIENCE, within};

use super::Pool;
use crate::bench::trial::End;

/// A standby is ready too, so readiness alone would flatter a slow hand-over.
async fn works(controller: &Controller) -> bool {
    controller.metric("herdsman_leader", &[]).await == Some(1.0) && controller.is_ready().await
}

impl Pool<'_> {
    /// Times the way from the new process's start until it leads and is ready.
    pub(super) async fn restart(&self, controllers: &[Controller]) -> Result<End> {
        join_all(controllers.iter().map(Controller::terminate)).await;
        let cluster = self.world.control.cluster();
        let (left, started) = (cluster.list(Kind::LEASE).await?, Instant::now());
        controllers.iter().try_for_each(Controller::restart)?;
        let leads = async || {
            let leases = cluster.list(Kind::LEASE).await;
            leases.is_ok_and(|leases| leases.iter().all(|lease| !left.contains(lease)))
        };
        if within(self.setting.time_limit, leads).await.is_none() {
            return Ok(End::TimedOut("the new process has not taken the leases".into()));
        }
        if self.herdsman.is_none() {
            return Ok(End::Done(Vec::new()));
        }
        try_join_all(controllers.iter().map(Controller::ready)).await?;
        Ok(End::after(started.elapsed()))
    }

    /// Makes the measured process the standby of another.
    pub(super) async fn stand_by(&self, controllers: &[Controller]) -> Result<()> {
        join_all(controllers.iter().map(Controller::terminate)).await;
        let herdsman = self.herdsman.context("only Herdsman tells when it has taken over")?;
        let leader = self.world.start_controller(herdsman.direct(&self.world))?;
        within(PATIENCE, async || works(&leader).await).await.context("the second process does not lead")?;
        self.predecessor.replace(Some(leader));
        controllers.iter().try_for_each(Controller::restart)?;
        try_join_all(controllers.iter().map(Controller::ready)).await.map(drop)
    }

    /// Times the way from the leader's SIGTERM until the standby leads with full caches.
    pub(super) async fn hand_over(&self, standby: &Controller) -> Result<End> {
        let (leader, started) = (self.predecessor.take().context("no process leads")?, Instant::now());
        leader.terminate().await;
        Ok(match within(self.setting.time_limit, async || works(standby).await).await {
            Some(()) => End::after(started.elapsed()),
            None => End::TimedOut("the standby has not taken over".into()),
        })
    }
}
