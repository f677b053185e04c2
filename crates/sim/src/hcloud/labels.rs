//! Labels, their selectors, and host names.

use std::collections::BTreeMap;

use super::ApiError;
use super::error::{Result, require};

/// A resource's labels.
pub type Labels = BTreeMap<String, String>;

/// Labels from pairs of key and value.
pub fn labels<'a>(pairs: impl IntoIterator<Item = (&'a str, &'a str)>) -> Labels {
    pairs.into_iter().map(|(key, value)| (key.into(), value.into())).collect()
}

/// Whether this is up to 63 letters and digits, with some other characters allowed inside.
fn is_word(text: &str, inside: &str) -> bool {
    let is_edge = |c: char| c.is_ascii_alphanumeric();
    text.len() <= 63
        && text.starts_with(is_edge)
        && text.ends_with(is_edge)
        && text.chars().all(|c| is_edge(c) || inside.contains(c))
}

/// By RFC 1123.
pub(super) fn is_hostname(text: &str) -> bool {
    text.len() <= 253 && text.split('.').all(|part| is_word(part, "-"))
}

fn is_key(key: &str) -> bool {
    match key.split_once('/') {
        Some((prefix, name)) => is_hostname(prefix) && is_word(name, "-_."),
        None => is_word(key, "-_."),
    }
}

fn is_value(value: &str) -> bool {
    value.is_empty() || is_word(value, "-_.")
}

pub(super) fn validate(labels: &Labels) -> Result<()> {
    labels.iter().try_for_each(|(key, value)| {
        let valid = is_key(key) && !key.starts_with("hetzner.cloud/") && is_value(value);
        require(valid, ApiError::invalid("labels", format!("label '{key}' is not correctly formatted")))
    })
}

/// Requirements that must all hold.
pub(super) struct Selector<'a>(Vec<Requirement<'a>>);

struct Requirement<'a> {
    key: &'a str,
    /// Any value, if there is no list.
    values: Option<Vec<&'a str>>,
    /// As in Kubernetes, a negated requirement holds where the key is missing.
    negated: bool,
}

impl<'a> Selector<'a> {
    pub fn parse(text: &'a str) -> Result<Self> {
        let mut in_list = false;
        let parts = text.split(|c| {
            in_list = c == '(' || in_list && c != ')';
            c == ',' && !in_list
        });
        let requirements = parts.filter(|_| !text.is_empty()).map(|part| Requirement::parse(part.trim()));
        let malformed = || ApiError::invalid("label_selector", "the selector is malformed");
        requirements.collect::<Option<_>>().map(Self).ok_or_else(malformed)
    }

    pub fn matches(&self, labels: &Labels) -> bool {
        self.0.iter().all(|Requirement { key, values, negated }| {
            let is_listed = |value: &String| values.as_ref().is_none_or(|values| values.contains(&value.as_str()));
            labels.get(*key).is_some_and(is_listed) != *negated
        })
    }
}

impl<'a> Requirement<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let list = |text: &'a str| {
            let inside = text.trim().strip_prefix('(')?.strip_suffix(')')?;
            Some(inside.split(',').map(str::trim).collect())
        };
        let (key, values, negated) = if let Some((key, rest)) = text.split_once(" notin") {
            (key, Some(list(rest)?), true)
        } else if let Some((key, value)) = text.split_once("!=") {
            (key, Some(vec![value.trim()]), true)
        } else if let Some((key, value)) = text.split_once("==").or(text.split_once('=')) {
            (key, Some(vec![value.trim()]), false)
        } else if let Some((key, rest)) = text.split_once(" in") {
            (key, Some(list(rest)?), false)
        } else {
            (text.strip_prefix('!').unwrap_or(text), None, text.starts_with('!'))
        };
        let key = key.trim();
        (is_key(key) && values.iter().flatten().all(|value| is_value(value))).then_some(Self { key, values, negated })
    }
}
