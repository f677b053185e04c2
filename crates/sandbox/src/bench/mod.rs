//! The benchmark: Herdsman under its default flags, and optionally the tuned originals beside it.

mod chart;
mod cluster;
mod commands;
mod fleet;
mod hosts;
mod meter;
mod overview;
mod pool;
mod report;
mod results;
mod sample;
mod scenario;
mod trial;
mod verdict;

use std::path::PathBuf;
use std::time::Duration;

use anstream::{eprintln, println};
use anyhow::{Result, ensure};
use clap::{ValueEnum, value_parser};

use self::cluster::Cluster;
use self::fleet::Fleet;
use self::hosts::Hosts;
use self::pool::{Pool, floor};
use self::report::Summary;
use self::results::{Results, Setup};
use self::sample::{Failure, Metric, Sample};
use self::scenario::{Act, COURSES, Course, Ground, Scenario};
use self::trial::{Arena, Contender, Setting, Trial};
use crate::program::Herdsman;
use crate::terminal::step;
use crate::worlds::fetch_programs;

#[derive(clap::Args)]
pub struct Options {
    /// What to measure [default: everything]
    #[arg(value_name = "SCENARIO")]
    scenarios: Vec<Scenario>,
    /// Repeat each scenario in fresh worlds, and report the median and the range. 0 only reports earlier runs
    #[arg(long, value_name = "N", default_value_t = 1)]
    runs: u32,
    /// How many of those runs the originals take part in [default: all]
    #[arg(long, value_name = "N")]
    peer_runs: Option<u32>,
    /// How many of those runs measure the floor too
    #[arg(long, value_name = "N", default_value_t = 1)]
    floor_runs: u32,
    /// Add the runs to those in this folder's results.json, and write results.md and results.svg there
    #[arg(long, value_name = "FOLDER")]
    out: Option<PathBuf>,
    /// Also report the runs in this JSON file; may be repeated
    #[arg(long, value_name = "FILE")]
    merge: Vec<PathBuf>,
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

    fn compared(&self) -> Vec<Scenario> {
        self.wanted().iter().copied().filter(|scenario| scenario.is_compared()).collect()
    }

    /// The originals, if they are to be measured. Those that the wanted scenarios need must be there.
    fn original(&self) -> Result<Option<Contender<'_>>> {
        let Some(folder) = &self.peer_bin else { return Ok(None) };
        for course in COURSES.iter().filter(|course| !course.acts(&self.compared()).is_empty()) {
            let names: &[_] = match course.ground {
                Ground::Ec2(_) => &pool::ORIGINALS,
                Ground::Fleet | Ground::Robot => &[],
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
    let mut results = Results::default();
    let saved = options.out.iter().map(|folder| folder.join(results::JSON)).filter(|path| path.exists());
    saved.chain(options.merge.iter().cloned()).try_for_each(|path| results.merge(&path))?;
    let save = |results: &Results| options.out.iter().try_for_each(|folder| results.save(folder));
    if options.runs > 0 {
        results.pin(Setup::here(herdsman.is_built_in())?)?;
        // A folder that cannot be written should not cost a whole run.
        save(&results)?;
        let original = options.original()?;
        get_ready(herdsman).await?;
        for (run, course) in (0..options.runs).flat_map(|run| COURSES.iter().map(move |course| (run, course))) {
            // The contenders take turns, so that a machine whose speed drifts treats them alike.
            let original = original.as_ref().filter(|_| options.peer_runs.is_none_or(|runs| run < runs));
            for contender in [&Contender::Herdsman(herdsman)].into_iter().chain(original) {
                measure(course, contender, &options, &mut results).await?;
                save(&results)?;
            }
            if run < options.floor_runs {
                measure_floor(course, &options, &mut results).await?;
            }
        }
    }
    save(&results)?;
    let (summaries, json) = (results.summaries(), results.json()?);
    if options.json {
        println!("{json}");
    } else {
        summaries.iter().for_each(|summary| println!("\n{summary}"));
    }
    let failed: Vec<_> = summaries.iter().filter_map(Summary::failed).collect();
    ensure!(failed.is_empty(), "Herdsman failed in {}", failed.join(", "));
    Ok(())
}

async fn get_ready(herdsman: &Herdsman) -> Result<()> {
    ensure!(cfg!(target_os = "linux"), "the benchmark reads processor time and memory from Linux's /proc");
    if cfg!(debug_assertions) {
        eprintln!("warning: this is a debug build, whose times and memory mean little; build with --release");
    }
    if herdsman.is_built_in() {
        eprintln!("note: the built-in controller's memory includes the sandbox's code; see --controller");
    }
    fetch_programs().await
}

/// Adds one run of what is wanted of a course.
async fn measure(course: &Course, contender: &Contender<'_>, options: &Options, results: &mut Results) -> Result<()> {
    let is_original = matches!(contender, Contender::Original(_));
    let acts = if is_original { course.acts(&options.compared()) } else { course.acts(options.wanted()) };
    let setting = options.setting(course);
    let samples = match course.ground {
        _ if acts.is_empty() => return Ok(()),
        Ground::Ec2(layout) => follow(Pool::start(contender, setting, layout), &acts, contender, setting).await?,
        Ground::Fleet => follow(Fleet::start(contender, setting), &acts, contender, setting).await?,
        Ground::Hetzner { latency } => follow(Cluster::start(setting, latency), &acts, contender, setting).await?,
        Ground::Robot => follow(Hosts::start(setting), &acts, contender, setting).await?,
    };
    for (scenario, mut sample) in samples {
        if scenario > Scenario::Metal1 && options.wanted().contains(&Scenario::Metal1) {
            compare_with_one_host(&mut sample, results.of(Scenario::Metal1, 1).herdsman.last());
        }
        let runs = results.of(scenario, setting.machines);
        if is_original { &mut runs.original } else { &mut runs.herdsman }.push(sample);
    }
    Ok(())
}

fn compare_with_one_host(sample: &mut Sample, one: Option<&Sample>) {
    let wall = |run: &Sample| run.figures.get(&Metric::WallSeconds).copied().filter(|_| run.failure.is_none());
    if let Some((many, one)) = wall(sample).zip(one.and_then(wall)) {
        sample.figures.insert(Metric::TimesOneHost, many / one);
    }
}

async fn measure_floor(course: &Course, options: &Options, results: &mut Results) -> Result<()> {
    let (acts, machines) = (course.acts(options.wanted()), options.setting(course).machines);
    let has_floor =
        acts.iter().any(|(act, scenario)| scenario.is_some() && matches!(act, Act::Up | Act::Down | Act::Roll));
    if let (Ground::Ec2(layout), true) = (course.ground, has_floor) {
        for (scenario, floor) in step("Measuring the floor", floor::measure(&acts, machines, layout.account)).await? {
            results.of(scenario, machines).floors.push(floor.as_secs_f64());
        }
    }
    Ok(())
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
