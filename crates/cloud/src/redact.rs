//! Keeps what a cloud echoes of a request out of error messages.

use std::collections::HashMap;

/// An echo is often cut short, so any run of this many bytes of a secret is hidden.
const RUN: usize = 16;
/// Anything shorter would match ordinary words.
const SHORTEST_SECRET: usize = 6;

/// The text, with `<hidden>` wherever it repeats a secret or a good part of one.
pub(crate) fn redact(text: &str, secrets: &[&[u8]]) -> String {
    let mut hidden = vec![false; text.len()];
    for secret in secrets.iter().filter(|secret| secret.len() >= SHORTEST_SECRET) {
        let run = secret.len().min(RUN);
        let mut starts = HashMap::<_, Vec<_>>::new();
        for (start, window) in text.as_bytes().windows(run).enumerate() {
            starts.entry(window).or_default().push(start);
        }
        for start in secret.windows(run).filter_map(|window| starts.remove(window)).flatten() {
            hidden[start..start + run].fill(true);
        }
    }
    let mut shown = String::with_capacity(text.len());
    let mut hiding = false;
    for (at, character) in text.char_indices() {
        match (hidden[at], hiding) {
            (false, _) => shown.push(character),
            (true, false) => shown.push_str("<hidden>"),
            (true, true) => {}
        }
        hiding = hidden[at];
    }
    shown
}
