//! Measuring a process.

use std::time::Duration;

use anyhow::{Context, Result};

/// What a process has consumed.
#[derive(Clone, Copy, Debug)]
pub struct Usage {
    /// Processor time, user and system.
    pub cpu: Duration,
    /// Resident memory now.
    pub resident_bytes: u64,
    /// Resident memory at its highest.
    pub peak_resident_bytes: u64,
}

impl Usage {
    /// That of the process with this ID, from Linux's `/proc`.
    pub fn of(process: u32) -> Result<Self> {
        let read = |file| std::fs::read_to_string(format!("/proc/{process}/{file}"));
        let (stat, status) = (read("stat")?, read("status")?);
        // The command's name comes second and may hold spaces; utime and stime are fields 14 and 15.
        let (_, fields) = stat.rsplit_once(')').context("no command name in stat")?;
        let times = fields.split_whitespace().skip(11).take(2);
        let ticks: f64 = times.map(str::parse::<f64>).sum::<Result<_, _>>()?;
        let bytes = |key: &str| -> Result<u64> {
            let line = status.lines().find_map(|line| line.strip_prefix(key));
            let amount = line.context("the process has ended")?;
            Ok(amount.trim_end_matches("kB").trim().parse::<u64>()? * 1024)
        };
        Ok(Self {
            cpu: Duration::from_secs_f64(ticks / rustix::param::clock_ticks_per_second() as f64),
            resident_bytes: bytes("VmRSS:")?,
            peak_resident_bytes: bytes("VmHWM:")?,
        })
    }
}
