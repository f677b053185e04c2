//! The benchmark: Herdsman under its default flags, and optionally the tuned originals beside it.

mod cluster;
mod meter;
mod observer;
mod pool;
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

use self::cluster::Cluster;
use self::pool::Pool;
use self::report::{Runs, Summary};
use self::sample::{Failure, Sample};
use self::scenario::{Act, COURSES, Course, Ground, Scenario};
use self::trial::{Arena, Contender, Setting, Trial};
use crate::program::Herdsman;
use crate::sandbox::fetch_programs;
use crate::terminal::step;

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
    /// Also measure the Go originals in this folder: machine-controller-manager, machine-controller and caph-manager
    #[arg(long, value_name = "FOLDER", env = "HERDSMAN_PEER_BIN")]
    peer_bin: Option<PathBuf>,
}

fn factor(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|factor| *factor > 0.0 && *factor <= 100.0).ok_or("write a number above 0, up to 100")
}

impl Options {
    fn wanted(&self) -> &[Scenario] {
        if self.scenarios.is_empty() { Scenario::value_variants() } else { &self.scenarios }
    }

    /// The originals, if they are to be measured. Those that the wanted scenarios need must be there.
    fn original(&self) -> Result<Option<Contender<'_>>> {
        let Some(folder) = &self.peer_bin else { return Ok(None) };
        for course in COURSES.iter().filter(|course| !course.acts(self.wanted()).is_empty()) {
            let names: &[_] = match course.ground {
                Ground::Ec2 { .. } => &pool::ORIGINALS,
                Ground::Hetzner { .. } => &[cluster::ORIGINAL],
            };
            for program in names.iter().map(|name| folder.join(name)) {
                ensure!(program.is_file(), "HERDSMAN_PEER_BIN: {} is missing", program.display());
            }
        }
        Ok(Some(Contender::Original(folder)))
    }

    fn setting(&self, course: &Course) -> Setting {
        let scaled = (course.machines as f64 * self.scale).round().max(1.0) as usize;
        Setting {
            machines: if course.machines == 1 { 1 } else { scaled },
            idle_time: course.ground.idle_time().mul_f64(self.scale.min(1.0)),
            time_limit: Duration::from_secs(self.time_limit.into()),
        }
    }
}

/// Measures and reports. Fails if one of Herdsman's runs timed out or left a wrong result.
pub async fn run(herdsman: &Herdsman, options: Options) -> Result<()> {
    ensure!(cfg!(target_os = "linux"), "the benchmark reads processor time and memory from Linux's /proc");
    let mut contenders = vec![Contender::Herdsman(herdsman)];
    contenders.extend(options.original()?);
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
    let mut results = BTreeMap::<_, Runs>::new();
    for course in (0..options.runs).flat_map(|_| &COURSES) {
        let (acts, setting) = (course.acts(options.wanted()), options.setting(course));
        for contender in contenders.iter().filter(|_| !acts.is_empty()) {
            let samples = match course.ground {
                Ground::Ec2 { is_throttled } => {
                    follow(Pool::start(contender, setting, is_throttled), &acts, contender, setting).await?
                }
                Ground::Hetzner { latency } => {
                    follow(Cluster::start(setting, latency), &acts, contender, setting).await?
                }
            };
            for (scenario, sample) in samples {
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
    arena: impl Future<Output = Result<impl Arena>>,
    acts: &[(Act, Option<Scenario>)],
    contender: &Contender<'_>,
    setting: Setting,
) -> Result<Vec<(Scenario, Sample)>> {
    let who = contender.name();
    let start = async { Trial::start(arena.await?, contender, setting).await };
    let trial = step(&format!("Starting a world for {who}"), start).await?;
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
