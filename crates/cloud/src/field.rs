//! Reads free-form JSON as Go does: keys in any letter case, null as absent, unknown keys ignored.

use serde_json::{Map, Value};

/// A setting that cannot be used. It never quotes a secret.
#[derive(Clone, Debug, PartialEq, Eq, Hash, thiserror::Error)]
#[error("{field}: {problem}")]
pub struct Invalid {
    /// Where it is, such as `providerSpec.ami` or `Secret key userData`.
    pub field: String,
    /// What is wrong with it.
    pub problem: String,
}

impl Invalid {
    pub(crate) fn new(field: impl Into<String>, problem: impl Into<String>) -> Self {
        Self { field: field.into(), problem: problem.into() }
    }

    pub(crate) fn secret_key(key: &str, problem: impl Into<String>) -> Self {
        Self::new(format!("Secret key {key}"), problem)
    }
}

/// A place in a JSON document, which may be vacant, and its name for errors.
pub(crate) struct Field<'a> {
    path: String,
    value: Option<&'a Value>,
}

impl<'a> Field<'a> {
    pub fn root(path: &str, value: &'a Value) -> Self {
        Self::new(path.into(), Some(value))
    }

    fn new(path: String, value: Option<&'a Value>) -> Self {
        Self { path, value: value.filter(|value| !value.is_null()) }
    }

    pub fn path(&self) -> &str {
        &self.path
    }

    pub fn is_set(&self) -> bool {
        self.value.is_some()
    }

    pub fn invalid(&self, problem: impl Into<String>) -> Invalid {
        Invalid::new(&self.path, problem)
    }

    pub fn ensure(&self, holds: bool, problem: &str) -> Result<(), Invalid> {
        if holds { Ok(()) } else { Err(self.invalid(problem)) }
    }

    fn read<T>(&self, convert: impl Fn(&'a Value) -> Option<T>, kind: &str) -> Result<Option<T>, Invalid> {
        self.value.map(|value| convert(value).ok_or_else(|| self.invalid(format!("must be {kind}")))).transpose()
    }

    fn members(&self) -> Result<impl Iterator<Item = (&'a String, &'a Value)>, Invalid> {
        Ok(self.read(Value::as_object, "an object")?.into_iter().flat_map(Map::iter))
    }

    /// A member of an object. Of several spellings the last one counts.
    pub fn get(&self, key: &str) -> Result<Self, Invalid> {
        debug_assert!(crate::review::is_listed(&self.path, key), "{}.{key} would be reported as unknown", self.path);
        let member = self.members()?.filter(|(name, _)| name.eq_ignore_ascii_case(key)).last();
        Ok(Self::new(format!("{}.{key}", self.path), member.map(|(_, value)| value)))
    }

    /// The members of a map, whose keys keep their case, in the order of the keys.
    pub fn entries(&self) -> Result<Vec<(&'a str, Self)>, Invalid> {
        let entry = |(key, value): (&'a String, _)| (&**key, Self::new(format!("{}[{key:?}]", self.path), Some(value)));
        let mut entries: Vec<_> = self.members()?.map(entry).collect();
        entries.sort_by_key(|&(key, _)| key);
        Ok(entries)
    }

    pub fn items(&self) -> Result<Vec<Self>, Invalid> {
        let items = self.read(Value::as_array, "a list")?.into_iter().flatten().enumerate();
        Ok(items.map(|(index, value)| Self::new(format!("{}[{index}]", self.path), Some(value))).collect())
    }

    /// A string, which counts as absent if it is empty.
    pub fn text(&self) -> Result<Option<&'a str>, Invalid> {
        Ok(self.read(Value::as_str, "a string")?.filter(|text| !text.is_empty()))
    }

    pub fn required_text(&self) -> Result<&'a str, Invalid> {
        self.text()?.filter(|text| !text.trim().is_empty()).ok_or_else(|| self.invalid("is required"))
    }

    pub fn one_of(&self, choices: &[&str]) -> Result<Option<&'a str>, Invalid> {
        match self.text()? {
            Some(text) if !choices.contains(&text) => {
                Err(self.invalid(format!("must be one of {}, not {text:?}", choices.join(", "))))
            }
            choice => Ok(choice),
        }
    }

    pub fn flag(&self) -> Result<Option<bool>, Invalid> {
        self.read(Value::as_bool, "true or false")
    }

    /// A whole number that is not negative.
    pub fn count(&self) -> Result<Option<u32>, Invalid> {
        let count = self.integer()?.map(u32::try_from);
        count.transpose().map_err(|_| self.invalid("must not be negative"))
    }

    /// A whole number above 0.
    pub fn positive(&self) -> Result<Option<i32>, Invalid> {
        let number = self.integer()?;
        self.ensure(number.is_none_or(|number| number > 0), "must be above 0")?;
        Ok(number)
    }

    fn integer(&self) -> Result<Option<i32>, Invalid> {
        self.read(|value| value.as_i64()?.try_into().ok(), "a whole number of at most 32 bits")
    }
}
