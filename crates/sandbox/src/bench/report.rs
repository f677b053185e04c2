//! Medians, spreads, targets and ratios, as a table or JSON.

use std::collections::BTreeMap;
use std::fmt;

use comfy_table::{CellAlignment, Table, presets};
use serde::Serialize;

use super::sample::{Failure, Metric, Sample};
use super::scenario::Scenario;

/// The runs of one scenario.
#[derive(Default)]
pub struct Runs {
    pub machines: usize,
    pub herdsman: Vec<Sample>,
    pub original: Vec<Sample>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
struct Spread {
    median: f64,
    min: f64,
    max: f64,
}

impl Spread {
    fn of(samples: &[Sample], metric: Metric) -> Option<Self> {
        let mut values: Vec<_> = samples.iter().filter_map(|sample| sample.figures.get(&metric).copied()).collect();
        values.sort_by(f64::total_cmp);
        let (&min, &max) = (values.first()?, values.last()?);
        Some(Self { median: values[(values.len() - 1) / 2].midpoint(values[values.len() / 2]), min, max })
    }

    fn text(self, decimals: usize) -> String {
        let [median, min, max] = [self.median, self.min, self.max].map(|value| format!("{value:.decimals$}"));
        if min == max { median } else { format!("{median} ({min}-{max})") }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Figure {
    #[serde(flatten)]
    herdsman: Spread,
    per_machine: Option<f64>,
    target: Option<f64>,
    original: Option<Spread>,
    /// The original's median over Herdsman's.
    ratio: Option<f64>,
}

/// What the runs of one scenario amount to.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    scenario: String,
    machines: usize,
    figures: BTreeMap<Metric, Figure>,
    runs: Vec<Sample>,
    original_runs: Vec<Sample>,
}

impl Summary {
    /// Targets hold only at full size.
    pub fn of(scenario: Scenario, runs: Runs, is_full_size: bool) -> Self {
        let figure = |&metric: &Metric| {
            let (herdsman, original) = (Spread::of(&runs.herdsman, metric)?, Spread::of(&runs.original, metric));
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
        Self {
            scenario: scenario.name(),
            machines: runs.machines,
            figures,
            runs: runs.herdsman,
            original_runs: runs.original,
        }
    }

    /// The scenario's name, if one of Herdsman's runs failed.
    pub fn failed(&self) -> Option<&str> {
        self.runs.iter().any(|run| run.failure.is_some()).then_some(&self.scenario)
    }

    fn table(&self) -> Table {
        let title =
            format!("{} ({} machine{})", self.scenario, self.machines, if self.machines == 1 { "" } else { "s" });
        let columns = if self.original_runs.is_empty() { 4 } else { 6 };
        let mut table = Table::new();
        table.load_style(presets::ASCII_MARKDOWN);
        table.set_header([&title, "Herdsman", "Each", "Target", "Original", "Ratio"].iter().take(columns));
        table.add_rows(self.figures.iter().map(|(&metric, figure)| self.row(metric, figure).into_iter().take(columns)));
        table.column_iter_mut().skip(1).for_each(|column| column.set_cell_alignment(CellAlignment::Right));
        table
    }

    fn row(&self, metric: Metric, figure: &Figure) -> [String; 6] {
        let was_cut_short = self.original_runs.iter().any(|run| matches!(run.failure, Some(Failure::TimedOut(_))));
        let (over, decimals) = (if was_cut_short { "≥ " } else { "" }, metric.decimals());
        let each = |each: f64| match metric {
            Metric::CpuSeconds => format!("{:.2} ms", each * 1000.0),
            _ => format!("{each:.2}"),
        };
        let target = |most: f64| format!("{most} {}", if figure.herdsman.median <= most { "met" } else { "MISSED" });
        [
            metric.label().into(),
            figure.herdsman.text(decimals),
            figure.per_machine.map(each).unwrap_or_default(),
            figure.target.map(target).unwrap_or_default(),
            figure.original.map(|original| format!("{over}{}", original.text(decimals))).unwrap_or_default(),
            figure.ratio.map(|ratio| format!("{over}{ratio:.1}x")).unwrap_or_default(),
        ]
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.table())?;
        for (who, runs) in [("Herdsman", &self.runs), ("The original", &self.original_runs)] {
            for (number, run) in (1..).zip(runs) {
                run.failure.iter().try_for_each(|failure| write!(f, "\n{who}, run {number}, {failure}"))?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn runs(seconds: &[f64]) -> Vec<Sample> {
        let sample = |&wall| Sample { figures: [(Metric::WallSeconds, wall)].into(), ..Sample::default() };
        seconds.iter().map(sample).collect()
    }

    fn wall_row(runs: Runs, is_full_size: bool) -> [String; 6] {
        let summary = Summary::of(Scenario::Up1000, runs, is_full_size);
        summary.row(Metric::WallSeconds, &summary.figures[&Metric::WallSeconds])
    }

    #[test]
    fn a_row_has_the_median_its_spread_the_target_and_the_ratio() {
        let runs = Runs { machines: 1000, herdsman: runs(&[12.0, 7.0, 8.0]), original: runs(&[100.0, 60.0]) };
        assert_eq!(wall_row(runs, true)[1..], ["8.00 (7.00-12.00)", "", "9 met", "80.00 (60.00-100.00)", "10.0x"]);
    }

    #[test]
    fn a_target_is_judged_only_at_full_size() {
        let slow = || Runs { machines: 1000, herdsman: runs(&[9.1]), original: Vec::new() };
        assert_eq!((&*wall_row(slow(), true)[3], &*wall_row(slow(), false)[3]), ("9 MISSED", ""));
    }

    #[test]
    fn an_original_that_timed_out_gives_a_lower_bound() {
        let mut original = runs(&[360.0]);
        original[0].failure = Some(Failure::TimedOut(String::new()));
        assert_eq!(wall_row(Runs { machines: 1000, herdsman: runs(&[8.0]), original }, true)[5], "≥ 45.0x");
    }
}
