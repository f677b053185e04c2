//! The troubleshooting page says of each cause what the commands say.

use herdsman_plan::orphan::Kept;
use herdsman_plan::reason::Cause;
use strum::IntoEnumIterator;

const PAGE: &str = include_str!("../../../../../docs/troubleshooting.md");

fn rows_under(heading: &str) -> Vec<&'static str> {
    let section = PAGE.lines().skip_while(|line| *line != heading).skip(1).take_while(|line| !line.starts_with('#'));
    section.filter(|line| line.starts_with("| `")).collect()
}

#[test]
fn every_cause_is_listed_with_its_meaning_and_remedy_and_no_other() {
    for (heading, is_problem) in [("### Problems", true), ("### Ordinary waits", false)] {
        let row = |it: &Cause| format!("| `{}` | {} | {} | {} |", it.name(), it.summary(), it.next_step(), it.remedy());
        let wanted: Vec<_> = Cause::ALL.iter().filter(|cause| cause.is_problem() == is_problem).map(row).collect();
        assert!(rows_under(heading) == wanted, "the rows under {heading} must be:\n{}", wanted.join("\n"));
    }
}

#[test]
fn every_reason_to_keep_a_stray_is_listed() {
    let rows = rows_under("## herdsman orphans");
    assert_eq!(rows.len(), Kept::iter().count());
    for (row, kept) in rows.into_iter().zip(Kept::iter()) {
        assert!(row.starts_with(&format!("| `{kept:?}` | {} |", kept.explanation())), "{row}");
    }
}
