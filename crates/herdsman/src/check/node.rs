//! A YAML document in which every value knows its line.

use std::fmt;

use serde::de::{self, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_saphyr::Spanned;

/// A value.
#[derive(Debug)]
pub struct Node {
    /// Where it begins; for a member of a map, where its key is.
    pub line: u64,
    pub content: Content,
}

#[derive(Debug)]
pub enum Content {
    Scalar(Value),
    List(Vec<Node>),
    /// In the order of the file, with any key that is repeated.
    Map(Vec<(String, Node)>),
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

    /// About the least number of bytes in which it can be written without aliases.
    pub fn size(&self) -> usize {
        let keys: usize = self.entries().iter().map(|(key, _)| key.len() + 1).sum();
        2 + keys + self.text().map_or(0, str::len) + self.children().map(Self::size).sum::<usize>()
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

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Spanned { value, referenced, .. } = Spanned::deserialize(deserializer)?;
        Ok(Self { line: referenced.line(), content: value })
    }
}

impl<'de> Deserialize<'de> for Content {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ContentVisitor)
    }
}

struct ContentVisitor;

macro_rules! scalars {
    ($($method:ident($type:ty)),*) => {$(
        fn $method<E: de::Error>(self, value: $type) -> Result<Content, E> {
            Ok(Content::Scalar(value.into()))
        }
    )*};
}

impl<'de> Visitor<'de> for ContentVisitor {
    type Value = Content;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a value that JSON can hold")
    }

    scalars!(visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_str(&str), visit_string(String));

    /// kubectl sends `3.0` as `3`.
    fn visit_f64<E: de::Error>(self, value: f64) -> Result<Content, E> {
        let whole = value as i64;
        Ok(Content::Scalar(if whole as f64 == value { whole.into() } else { value.into() }))
    }

    fn visit_unit<E: de::Error>(self) -> Result<Content, E> {
        Ok(Content::Scalar(Value::Null))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Content, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose()).collect::<Result<_, _>>().map(Content::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Content, A::Error> {
        let mut entries = Vec::new();
        while let Some((key, content)) = members.next_entry::<Spanned<String>, Content>()? {
            entries.push((key.value, Node { line: key.defined.line(), content }));
        }
        Ok(Content::Map(entries))
    }
}
