//! The parameters of a query request.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::ops::Bound;
use std::str::FromStr;
use std::sync::Arc;

use super::ApiError;

/// A call's parameters under their wire names, such as `NetworkInterface.1.SubnetId`.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Params(Arc<BTreeMap<String, String>>);

impl Params {
    pub(super) fn parse(query: &[u8], body: &[u8]) -> Self {
        let pairs = form_urlencoded::parse(query).chain(form_urlencoded::parse(body));
        Self(Arc::new(pairs.map(|(name, value)| (name.into(), value.into())).collect()))
    }

    /// One parameter's value.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    /// All names and values, sorted by name.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// The values of `name.1`, `name.2` and so on.
    pub fn list(&self, name: &str) -> Vec<&str> {
        self.members(name).iter().filter_map(|member| self.get(member)).collect()
    }

    /// The names `name.N` that have a value or fields, in numeric order.
    pub(super) fn members(&self, name: &str) -> Vec<String> {
        let prefix = format!("{name}.");
        let numbers: BTreeSet<u32> = self
            .0
            .range::<str, _>((Bound::Included(prefix.as_str()), Bound::Unbounded))
            .map_while(|(key, _)| key.strip_prefix(&prefix))
            .filter_map(|rest| rest.split('.').next()?.parse().ok())
            .collect();
        numbers.iter().map(|number| format!("{prefix}{number}")).collect()
    }

    pub(super) fn require(&self, name: &str) -> Result<&str, ApiError> {
        self.get(name).filter(|value| !value.is_empty()).ok_or_else(|| ApiError::missing(name))
    }

    pub(super) fn parsed<T: FromStr>(&self, name: &str) -> Result<Option<T>, ApiError> {
        let parse =
            |value: &str| value.parse().map_err(|_| ApiError::invalid(format!("Invalid value '{value}' for {name}")));
        self.get(name).map(parse).transpose()
    }

    pub(super) fn flag(&self, name: &str) -> Result<Option<bool>, ApiError> {
        self.parsed(name)
    }
}

impl fmt::Debug for Params {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = self.iter().map(|(name, value)| match name {
            "UserData" | "WebIdentityToken" => (name, "<redacted>"),
            _ => (name, value),
        });
        f.debug_map().entries(shown).finish()
    }
}
