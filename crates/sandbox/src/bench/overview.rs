//! All scenarios at a glance, as Markdown.

use super::report::Summary;
use super::sample::Metric::{self, *};

/// The costs that every scenario has. It has one of the kinds of call.
const COSTS: [&[Metric]; 5] = [&[CpuSeconds], &[PeakMib], &[Writes], &[Reads], &[Ec2Calls, HetznerCalls, RobotCalls]];
/// What is left to the JSON, unless it has a target.
const DETAILS: [Metric; 5] = [ServerCpuSeconds, Events, Ec2Refused, HetznerRefused, RobotRefused];

/// A row for each scenario, then one for each other figure or target, then the failed runs.
pub fn markdown(summaries: &[Summary]) -> String {
    let headings =
        "Scenario|Runs|Time, s|Floor, s|Target, s|Original, s|Faster|CPU, s|Peak, MiB|Writes|Reads|Cloud calls";
    let failures = summaries.iter().flat_map(|it| it.failures().map(|line| format!("- `{}`: {line}\n", it.title())));
    [
        table(headings, summaries.iter().map(row)),
        table("Scenario|Figure|Herdsman|Target", summaries.iter().flat_map(further_rows)),
        failures.collect(),
    ]
    .join("\n")
}

fn table(headings: &str, rows: impl Iterator<Item = Vec<String>>) -> String {
    let headings: Vec<_> = headings.split('|').map(String::from).collect();
    let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
    let rule = format!("{}|\n", "|---".repeat(headings.len()));
    [line(headings), rule].into_iter().chain(rows.map(line)).collect()
}

fn row(summary: &Summary) -> Vec<String> {
    let (time, bound) = (summary.figures.get(&WallSeconds), summary.bound());
    let times = [
        time.map(|time| time.herdsman.text(2)),
        summary.floor.map(|floor| format!("{:.2}", floor.median)),
        time.map(|time| time.verdict()),
        time.and_then(|time| time.original).map(|original| format!("{bound}{}", original.text(1))),
        time.and_then(|time| time.ratio).map(|ratio| format!("{bound}{ratio:.1}x")),
    ];
    let cost = |metric: &Metric| {
        let (figure, decimals) = (summary.figures.get(metric)?, metric.decimals());
        let original = figure.original.map(|original| format!(" [{bound}{:.decimals$}]", original.median));
        Some(format!("{:.decimals$}{}", figure.herdsman.median, original.unwrap_or_default()))
    };
    let cells = times.into_iter().chain(COSTS.map(|either| either.iter().find_map(cost)));
    let start = [format!("`{}`", summary.title()), summary.runs.herdsman.len().to_string()];
    start.into_iter().chain(cells.map(Option::unwrap_or_default)).collect()
}

fn further_rows(summary: &Summary) -> impl Iterator<Item = Vec<String>> {
    summary.figures.iter().filter(|&(&metric, _)| metric != WallSeconds).filter_map(|(metric, figure)| {
        let is_extra = !COSTS.concat().contains(metric) && !DETAILS.contains(metric);
        let (value, verdict) = (figure.herdsman.text(metric.decimals()), figure.verdict());
        (is_extra || !verdict.is_empty())
            .then(|| vec![format!("`{}`", summary.title()), metric.label().trim().into(), value, verdict])
    })
}
