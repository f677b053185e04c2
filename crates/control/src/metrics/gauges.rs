//! Writing a family of gauges from its rows.

use std::borrow::Cow;
use std::fmt;

use herdsman_api::{ConditionStatus, Meta};
use prometheus_client::encoding::DescriptorEncoder;
use prometheus_client::metrics::MetricType;

pub type Label<'a> = (&'static str, Cow<'a, str>);

pub struct Gauges<'e>(pub DescriptorEncoder<'e>);

impl Gauges<'_> {
    pub fn put<'a, const N: usize>(
        &mut self,
        name: &str,
        help: &str,
        rows: impl IntoIterator<Item = ([Label<'a>; N], f64)>,
    ) -> fmt::Result {
        let mut family = self.0.encode_descriptor(name, help, None, MetricType::Gauge)?;
        rows.into_iter().try_for_each(|(labels, value)| match N {
            0 => family.encode_gauge(&value),
            _ => family.encode_family(&labels)?.encode_gauge(&value),
        })
    }
}

/// The only row of a gauge without labels.
pub fn one(value: impl Into<f64>) -> [([Label<'static>; 0], f64); 1] {
    [([], value.into())]
}

/// The two labels that name an object.
pub fn named(object: &Meta) -> [Label<'_>; 2] {
    [("name", object.name.as_str().into()), ("namespace", object.namespace.as_str().into())]
}

pub fn created_at(object: &Meta) -> Label<'static> {
    ("createdAt", object.created().as_second().to_string().into())
}

pub fn condition<'a>(object: &'a Meta, kind: &'a str, status: ConditionStatus) -> ([Label<'a>; 3], f64) {
    let [name, namespace] = named(object);
    let value = match status {
        ConditionStatus::False => 0.0,
        ConditionStatus::True => 1.0,
        ConditionStatus::Unknown => 2.0,
    };
    ([name, namespace, ("condition", kind.into())], value)
}
