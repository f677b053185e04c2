//! From the parser's events to documents, read as kubectl reads them.
//!
//! Going through serde would take ten times as long as parsing, and would copy an alias before it could be measured.

use std::collections::{HashMap, HashSet};

use serde_json::Value;
use serde_saphyr::granit_parser::{ErrorKind, Event, Parser, ScalarStyle, ScanError, StrInput};

use super::node::{Content, Node};

const MAX_DEPTH: usize = 64;
/// In one document, those that aliases repeat included.
const MAX_VALUES: usize = 2_000_000;
/// How many times its own size, and 1 MiB, a file may grow to through aliases.
const MAX_GROWTH: usize = 4;

/// Why the rest of a file was not read. It quotes nothing, since the file may hold Secrets.
pub struct Unreadable {
    pub line: Option<u64>,
    pub message: String,
}

impl Unreadable {
    fn at(line: u64, message: impl Into<String>) -> Self {
        Self { line: Some(line), message: message.into() }
    }

    fn too_deep(line: u64) -> Self {
        Self::at(line, format!("it is nested deeper than {MAX_DEPTH} levels"))
    }
}

impl From<ScanError> for Unreadable {
    fn from(error: ScanError) -> Self {
        let (line, column) = (error.marker().line() as u64, error.marker().col() + 1);
        match error.kind() {
            ErrorKind::RecursionLimitExceeded => Self::too_deep(line),
            _ => Self::at(line, format!("it cannot be read as YAML from column {column} on: {}", error.info())),
        }
    }
}

/// What a value would take if it were written without aliases.
#[derive(Clone, Copy, Default)]
struct Extent {
    bytes: usize,
    values: usize,
    levels: usize,
}

struct Reader<'a> {
    events: Parser<'a, StrInput<'a>>,
    anchors: HashMap<usize, (Node, Extent)>,
    /// The bytes of the file so far, the values of the document, and the deepest level of the value being read.
    total: Extent,
    max_bytes: usize,
}

/// Hands over the documents of a text that are not empty, up to the first that cannot be read.
pub fn documents(text: &str, mut take: impl FnMut(Node)) -> Result<(), Unreadable> {
    let (events, max_bytes) = (Parser::new_from_str(text), text.len() * MAX_GROWTH + (1 << 20));
    let mut reader = Reader { events, anchors: HashMap::new(), total: Extent::default(), max_bytes };
    while let Some(event) = reader.events.next() {
        if let Event::DocumentStart { .. } = event?.0 {
            reader.anchors.clear();
            reader.total.values = 0;
            reader.value(0)?.into_iter().filter(|document| !document.is_null()).for_each(&mut take);
        }
    }
    Ok(())
}

