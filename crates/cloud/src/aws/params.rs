//! Request parameters in the query protocol.

use std::collections::BTreeSet;
use std::fmt::Display;

use super::action::Action;

/// Form-encoded parameters, in the order in which they were added.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Params(String);

impl Params {
    pub fn set(&mut self, key: impl Display, value: impl Display) {
        self.0.push_str(&format!("&{key}="));
        self.0.extend(form_urlencoded::byte_serialize(value.to_string().as_bytes()));
    }

    pub fn set_some(&mut self, key: impl Display, value: Option<impl Display>) {
        if let Some(value) = value {
            self.set(key, value);
        }
    }

    pub fn set_list(&mut self, key: impl Display, values: impl IntoIterator<Item = impl Display>) {
        for (number, value) in (1..).zip(values) {
            self.set(format_args!("{key}.{number}"), value);
        }
    }

    pub fn set_tags<'a>(&mut self, key: impl Display, tags: impl IntoIterator<Item = (&'a str, &'a str)>) {
        for (number, (name, value)) in (1..).zip(tags) {
            self.set(format_args!("{key}.{number}.Key"), name);
            self.set(format_args!("{key}.{number}.Value"), value);
        }
    }

    /// Adds the filter with this number. It matches any of the values, taken literally.
    pub fn set_filter<'a>(&mut self, number: usize, name: &str, values: impl IntoIterator<Item = &'a str>) {
        let literal = |value: &str| value.replace('\\', r"\\").replace('*', r"\*").replace('?', r"\?");
        self.set(format_args!("Filter.{number}.Name"), name);
        self.set_list(format_args!("Filter.{number}.Value"), values.into_iter().map(literal).collect::<BTreeSet<_>>());
    }

    pub fn with(mut self, key: impl Display, value: impl Display) -> Self {
        self.set(key, value);
        self
    }

    pub fn append(&mut self, more: &Self) {
        self.0.push_str(&more.0);
    }

    /// What the original's metrics call this request. Calls that it never counts go by their action.
    pub(super) fn service(&self, action: Action) -> &'static str {
        match action {
            Action::DescribeInstances if self.0.starts_with("&Filter.1.Name=instance-id") => "instance_get_by_id",
            Action::DescribeInstances if self.0.starts_with("&Filter.1.Name=tag-key") => {
                "instance_get_by_tag_and_status"
            }
            Action::DescribeInstances => "instance_get_by_machine",
            Action::TerminateInstances => "instance_terminate",
            Action::ModifyNetworkInterfaceAttribute => "instance_disable_source_dest_check",
            other => other.into(),
        }
    }

    pub(super) fn body(&self, action: Action) -> String {
        format!("Action={action}&Version={}{}", action.api_version(), self.0)
    }
}
