//! The filters of describe calls.

use super::{Action, ApiError, Instance, Params};

const MAX_FILTERS: usize = 50;
const MAX_VALUES: usize = 200;
const MAX_VALUE_LENGTH: usize = 255;

/// Reads the values of an instance that a filter is matched against.
type Field = for<'a> fn(&'a Instance, &str) -> Vec<&'a str>;

/// Filters are ANDed, and the values of one filter are ORed.
pub(super) struct Filters<'a>(Vec<Filter<'a>>);

struct Filter<'a> {
    name: &'a str,
    field: Field,
    literals: Vec<&'a str>,
    patterns: Vec<Vec<Token>>,
}

#[derive(Clone, Copy)]
enum Token {
    Literal(char),
    AnyOne,
    AnyRun,
}

impl<'a> Filters<'a> {
    pub fn parse(action: Action, params: &'a Params) -> Result<Self, ApiError> {
        let (mut filters, mut total) = (Vec::new(), 0);
        for member in params.members("Filter") {
            let name = params.require(&format!("{member}.Name"))?;
            let field =
                field(action, name).ok_or_else(|| ApiError::invalid(format!("The filter '{name}' is invalid")))?;
            let values = params.list(&format!("{member}.Value"));
            total += values.len();
            if filters.len() == MAX_FILTERS || total > MAX_VALUES {
                let message = format!("A call may have at most {MAX_FILTERS} filters and {MAX_VALUES} filter values");
                return Err(ApiError::new("FilterLimitExceeded", message));
            }
            if values.iter().any(|value| value.chars().count() > MAX_VALUE_LENGTH) {
                let message = format!("The maximum length for a filter value is {MAX_VALUE_LENGTH} characters");
                return Err(ApiError::new("FilterLimitExceeded", message));
            }
            let (patterns, literals): (Vec<_>, _) =
                values.into_iter().partition(|value| value.contains(['*', '?', '\\']));
            filters.push(Filter { name, field, literals, patterns: patterns.into_iter().map(tokens).collect() });
        }
        Ok(Self(filters))
    }

    pub fn accept(&self, instance: &Instance) -> bool {
        self.0.iter().all(|filter| {
            (filter.field)(instance, filter.name).iter().any(|value| {
                filter.literals.contains(value) || filter.patterns.iter().any(|pattern| matches(pattern, value))
            })
        })
    }

    /// Values of an indexed field, one of which every accepted instance has.
    pub fn indexed_values(&self) -> Option<&[&'a str]> {
        self.0
            .iter()
            .find(|filter| {
                matches!(filter.name, "instance-id" | "client-token" | "tag:Name") && filter.patterns.is_empty()
            })
            .map(|filter| filter.literals.as_slice())
    }
}

fn field(action: Action, name: &str) -> Option<Field> {
    Some(match name {
        "instance-state-name" => |i, _| vec![i.state.into()],
        "availability-zone" => |i, _| vec![&i.zone],
        _ if action == Action::DescribeInstanceStatus => return status_field(name),
        "instance-id" => |i, _| vec![&i.id],
        "instance-type" => |i, _| vec![&i.instance_type],
        "image-id" => |i, _| vec![&i.image_id],
        "client-token" => |i, _| vec![&i.client_token],
        "private-dns-name" => |i, _| vec![&i.private_dns_name],
        "subnet-id" => |i, _| i.interfaces.iter().take(1).map(|n| n.subnet_id.as_str()).collect(),
        "tag-key" => |i, _| i.tags.keys().map(String::as_str).collect(),
        "tag-value" => |i, _| i.tags.values().map(String::as_str).collect(),
        _ if name.starts_with("tag:") => |i, name| i.tag(&name["tag:".len()..]).into_iter().collect(),
        _ => return None,
    })
}

fn status_field(name: &str) -> Option<Field> {
    Some(match name {
        "instance-status.status" => |i, _| vec![i.reported_checks().instance.into()],
        "system-status.status" => |i, _| vec![i.reported_checks().system.into()],
        "attached-ebs-status.status" => |i, _| vec![i.reported_checks().attached_ebs.into()],
        "event.code" => |i, _| i.events.iter().map(|event| event.code.as_str()).collect(),
        _ => return None,
    })
}

fn tokens(pattern: &str) -> Vec<Token> {
    let mut chars = pattern.chars();
    std::iter::from_fn(|| {
        Some(match chars.next()? {
            '*' => Token::AnyRun,
            '?' => Token::AnyOne,
            '\\' => Token::Literal(chars.next().unwrap_or('\\')),
            other => Token::Literal(other),
        })
    })
    .collect()
}

fn matches(pattern: &[Token], text: &str) -> bool {
    let text: Vec<char> = text.chars().collect();
    // `reached[n]`: the tokens so far can match exactly the first n characters.
    let mut reached = vec![false; text.len() + 1];
    reached[0] = true;
    for token in pattern {
        let mut next = vec![false; reached.len()];
        for n in 0..reached.len() {
            next[n] = match *token {
                Token::AnyRun => reached[n] || (n > 0 && next[n - 1]),
                Token::AnyOne => n > 0 && reached[n - 1],
                Token::Literal(wanted) => n > 0 && reached[n - 1] && text[n - 1] == wanted,
            };
        }
        reached = next;
    }
    reached[text.len()]
}
