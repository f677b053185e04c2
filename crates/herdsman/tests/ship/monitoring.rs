//! The alerts, the dashboard and the reference speak of metrics that exist.

use std::collections::{BTreeMap, BTreeSet};

use herdsman_plan::orphan::Kept;
use herdsman_plan::reason::Cause;
use herdsman_plan::vm::CLAIM_TAG;
use regex::Regex;
use strum::IntoEnumIterator;

use crate::rig::*;

const ALERTS: &str = "deploy/chart/files/alerts.yaml";
/// The labels that Prometheus adds.
const TARGET_LABELS: [&str; 2] = ["job", "namespace"];

/// A family has no line on the page until it has counted something, so one machine goes and one is superseded.
async fn page_of_mcm() -> Result<String> {
    let world = aws_world().await?;
    let controller = world.start_controller(world.controller(BIN, &["mcm"]).flags(BRISK_MCM))?;
    world.apply_class("small").await;
    for name in ["gone", "superseded"] {
        world.apply(&manifests::machine(name, "small")).await;
    }
    let machines = world.until_running(2).await;
    world.ec2.set_tag(vm_of(&machines[1]), CLAIM_TAG, "4000000000_newer");
    world.delete(Kind::MACHINE, "gone").await;
    world.until_gone(Kind::MACHINE, "gone").await;
    let has_refused = async || controller.metric("herdsman_fence_refusals_total", &[]).await.is_some();
    world.eventually("the fence has refused", has_refused).await;
    controller.metrics().await
}

async fn page_of_caph() -> Result<String> {
    let world = hetzner_world().await?;
    let controller = world.start_controller(world.controller(BIN, &["caph"]).flags(BRISK_CAPH))?;
    world.create_cluster(ClusterManifests::new("blue")).await;
    world.until_ready(Kind::HETZNER_CLUSTER, "blue").await;
    controller.metrics().await
}

/// The labels of each of Herdsman's own series.
fn series(page: &str) -> Result<BTreeMap<&str, BTreeSet<&str>>> {
    let label = Regex::new(r#"[{,]([a-z_]+)=""#)?;
    let samples = page.lines().filter(|line| line.starts_with("herdsman_"));
    let labels = |line| label.captures_iter(line).map(|found| found.get(1).unwrap().as_str()).collect();
    Ok(samples.map(|line| (line.split(['{', ' ']).next().unwrap(), labels(line))).collect())
}

fn queries() -> Result<Vec<String>> {
    let dashboard: Value = serde_json::from_str(&read("deploy/chart/files/dashboard.json"))?;
    let alerts = documents(&read(ALERTS))?.remove(0);
    let targets = dashboard.items("/panels").iter().flat_map(|panel| panel.items("/targets"));
    Ok(targets.chain(alerts.items("/groups/0/rules")).map(|it| it.text("/expr").to_owned()).collect())
}

fn reference(page: &str) -> Result<String> {
    let mut text = "# Metric reference\n\nGenerated from both controllers' `/metrics`. [Metrics](../metrics.md) has the alerts, the \
        dashboard and the originals' series.\n\n| Metric | Type | Labels | Meaning |\n|---|---|---|---|\n"
        .to_owned();
    let series = series(page)?;
    let noted = |mark| page.lines().filter_map(move |line| line.strip_prefix(mark)?.split_once(' '));
    let meanings: BTreeMap<_, _> = noted("# HELP ").collect();
    for (family, kind) in noted("# TYPE ").filter(|(name, _)| name.starts_with("herdsman_")).collect::<BTreeSet<_>>() {
        let name = if kind == "counter" { format!("{family}_total") } else { family.into() };
        let labels: Vec<_> = series.get(&*name).into_iter().flatten().map(|label| format!("`{label}`")).collect();
        text += &format!("| `{name}` | {kind} | {} | {} |\n", labels.join(", "), meanings[family]);
    }
    Ok(text)
}

#[tokio::test]
async fn the_dashboard_the_alerts_and_the_generated_reference_match_a_real_scrape() -> Result<()> {
    let page = page_of_caph().await? + &page_of_mcm().await?;
    let series = series(&page)?;
    let metric = Regex::new("herdsman_[a-z_]+")?;
    let (matcher, grouping) = (Regex::new(r#"([a-z_]+)[=!~]+""#)?, Regex::new(r"by \(([a-z_, ]+)\)")?);
    for query in queries()? {
        let name = metric.find(&query).map_or("", |found| found.as_str());
        assert!(metric.find_iter(&query).all(|found| found.as_str() == name), "{query}");
        let labels = series.get(name).unwrap_or_else(|| panic!("{name} is not on /metrics: {query}"));
        for found in matcher.captures_iter(&query).chain(grouping.captures_iter(&query)) {
            let is_known = |label| labels.contains(label) || TARGET_LABELS.contains(&label);
            assert!(found[1].split(", ").all(is_known), "{name} has {labels:?}: {query}");
        }
    }
    keep_current("docs/reference/metrics.md", &reference(&page)?)
}

#[test]
fn the_alerts_name_only_reasons_that_exist() -> Result<()> {
    let known: BTreeSet<&str> =
        Cause::ALL.iter().map(|cause| cause.name()).chain(Kept::iter().map(Into::into)).collect();
    let alerts = read(ALERTS);
    let lists: Vec<_> = Regex::new(r#"reason[=!~]+"\|?([A-Za-z|]+)""#)?.captures_iter(&alerts).collect();
    assert!(!lists.is_empty());
    assert_eq!(lists.iter().flat_map(|list| list[1].split('|')).find(|reason| !known.contains(reason)), None);
    Ok(())
}

#[tokio::test]
async fn promtool_passes_the_alerts_tests_and_parses_the_dashboards_queries() -> Result<()> {
    if Command::new("promtool").arg("--version").output().await.is_err() {
        not_run("promtool is not on the PATH");
        return Ok(());
    }
    let tests = "crates/herdsman/tests/ship/alerts.yaml";
    run(Command::new("promtool").args(["test", "rules"]).arg(in_repository(tests))).await?;
    for rule in documents(&read(ALERTS))?[0].items("/groups/0/rules") {
        assert!(read(tests).contains(rule.text("/alert")), "{} has no test", rule["alert"]);
    }
    let as_rule = |(number, query): (usize, String)| json!({"record": format!("query_{number}"), "expr": query.replace("$__rate_interval", "5m")});
    let rules = json!({"groups": [{"name": "all", "rules": queries()?.into_iter().enumerate().map(as_rule).collect::<Value>()}]});
    let folder = Scratch::new()?;
    run(Command::new("promtool").args(["check", "rules"]).arg(folder.write("rules.yaml", rules.to_string())?))
        .await
        .map(drop)
}
