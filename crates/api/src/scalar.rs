//! Small values that Kubernetes spells in its own way.

use std::borrow::Cow;
use std::fmt;

use jiff::Timestamp;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

/// A point in time, in the whole seconds that Kubernetes stores.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Time(Timestamp);

impl Time {
    /// The time, for arithmetic.
    pub fn get(self) -> Timestamp {
        self.0
    }
}

impl From<Timestamp> for Time {
    fn from(time: Timestamp) -> Self {
        Self(Timestamp::from_second(time.as_second()).unwrap_or(time))
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Reads a truth value in any of the spellings that Go accepts.
pub fn go_bool(text: &str) -> Option<bool> {
    match text {
        "1" | "t" | "T" | "true" | "True" | "TRUE" => Some(true),
        "0" | "f" | "F" | "false" | "False" | "FALSE" => Some(false),
        _ => None,
    }
}

/// A count, or a percentage such as `25%`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged, expecting = "a whole number or a string")]
pub enum IntOrString {
    /// Written as a number.
    Int(i64),
    /// Written as a string.
    String(String),
}

impl fmt::Display for IntOrString {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(number) => number.fmt(f),
            Self::String(text) => text.fmt(f),
        }
    }
}

/// An amount of a resource, such as `4` or `16Gi`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Quantity(pub IntOrString);

impl Quantity {
    /// Whether both are the same amount, however they are spelt.
    pub fn is_worth(&self, other: &Self) -> bool {
        self == other || self.thousandths().is_some_and(|amount| Some(amount) == other.thousandths())
    }

    /// Whether the API server takes it for an amount.
    pub fn is_valid(&self) -> bool {
        self.thousandths().is_some()
    }

    /// Rounded up, as the API server stores it.
    fn thousandths(&self) -> Option<f64> {
        let text = self.0.to_string();
        let (digits, suffix) = text.split_at(text.trim_end_matches(char::is_alphabetic).len());
        let power =
            |unit: &str| "num kMGTPE".find(unit).filter(|_| unit.len() == 1).and_then(|at| i32::try_from(at).ok());
        let factor = match suffix.strip_suffix('i') {
            Some(unit) if unit.contains(char::is_lowercase) => return None,
            Some(unit) => 1024_f64.powi(power(&unit.replace('K', "k"))? - 3),
            None if suffix.is_empty() => 1.0,
            None => 1000_f64.powi(power(suffix)? - 3),
        };
        Some((digits.parse::<f64>().ok()? * factor * 1000.0 - 1e-6).ceil())
    }
}

/// Whether a condition holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display)]
pub enum ConditionStatus {
    /// It holds.
    True,
    /// It does not hold.
    False,
    /// Nobody can tell.
    #[default]
    #[serde(other)]
    Unknown,
}

impl From<bool> for ConditionStatus {
    fn from(holds: bool) -> Self {
        if holds { Self::True } else { Self::False }
    }
}

macro_rules! schema {
    ($type:ty, $schema:tt) => {
        impl JsonSchema for $type {
            fn schema_name() -> Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!($schema)
            }
        }
    };
}

schema!(Time, { "type": "string", "format": "date-time" });
schema!(ConditionStatus, { "type": "string" });
schema!(IntOrString, { "x-kubernetes-int-or-string": true });
schema!(Quantity, {
    "x-kubernetes-int-or-string": true,
    "pattern": r"^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?([0-9]+\.?[0-9]*|\.[0-9]+))?$",
});

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amounts_compare_by_value() {
        let amount = |text: &str| Quantity(IntOrString::String(text.into()));
        for (a, b) in
            [("1000", "1k"), ("1024Mi", "1Gi"), ("0.5", "500m"), ("1e3", "1k"), ("2048", "2Ki"), ("1.1G", "1100M")]
        {
            assert!(amount(a).is_worth(&amount(b)), "{a} {b}");
        }
        assert!(Quantity(IntOrString::Int(2)).is_worth(&amount("2")));
        assert!(!amount("1G").is_worth(&amount("1Gi")));
    }
}
