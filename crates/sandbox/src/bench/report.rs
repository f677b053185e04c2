//! What the runs of one scenario amount to: medians, spreads, targets and ratios.

use std::collections::BTreeMap;
use std::fmt;

use comfy_table::{CellAlignment, Table, presets};
use serde::{Deserialize, Serialize};

use super::sample::{Failure, Metric, Sample, median};
use super::scenario::Scenario;

/// The runs of one scenario.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Runs {
    pub machines: usize,
    #[serde(rename = "runs")]
    pub herdsman: Vec<Sample>,
    #[serde(rename = "originalRuns")]
    pub original: Vec<Sample>,
    /// In seconds.
    pub floors: Vec<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Spread {
    pub median: f64,
    min: f64,
    max: f64,
}

impl Spread {
    fn of(samples: &[Sample], metric: Metric) -> Option<Self> {
        Self::among(samples.iter().filter_map(|sample| sample.figures.get(&metric).copied()).collect())
    }

    fn among(mut values: Vec<f64>) -> Option<Self> {
        Some(Self { median: median(&mut values)?, min: *values.first()?, max: *values.last()? })
    }

    pub fn text(self, decimals: usize) -> String {
        let [median, min, max] = [self.median, self.min, self.max].map(|value| format!("{value:.decimals$}"));
        if min == max { median } else { format!("{median} ({min}-{max})") }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Figure {
    #[serde(flatten)]
    pub herdsman: Spread,
    per_machine: Option<f64>,
    target: Option<f64>,
    pub original: Option<Spread>,
    /// The original's median over Herdsman's.
    pub ratio: Option<f64>,
}

impl Figure {
    /// The target and whether it is met; empty if there is none.
    pub fn verdict(&self) -> String {
        let judge = |most: f64| format!("{most} {}", if self.herdsman.median <= most { "met" } else { "MISSED" });
        self.target.map_or_default(judge)
    }
}

/// What the runs of one scenario amount to.
#[derive(Serialize)]
pub struct Summary {
    pub scenario: String,
    pub figures: BTreeMap<Metric, Figure>,
    pub floor: Option<Spread>,
    #[serde(flatten)]
    pub runs: Runs,
    #[serde(skip)]
    is_full_size: bool,
}

impl Summary {
    /// Targets hold only at full size.
    pub fn of(scenario: Scenario, runs: Runs) -> Self {
        let is_full_size = runs.machines == scenario.machines();
        // The figures of a run that was cut short would flatter it.
        let sound: Vec<_> = runs.herdsman.iter().filter(|run| run.failure.is_none()).cloned().collect();
        let figure = |&metric: &Metric| {
            let (herdsman, original) = (Spread::of(&sound, metric)?, Spread::of(&runs.original, metric));
            let figure = Figure {
                herdsman,
                per_machine: metric.accrues().then(|| herdsman.median / runs.machines as f64),
                target: scenario.target(metric).filter(|_| is_full_size),
                original,
                ratio: original.filter(|_| herdsman.median > 0.0).map(|original| original.median / herdsman.median),
            };
            Some((metric, figure))
        };
        let figures = runs.herdsman.iter().flat_map(|sample| sample.figures.keys()).filter_map(figure).collect();
        Self { scenario: scenario.name(), figures, floor: Spread::among(runs.floors.clone()), runs, is_full_size }
    }

    /// The scenario's name, with its size if that is not the usual one.
    pub fn title(&self) -> String {
        if self.is_full_size { self.scenario.clone() } else { format!("{} at {}", self.scenario, self.runs.machines) }
    }

    /// The title, if one of Herdsman's runs failed.
    pub fn failed(&self) -> Option<String> {
        self.runs.herdsman.iter().any(|run| run.failure.is_some()).then(|| self.title())
    }

    /// What goes before the original's figures: they are lower bounds if it timed out.
    pub fn bound(&self) -> &'static str {
        let was_cut_short = self.runs.original.iter().any(|run| matches!(run.failure, Some(Failure::TimedOut(_))));
        if was_cut_short { "≥ " } else { "" }
    }

    /// A line for each run that failed.
    pub fn failures(&self) -> impl Iterator<Item = String> {
        [("Herdsman", &self.runs.herdsman), ("The original", &self.runs.original)].into_iter().flat_map(
            |(who, runs)| {
                (1..)
                    .zip(runs)
                    .filter_map(move |(number, run)| Some(format!("{who}, run {number}, {}", run.failure.as_ref()?)))
            },
        )
    }

    fn table(&self) -> Table {
        let (title, columns) = (self.title(), if self.runs.original.is_empty() { 4 } else { 6 });
        let mut table = Table::new();
        table.load_style(presets::ASCII_MARKDOWN);
        table.set_header([&title, "Herdsman", "Each", "Target", "Original", "Ratio"].iter().take(columns));
        table.add_rows(self.figures.iter().map(|(&metric, figure)| self.row(metric, figure).into_iter().take(columns)));
        table.add_rows(self.floor.map(|floor| ["Floor, s".into(), floor.text(2)]));
        table.column_iter_mut().skip(1).for_each(|column| column.set_cell_alignment(CellAlignment::Right));
        table
    }

    fn row(&self, metric: Metric, figure: &Figure) -> [String; 6] {
        let (over, decimals) = (self.bound(), metric.decimals());
        let each = |each: f64| match metric {
            Metric::CpuSeconds | Metric::ServerCpuSeconds => format!("{:.2} ms", each * 1000.0),
            _ => format!("{each:.2}"),
        };
        [
            metric.label().into(),
            figure.herdsman.text(decimals),
            figure.per_machine.map_or_default(each),
            figure.verdict(),
            figure.original.map_or_default(|original| format!("{over}{}", original.text(decimals))),
            figure.ratio.map_or_default(|ratio| format!("{over}{ratio:.1}x")),
        ]
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.table())?;
        self.failures().try_for_each(|failure| write!(f, "\n{failure}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn runs(seconds: &[f64]) -> Vec<Sample> {
        let sample = |&wall| Sample { figures: [(Metric::WallSeconds, wall)].into(), ..Sample::default() };
        seconds.iter().map(sample).collect()
    }

    fn wall_row(machines: usize, herdsman: Vec<Sample>, original: Vec<Sample>) -> [String; 6] {
        let summary = Summary::of(Scenario::Up1000, Runs { machines, herdsman, original, floors: Vec::new() });
        summary.row(Metric::WallSeconds, &summary.figures[&Metric::WallSeconds])
    }

    #[test]
    fn a_row_has_the_median_its_spread_the_target_and_the_ratio() {
        let row = wall_row(1000, runs(&[12.0, 7.0, 8.0]), runs(&[100.0, 60.0]));
        assert_eq!(row[1..], ["8.00 (7.00-12.00)", "", "9 met", "80.00 (60.00-100.00)", "10.0x"]);
    }

    #[test]
    fn a_target_is_judged_only_at_full_size() {
        assert_eq!([1000, 999].map(|size| wall_row(size, runs(&[9.1]), Vec::new())[3].clone()), ["9 MISSED", ""]);
    }

    #[test]
    fn an_original_that_timed_out_gives_a_lower_bound() {
        let mut original = runs(&[360.0]);
        original[0].failure = Some(Failure::TimedOut(String::new()));
        assert_eq!(wall_row(1000, runs(&[8.0]), original)[5], "≥ 45.0x");
    }
}
