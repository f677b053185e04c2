//! The actions that only read.

use base64::{Engine, prelude::BASE64_STANDARD};
use jiff::Timestamp;

use super::action::Effect;
use super::filter::Filters;
use super::world::Record;
use super::{ApiError, Call, Instance, InstanceState, Params, State, render};

const MAX_PAGE: usize = 1000;
const MAX_STATUS_IDS: usize = 100;

pub(super) fn instances(state: &mut State, call: &Call, effect: &mut Effect) -> Result<(), ApiError> {
    let (records, next) = page(state, call, |_| true)?;
    effect.xml.items("reservationSet", records, |xml, record| render::reservation(xml, &[record], &state.config));
    effect.xml.optional("nextToken", next);
    Ok(())
}

pub(super) fn statuses(state: &mut State, call: &Call, effect: &mut Effect) -> Result<(), ApiError> {
    let count = call.instance_ids.len();
    if count > MAX_STATUS_IDS {
        return Err(ApiError::invalid(format!("{count} instance IDs exceed the maximum of {MAX_STATUS_IDS}")));
    }
    let all = call.params.flag("IncludeAllInstances")? == Some(true);
    let (records, next) = page(state, call, |instance| all || instance.state == InstanceState::Running)?;
    effect.xml.items("instanceStatusSet", records, |xml, record| render::status(xml, &record.instance));
    effect.xml.optional("nextToken", next);
    Ok(())
}

pub(super) fn images(state: &mut State, call: &Call, effect: &mut Effect) -> Result<(), ApiError> {
    let mut ids = call.params.list("ImageId");
    if ids.is_empty() {
        ids.extend(state.config.images.keys().map(String::as_str));
    }
    let images = ids.into_iter().map(|id| Ok((id, state.config.root_device(id)?)));
    let images: Vec<_> = images.collect::<Result<_, ApiError>>()?;
    effect.xml.items("imagesSet", images, |xml, (id, root_device)| render::image(xml, id, root_device));
    Ok(())
}

pub(super) fn console_output(state: &mut State, call: &Call, effect: &mut Effect) -> Result<(), ApiError> {
    let id = call.params.require("InstanceId")?;
    let records = state.world.view(&call.region).require(&[id])?;
    let output = Some(&records[0].instance.console_output).filter(|text| !text.is_empty());
    effect.xml.text("instanceId", id).time("timestamp", Timestamp::now());
    effect.xml.optional("output", output.map(|text| BASE64_STANDARD.encode(text)));
    Ok(())
}

/// The instances that a call selects, and the token for the next page.
fn page<'a>(
    state: &'a State,
    call: &'a Call,
    wanted: impl Fn(&Instance) -> bool,
) -> Result<(Vec<&'a Record>, Option<String>), ApiError> {
    let filters = Filters::parse(call.action, &call.params)?;
    let selected = |record: &Record| wanted(&record.instance) && filters.accept(&record.instance);
    let view = state.world.view(&call.region);
    let ids = call.params.list("InstanceId");
    let limit = call.params.parsed::<usize>("MaxResults")?;
    if !ids.is_empty() {
        if limit.is_some() {
            return Err(ApiError::combination(
                "The parameter instancesSet cannot be used with the parameter maxResults",
            ));
        }
        return Ok((view.require(&ids)?.into_iter().filter(|record| selected(record)).collect(), None));
    }

    let mut size = limit.unwrap_or(MAX_PAGE);
    if !(5..=MAX_PAGE).contains(&size) {
        let message =
            format!("Value ( {size} ) for parameter maxResults is invalid. Expecting a value from 5 to {MAX_PAGE}.");
        return Err(ApiError::invalid(message));
    }
    let (number, from) = cursor(&call.params)?;
    if state.config.short_pages && number.is_multiple_of(3) {
        size /= 2;
    }
    let mut rest = view.records(from, filters.indexed_values()).filter(|(_, record)| selected(record));
    let records = rest.by_ref().take(size).map(|(_, record)| record).collect();
    // Like EC2's, the token has characters that a client must encode.
    let next = rest.next().map(|(position, _)| format!("{}+/{position}==", number.wrapping_add(1)));
    Ok((records, next))
}

/// The number of the page asked for, and the position at which it starts.
fn cursor(params: &Params) -> Result<(usize, usize), ApiError> {
    let Some(token) = params.get("NextToken") else { return Ok((0, 0)) };
    let read = || {
        let (number, position) = token.strip_suffix("==")?.split_once("+/")?;
        Some((number.parse().ok()?, position.parse().ok()?))
    };
    read().ok_or_else(|| ApiError::invalid("Unable to parse pagination token"))
}
