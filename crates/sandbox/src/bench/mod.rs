//! The benchmark: Herdsman under its default flags, and optionally the tuned originals beside it.

mod meter;
mod observer;
mod report;
mod sample;
mod scenario;
mod trial;
mod verdict;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use anstream::{eprintln, println};
use anyhow::{Result, ensure};
use clap::{ValueEnum, value_parser};
use serde_json::json;

use self::report::{Runs, Summary};
use self::sample::{Failure, Sample};
use self::scenario::{Act, COURSES, Course, Scenario};
use self::trial::{Contender, Setting, Trial};
use crate::program::Herdsman;
use crate::sandbox::fetch_programs;
use crate::terminal::step;

const IDLE_TIME: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
pub struct Options {
    /// What to measure [default: everything]
    #[arg(value_name = "SCENARIO")]
    scenarios: Vec<Scenario>,
    /// Repeat each scenario in fresh worlds, and report the median and the range
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u32).range(1..))]
    runs: u32,
    /// Print JSON, with every run and its requests by kind
    #[arg(long)]
    json: bool,
    /// Multiply pool sizes by this; below 1, the idle time too. Targets apply only at 1
    #[arg(long, value_name = "FACTOR", default_value_t = 1.0, value_parser = factor)]
    scale: f64,
    /// Give up on a scenario after this long
    #[arg(long, value_name = "SECONDS", default_value_t = 360, value_parser = value_parser!(u32).range(1..))]
    time_limit: u32,
    /// Also measure the Go machine-controller-manager and machine-controller in this folder
    #[arg(long, value_name = "FOLDER", env = "HERDSMAN_PEER_BIN")]
    peer_bin: Option<PathBuf>,
}

fn factor(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|factor| *factor > 0.0 && *factor <= 100.0).ok_or("write a number above 0, up to 100")
}

impl Options {
    fn setting(&self, course: &Course) -> Setting {
        let scaled = (course.machines as f64 * self.scale).round().max(1.0) as usize;
        Setting {
            machines: if course.machines == 1 { 1 } else { scaled },
            is_throttled: course.is_throttled,
            idle_time: IDLE_TIME.mul_f64(self.scale.min(1.0)),
            time_limit: Duration::from_secs(self.time_limit.into()),
        }
    }
}

/// Measures and reports. Fails if one of Herdsman's runs timed out or left a wrong result.
pub async fn run(herdsman: &Herdsman, options: Options) -> Result<()> {
    ensure!(cfg!(target_os = "linux"), "the benchmark reads processor time and memory from Linux's /proc");
    let mut contenders = vec![Contender::Herdsman(herdsman)];
    contenders.extend(options.peer_bin.as_deref().map(Contender::original).transpose()?);
    if cfg!(debug_assertions) {
        eprintln!("warning: this is a debug build, whose times and memory mean little; build with --release");
    }
    if herdsman.is_built_in() {
        eprintln!("note: the built-in controller's memory includes the sandbox's code; see --controller");
    }
    fetch_programs().await?;

    let results = measure(&contenders, &options).await?;
    let summarise = |(scenario, runs)| Summary::of(scenario, runs, options.scale == 1.0);
    let summaries: Vec<_> = results.into_iter().map(summarise).collect();
    if options.json {
        let cores = std::thread::available_parallelism()?;
        let (debug, scale) = (cfg!(debug_assertions), options.scale);
        println!("{:#}", json!({"debugBuild": debug, "cores": cores, "scale": scale, "scenarios": summaries}));
    } else {
        summaries.iter().for_each(|summary| println!("\n{summary}"));
    }
    let failed: Vec<_> = summaries.iter().filter_map(Summary::failed).collect();
    ensure!(failed.is_empty(), "Herdsman failed in {}", failed.join(", "));
    Ok(())
}

/// The contenders take turns, so that a machine whose speed drifts treats them alike.
async fn measure(contenders: &[Contender<'_>], options: &Options) -> Result<BTreeMap<Scenario, Runs>> {
    let wanted = if options.scenarios.is_empty() { Scenario::value_variants() } else { &options.scenarios };
    let mut results = BTreeMap::<_, Runs>::new();
    for course in (0..options.runs).flat_map(|_| &COURSES) {
        let (acts, setting) = (course.acts(wanted), options.setting(course));
        for contender in contenders.iter().filter(|_| !acts.is_empty()) {
            for (scenario, sample) in follow(&acts, contender, setting).await? {
                let runs = results.entry(scenario).or_default();
                runs.machines = setting.machines;
                match contender {
                    Contender::Herdsman(_) => runs.herdsman.push(sample),
                    Contender::Original(_) => runs.original.push(sample),
                }
            }
        }
    }
    Ok(results)
}

/// Takes a contender through some acts in a fresh world.
async fn follow(
    acts: &[(Act, Option<Scenario>)],
    contender: &Contender<'_>,
    setting: Setting,
) -> Result<Vec<(Scenario, Sample)>> {
    let who = contender.name();
    let trial = step(&format!("Starting a world for {who}"), Trial::start(contender, setting)).await?;
    let (mut samples, mut obstacle) = (Vec::new(), None);
    for &(act, scenario) in acts {
        if obstacle.is_some() {
            samples
                .extend(scenario.map(|scenario| (scenario, Sample { failure: obstacle.clone(), ..Sample::default() })));
            continue;
        }
        let name = scenario.map_or_else(|| "the way up".into(), Scenario::name);
        let sample = step(&format!("Taking {who} through {name}"), trial.measure(act)).await?;
        // A wrong result that no row of its own would show must not go unnoticed.
        let spoils = |failure: &&Failure| matches!(failure, Failure::TimedOut(_)) || scenario.is_none();
        obstacle = sample.failure.as_ref().filter(spoils).map(|failure| Failure::Skipped(format!("{name}: {failure}")));
        samples.extend(scenario.map(|scenario| (scenario, sample)));
    }
    Ok(samples)
}
