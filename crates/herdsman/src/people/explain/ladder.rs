//! The course of a host's latest boot.

use herdsman_api::caph::HetznerBareMetalHost;
use herdsman_plan::caph::metal::{Climb, Memo, Sent};

use crate::people::page::{Page, Tone};

/// The latest ladder of a host, if it has had one.
pub fn of(host: &HetznerBareMetalHost) -> Option<Climb> {
    Memo::of(host).climb
}

pub fn write(page: &mut Page, climb: &Climb) {
    page.heading(&format!("The ladder for {}", climb.goal));
    for Sent { rung, at, because } in &climb.sent {
        let cause = if because.is_empty() { String::new() } else { format!(", since {because}") };
        page.fact("Sent", Tone::Plain, &format!("{rung}{cause} ({})", page.when(*at)));
    }
    if !climb.seen.is_empty() {
        page.fact("Seen", Tone::Plain, &climb.seen);
    }
    if let Some((next, due)) = &climb.next {
        page.fact("Next", Tone::Plain, &format!("{next} ({})", page.when(*due)));
    }
}
