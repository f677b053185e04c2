//! The runs of all scenarios, and the files in which they add up from one invocation to the next.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use super::report::{Runs, Summary};
use super::scenario::Scenario;
use super::{chart, overview};

/// The file in a folder of results that the other two are made from.
pub const JSON: &str = "results.json";

/// What must be alike for runs to be comparable.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Setup {
    debug_build: bool,
    /// Whether the controller is the sandbox's own copy, which takes more memory.
    #[serde(default)]
    built_in: bool,
    cores: usize,
}

#[derive(Serialize, Deserialize)]
struct Stored<T> {
    #[serde(flatten)]
    setup: Setup,
    scenarios: Vec<T>,
}

#[derive(Deserialize)]
struct Named {
    scenario: String,
    #[serde(flatten)]
    runs: Runs,
}

#[derive(Default)]
pub struct Results {
    setup: Option<Setup>,
    /// By scenario and size.
    runs: BTreeMap<(Scenario, usize), Runs>,
}

impl Setup {
    pub fn here(built_in: bool) -> Result<Self> {
        Ok(Self { debug_build: cfg!(debug_assertions), built_in, cores: std::thread::available_parallelism()?.get() })
    }
}

impl Results {
    /// Takes only runs of this setup from now on.
    pub fn pin(&mut self, setup: Setup) -> Result<()> {
        let earlier = *self.setup.get_or_insert(setup);
        ensure!(earlier == setup, "runs of {setup:?} cannot be added to those of {earlier:?}");
        Ok(())
    }

    pub fn of(&mut self, scenario: Scenario, machines: usize) -> &mut Runs {
        self.runs.entry((scenario, machines)).or_insert_with(|| Runs { machines, ..Runs::default() })
    }

    /// Adds the runs in a file that [`Self::json`] has made, unless they are already there.
    pub fn merge(&mut self, path: &Path) -> Result<()> {
        let mut merge = || {
            let stored: Stored<Named> = serde_json::from_slice(&fs::read(path)?)?;
            self.pin(stored.setup)?;
            for Named { scenario, runs } in stored.scenarios {
                let all = self.of(Scenario::from_str(&scenario, false).map_err(|error| anyhow!(error))?, runs.machines);
                add_new(&mut all.herdsman, runs.herdsman);
                add_new(&mut all.original, runs.original);
                add_new(&mut all.floors, runs.floors);
            }
            anyhow::Ok(())
        };
        merge().with_context(|| format!("reading {}", path.display()))
    }

    pub fn summaries(&self) -> Vec<Summary> {
        self.runs.iter().map(|(&(scenario, _), runs)| Summary::of(scenario, runs.clone())).collect()
    }

    pub fn json(&self) -> Result<String> {
        let setup = self.setup.context("there are no runs to report")?;
        Ok(serde_json::to_string_pretty(&Stored { setup, scenarios: self.summaries() })?)
    }

    /// Writes the JSON, the Markdown tables and the chart.
    pub fn save(&self, folder: &Path) -> Result<()> {
        let summaries = self.summaries();
        let files = [
            (JSON, self.json()?),
            ("results.md", overview::markdown(&summaries)),
            ("results.svg", chart::svg(&summaries)),
        ];
        let write = |(name, text): &(&str, String)| fs::write(folder.join(name), text);
        let written = fs::create_dir_all(folder).and_then(|()| files.iter().try_for_each(write));
        written.with_context(|| format!("--out: writing to {}", folder.display()))
    }
}

fn add_new<T: PartialEq>(known: &mut Vec<T>, mut more: Vec<T>) {
    more.retain(|item| !known.contains(item));
    known.extend(more);
}
