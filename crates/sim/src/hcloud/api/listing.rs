//! Reading: filters, order and pages.

use std::cmp::Ordering;

use jiff::Timestamp;
use rand::seq::SliceRandom;
use serde_json::{Value, json};

use crate::hcloud::error::{Result, require};
use crate::hcloud::labels::Selector;
use crate::hcloud::{ApiError, Call, Labels, Project};

const DEFAULT_PAGE: usize = 25;
const LARGEST_PAGE: usize = 50;

/// Something that the API lists and gets.
pub(in crate::hcloud) trait Listed: 'static {
    /// Its key in a reply.
    const KIND: &str;
    /// The query parameters that filter by the field of the same name.
    const FILTERS: &[&str] = &[];

    fn id(&self) -> u64;

    fn name(&self) -> &str;

    fn labels(&self) -> &Labels {
        static NONE: Labels = Labels::new();
        &NONE
    }

    fn created(&self) -> Timestamp {
        Timestamp::UNIX_EPOCH
    }

    fn render(&self, project: &Project) -> Value;
}

pub(super) fn get<'a, T: Listed>(
    project: &Project,
    call: &Call,
    all: impl IntoIterator<Item = &'a T>,
) -> Result<Value> {
    let id = call.id.unwrap_or_default();
    let found = all.into_iter().find(|item| item.id() == id).ok_or_else(|| ApiError::not_found(T::KIND, id))?;
    Ok(json!({T::KIND: found.render(project)}))
}

pub(super) fn images(project: &Project, call: &Call) -> Result<Value> {
    let with_deprecated = call.param("include_deprecated").is_some_and(|value| value.eq_ignore_ascii_case("true"));
    list(project, call, project.images.values().filter(|image| with_deprecated || !image.deprecated))
}

pub(super) fn list<'a, T: Listed>(
    project: &Project,
    call: &Call,
    all: impl IntoIterator<Item = &'a T>,
) -> Result<Value> {
    let selector = Selector::parse(call.param("label_selector").unwrap_or_default())?;
    let name = call.param("name").filter(|name| !name.is_empty());
    let is_wanted = |item: &&T| name.is_none_or(|name| name == item.name()) && selector.matches(item.labels());
    let mut items: Vec<_> = all.into_iter().filter(is_wanted).collect();
    for field in T::FILTERS {
        let wanted = call.params(field);
        items.retain(|item| wanted.is_empty() || wanted.iter().any(|value| item.render(project)[field] == *value));
    }
    if project.config.shuffle_unsorted {
        items.shuffle(&mut rand::rng());
    }
    for key in call.params("sort").into_iter().rev() {
        sort(&mut items, key)?;
    }

    let (page, per_page) = (count(call, "page", 1)?, count(call, "per_page", DEFAULT_PAGE)?.min(LARGEST_PAGE));
    let last_page = items.len().div_ceil(per_page).max(1);
    let shown = items.chunks(per_page).nth(page - 1).unwrap_or_default();
    let mut reply = json!({"meta": {"pagination": {
        "page": page, "per_page": per_page, "previous_page": (page > 1).then(|| page - 1),
        "next_page": (page < last_page).then(|| page + 1), "last_page": last_page, "total_entries": items.len(),
    }}});
    reply[format!("{}s", T::KIND)] = shown.iter().map(|item| item.render(project)).collect();
    Ok(reply)
}

/// Stable, so that the first of several keys can be applied last.
fn sort<T: Listed>(items: &mut [&T], key: &str) -> Result<()> {
    let invalid = || ApiError::invalid("sort", format!("cannot sort by '{key}'"));
    let (field, direction) = key.split_once(':').unwrap_or((key, "asc"));
    require(matches!(direction, "asc" | "desc"), invalid())?;
    let compare: fn(&T, &T) -> Ordering = match field {
        "id" => |a, b| a.id().cmp(&b.id()),
        "name" => |a, b| a.name().cmp(b.name()),
        "created" => |a, b| a.created().cmp(&b.created()),
        _ => return Err(invalid()),
    };
    items.sort_by(|a, b| if direction == "asc" { compare(a, b) } else { compare(b, a) });
    Ok(())
}

fn count(call: &Call, name: &str, default: usize) -> Result<usize> {
    let given = call.param(name).map_or(Some(default), |text| text.parse().ok());
    given.filter(|count| *count > 0).ok_or_else(|| ApiError::invalid(name, "must be a positive number"))
}
