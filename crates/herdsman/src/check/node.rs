//! A YAML document in which every value knows its line.

use std::rc::Rc;

use serde_json::Value;

/// A value. An alias shares the lists and maps of its anchor.
#[derive(Clone, Debug)]
pub struct Node {
    /// Where it begins; for a member of a map, where its key is.
    pub line: u64,
    pub content: Content,
}

#[derive(Clone, Debug)]
pub enum Content {
    Scalar(Value),
    List(Rc<[Node]>),
    /// In the order of the file, with any key that is repeated.
    Map(Rc<[(String, Node)]>),
}

impl Node {
    pub fn entries(&self) -> &[(String, Node)] {
        if let Content::Map(entries) = &self.content { entries } else { &[] }
    }

    pub fn items(&self) -> &[Node] {
        if let Content::List(items) = &self.content { items } else { &[] }
    }

    /// A member of a map. Of repeated keys the last counts.
    pub fn get(&self, key: &str) -> Option<&Node> {
        self.entries().iter().rfind(|(name, _)| name == key).map(|(_, node)| node)
    }

    pub fn text(&self) -> Option<&str> {
        if let Content::Scalar(Value::String(text)) = &self.content { Some(text) } else { None }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.content, Content::Scalar(Value::Null))
    }

    /// Whether a `${VARIABLE}` in it is still to be filled in, by clusterctl or envsubst.
    pub fn has_variable(&self) -> bool {
        self.text().is_some_and(|text| text.contains("${")) || self.children().any(Self::has_variable)
    }

    fn children(&self) -> impl Iterator<Item = &Node> {
        self.items().iter().chain(self.entries().iter().map(|(_, node)| node))
    }

    pub fn to_value(&self) -> Value {
        match &self.content {
            Content::Scalar(value) => value.clone(),
            Content::List(items) => items.iter().map(Self::to_value).collect(),
            Content::Map(entries) => entries.iter().map(|(key, node)| (key.clone(), node.to_value())).collect(),
        }
    }

    /// The value at a path such as `spec.keys[0].name` or `tags["a.b"]`, or else the nearest above it.
    pub fn find(&self, path: &str) -> Result<&Node, &Node> {
        let path = path.trim_start_matches('.');
        if path.is_empty() {
            return Ok(self);
        }
        let index = path.strip_prefix('[').and_then(|rest| rest.split_once(']'));
        let item = index.and_then(|(index, rest)| Some((self.items().get(index.parse::<usize>().ok()?)?, rest)));
        // Keys can hold dots, and those of a providerSpec match in any case.
        let member = || {
            let found = self.entries().iter().filter_map(|(key, node)| Some((node, after_key(path, key)?)));
            found.rev().min_by_key(|(_, rest)| rest.len())
        };
        item.or_else(member).map_or(Err(self), |(node, rest)| node.find(rest))
    }
}

fn after_key<'a>(path: &'a str, key: &str) -> Option<&'a str> {
    let (start, rest) = match path.strip_prefix("[\"") {
        Some(quoted) => return quoted.strip_prefix(key)?.strip_prefix("\"]"),
        None => path.split_at_checked(key.len())?,
    };
    (start.eq_ignore_ascii_case(key) && (rest.is_empty() || rest.starts_with(['.', '[']))).then_some(rest)
}