impl Reader<'_> {
    /// The next value, or `None` at the end of a list or map.
    fn value(&mut self, depth: usize) -> Result<Option<Node>, Unreadable> {
        let (before, (event, span)) = (
            self.total,
            loop {
                match self.events.next().transpose()? {
                    Some((event, span)) if event.is_node() => break (event, span),
                    Some((Event::SequenceEnd { .. } | Event::MappingEnd { .. } | Event::DocumentEnd { .. }, _))
                    | None => return Ok(None),
                    Some(_) => {}
                }
            },
        );
        let (line, anchor) = (span.start.line() as u64, event.anchor_id());
        let repeated = event
            .alias_id()
            .map(|id| self.anchors.get(&id).ok_or_else(|| Unreadable::at(line, "an alias names no earlier value")));
        let repeated = repeated.transpose()?;
        let own = Extent { bytes: 2 + event.scalar().map_or(0, |(text, _)| text.len()), values: 1, levels: 0 };
        let extent = repeated.map_or(own, |(_, extent)| *extent);
        self.total = Extent {
            bytes: before.bytes + extent.bytes,
            values: before.values + extent.values,
            levels: depth + extent.levels,
        };
        self.check_limits(line)?;
        let content = match (repeated, event) {
            (Some((node, _)), _) => node.content.clone(),
            (_, Event::Scalar { value: text, style: ScalarStyle::Plain { .. }, tag, .. })
                if tag.as_ref().is_none_or(|tag| tag.core_suffix() != Some("str")) =>
            {
                Content::Scalar(plain(&text))
            }
            (_, Event::Scalar { value: text, .. }) => Content::Scalar(text.into()),
            (_, Event::SequenceStart { .. }) => {
                Content::List(std::iter::from_fn(|| self.value(depth + 1).transpose()).collect::<Result<_, _>>()?)
            }
            _ => Content::Map(self.entries(depth + 1)?.into()),
        };
        let (node, Extent { bytes, values, levels }) = (Node { line, content }, self.total);
        let extent = Extent { bytes: bytes - before.bytes, values: values - before.values, levels: levels - depth };
        self.anchors.extend(anchor.map(|id| (id, (node.clone(), extent))));
        self.total.levels = levels.max(before.levels);
        Ok(Some(node))
    }

    fn check_limits(&self, line: u64) -> Result<(), Unreadable> {
        if self.total.levels > MAX_DEPTH {
            Err(Unreadable::too_deep(line))
        } else if self.total.bytes > self.max_bytes {
            Err(Unreadable::at(line, format!("its aliases make it over {MAX_GROWTH} times as large; use fewer")))
        } else if self.total.values > MAX_VALUES {
            Err(Unreadable::at(line, format!("a document has over {MAX_VALUES} values; split it")))
        } else {
            Ok(())
        }
    }

    fn entries(&mut self, depth: usize) -> Result<Vec<(String, Node)>, Unreadable> {
        let (mut entries, mut bases) = (Vec::new(), Vec::new());
        while let Some(Node { line, content }) = self.value(depth)? {
            let key = match content {
                Content::Scalar(Value::String(key)) => key,
                Content::Scalar(other) => other.to_string(),
                _ => {
                    return Err(Unreadable::at(
                        line,
                        "a key is a list or a map; if this is a template, render it first",
                    ));
                }
            };
            let Some(value) = self.value(depth)? else { break };
            match &value.content {
                Content::List(maps) if key == "<<" => bases.extend(maps.iter().cloned()),
                Content::Map(_) if key == "<<" => bases.push(value),
                _ => entries.push((key, Node { line, ..value })),
            }
        }
        if !bases.is_empty() {
            let mut given: HashSet<_> = entries.iter().map(|(key, _)| key.clone()).collect();
            entries.extend(bases.iter().flat_map(Node::entries).filter(|(key, _)| given.insert(key.clone())).cloned());
        }
        Ok(entries)
    }
}

/// A scalar without quotes, by the rules of YAML 1.1.
fn plain(text: &str) -> Value {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => true.into(),
        "n" | "N" | "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => false.into(),
        _ => number(text).unwrap_or_else(|| text.into()),
    }
}

fn number(text: &str) -> Option<Value> {
    let text = text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)).then(|| text.replace('_', ""))?;
    let (sign, digits) = text.split_at(usize::from(text.starts_with(['+', '-'])));
    let prefixes = [("0x", 16), ("0o", 8), ("0b", 2), ("0", 8), ("", 10)];
    let whole = |(prefix, radix)| {
        let digits = digits.strip_prefix(prefix).filter(|digits| !digits.starts_with(['+', '-']))?;
        i64::from_str_radix(&format!("{sign}{digits}"), radix).ok()
    };
    prefixes.into_iter().find_map(whole).map(Value::from).or_else(|| {
        let fraction = text.parse::<f64>().ok().filter(|number| number.is_finite())?;
        // kubectl sends `3.0` as `3`.
        Some(if fraction as i64 as f64 == fraction { (fraction as i64).into() } else { fraction.into() })
    })
}
