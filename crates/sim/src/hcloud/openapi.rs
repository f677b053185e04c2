//! Checking the ledger against Hetzner's OpenAPI description.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};
use serde_json::{Map, Value, json};

use super::{Call, Hcloud, Ledger, Operation};

/// The environment variable that names the OpenAPI file. Without it nothing is checked.
pub const OPENAPI_VARIABLE: &str = "HERDSMAN_HCLOUD_OPENAPI";

static DESCRIPTION: LazyLock<Option<Value>> = LazyLock::new(|| {
    let path = std::env::var_os(OPENAPI_VARIABLE)?;
    let file = std::fs::read(path).unwrap_or_else(|error| panic!("{OPENAPI_VARIABLE}: {error}"));
    let mut description = serde_json::from_slice(&file).unwrap_or_else(|error| panic!("{OPENAPI_VARIABLE}: {error}"));
    amend(&mut description);
    Some(description)
});

/// Who departed from the description.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// The client.
    Request,
    /// The simulator.
    Reply,
}

/// A departure from the description.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Violation {
    /// The call's place in the ledger.
    pub sequence: usize,
    /// Whose fault it is.
    pub side: Side,
    /// The call, the field and what is wrong with it.
    pub problem: String,
}

impl Hcloud {
    /// Panics if any request or reply so far departs from the OpenAPI file that [`OPENAPI_VARIABLE`] names.
    #[track_caller]
    pub fn assert_conforms(&self) {
        assert_none(self.ledger().violations());
    }

    /// Like [`Hcloud::assert_conforms`], for sessions with bad requests or with clients that are not ours.
    #[track_caller]
    pub fn assert_replies_conform(&self) {
        assert_none(self.ledger().violations().into_iter().filter(|found| found.side == Side::Reply).collect());
    }
}

#[track_caller]
fn assert_none(violations: Vec<Violation>) {
    let first: Vec<_> = violations.iter().take(10).collect();
    assert!(first.is_empty(), "{} departures from the OpenAPI description: {first:#?}", violations.len());
}

impl Ledger {
    /// The first departure of each request and reply from the OpenAPI file. Unknown fields and parameters count.
    pub fn violations(&self) -> Vec<Violation> {
        let Some(description) = &*DESCRIPTION else { return Vec::new() };
        let mut checker = Checker { description, patterns: HashMap::new() };
        let check = |call: &Call| {
            let operation = &description["paths"][call.operation.template()][call.method.as_str().to_lowercase()];
            let results =
                [(Side::Request, checker.request(operation, call)), (Side::Reply, checker.reply(operation, call))];
            results.map(|(side, result)| {
                let problem = result.err().map(|problem| format!("{} {}: {problem}", call.method, call.path))?;
                Some(Violation { sequence: call.sequence, side, problem })
            })
        };
        self.calls().flat_map(check).flatten().collect()
    }
}

/// Brings the description of February 2026 up to date with Hetzner's own clients.
fn amend(description: &mut Value) {
    let paths = &mut description["paths"];
    paths["/load_balancers/{id}"]["delete"]["responses"] = paths["/servers/{id}"]["delete"]["responses"].clone();

    let schemas = &mut description["components"]["schemas"];
    for (name, field) in [("server", "datacenter"), ("create_server_request", "datacenter"), ("image", "deprecated")] {
        schemas[name]["properties"].as_object_mut().map(|fields| fields.remove(field));
        schemas[name]["required"].as_array_mut().into_iter().for_each(|names| names.retain(|name| name != field));
    }
    let id_or_name = json!({"oneOf": [{"type": "string"}, {"type": "integer"}]});
    let fields = [
        ("server_type_location", "available", json!({"type": "boolean"})),
        ("server_type_location", "recommended", json!({"type": "boolean"})),
        ("load_balancer_type", "deprecation", json!({"type": "object", "nullable": true})),
        ("image", "deprecation", json!({"type": "object", "nullable": true})),
        ("http", "timeout_idle", json!({"type": "integer"})),
        ("create_server_request", "ssh_keys", json!({"type": "array", "items": id_or_name})),
        ("create_server_request", "server_type", id_or_name.clone()),
        ("create_server_request", "image", id_or_name.clone()),
        ("create_server_request", "location", id_or_name.clone()),
        ("create_load_balancer_request", "location", id_or_name.clone()),
        ("create_load_balancer_request", "load_balancer_type", id_or_name.clone()),
        ("change_type_of_load_balancer_request", "load_balancer_type", id_or_name),
    ];
    for (name, field, schema) in fields {
        schemas[name]["properties"][field] = schema;
    }
}

/// What is wrong, after the path to it.
type Checked = Result<(), String>;

fn ensure(holds: bool, problem: impl FnOnce() -> String) -> Checked {
    if holds { Ok(()) } else { Err(format!(" {}", problem())) }
}

fn elements(list: &Value) -> &[Value] {
    list.as_array().map_or_default(Vec::as_slice)
}

/// Knows the keywords that Hetzner's description uses.
struct Checker {
    description: &'static Value,
    patterns: HashMap<&'static str, Regex>,
}

impl Checker {
    fn request(&mut self, operation: &'static Value, call: &Call) -> Checked {
        ensure(!operation.is_null(), || "no such operation".into())?;
        let parameters = || elements(&operation["parameters"]).iter().filter(|parameter| parameter["in"] == "query");
        for (name, text) in &call.query {
            let parameter = parameters().find(|parameter| parameter["name"] == *name);
            let schema = &parameter.ok_or_else(|| format!("query.{name} is unknown"))?["schema"];
            let schema = self.resolve(schema.get("items").unwrap_or(schema));
            let typed = serde_json::from_str(text).ok().filter(|_| schema["type"] != "string");
            self.check(schema, &typed.unwrap_or(json!(text))).map_err(|problem| format!("query.{name}{problem}"))?;
        }
        for name in parameters().filter(|parameter| parameter["required"] == true).map(|parameter| &parameter["name"]) {
            ensure(call.query.iter().any(|(given, _)| name == given), || format!("query lacks {name}"))?;
        }
        let empty = json!({});
        self.body(&operation["requestBody"], if call.request.is_null() { &empty } else { &call.request })
    }

    fn reply(&mut self, operation: &'static Value, call: &Call) -> Checked {
        let Some(status) = call.status.filter(|_| call.operation != Operation::Unknown) else { return Ok(()) };
        let responses = &operation["responses"];
        let response = responses.get(status.to_string()).or(responses.get(format!("{}xx", status / 100)));
        self.body(response.ok_or_else(|| format!("status {status} is not described"))?, &call.response)
    }

    fn body(&mut self, described: &'static Value, body: &Value) -> Checked {
        match described.pointer("/content/application~1json/schema") {
            Some(schema) => self.check(schema, body),
            None => ensure(body.is_null() || *body == json!({}), || "is not expected".into()),
        }
        .map_err(|problem| format!("body{problem}"))
    }

    fn resolve(&self, schema: &'static Value) -> &'static Value {
        let Some(reference) = schema["$ref"].as_str() else { return schema };
        let name = reference.trim_start_matches("#/components/schemas/");
        self.resolve(self.description["components"]["schemas"].get(name).expect("references resolve"))
    }

    fn check(&mut self, schema: &'static Value, value: &Value) -> Checked {
        let schema = self.resolve(schema);
        if value.is_null() {
            return ensure(schema["nullable"] == true, || "is null".into());
        }
        let size = || value.as_str().map(|text| text.chars().count()).or(value.as_array().map(Vec::len));
        for (keyword, rule) in schema.as_object().into_iter().flatten() {
            let holds = match keyword.as_str() {
                "type" => has_type(value, rule),
                "enum" => elements(rule).contains(value),
                "minimum" => value.as_f64() >= rule.as_f64(),
                "maximum" => value.as_f64() <= rule.as_f64(),
                "minLength" | "minItems" => size().map(|size| size as u64) >= rule.as_u64(),
                "maxLength" | "maxItems" => size().map(|size| size as u64) <= rule.as_u64(),
                "pattern" => rule.as_str().zip(value.as_str()).is_none_or(|(pattern, text)| self.fits(pattern, text)),
                "oneOf" => elements(rule).iter().any(|choice| self.check(choice, value).is_ok()),
                "allOf" => elements(rule).iter().try_for_each(|part| self.check(part, value)).map(|()| true)?,
                _ => true,
            };
            ensure(holds, || format!("breaks {keyword} {rule}"))?;
        }
        match value {
            Value::Object(fields) => self.check_fields(schema, fields),
            Value::Array(items) => items.iter().enumerate().try_for_each(|(index, item)| {
                self.check(&schema["items"], item).map_err(|problem| format!("[{index}]{problem}"))
            }),
            _ => Ok(()),
        }
    }

    fn check_fields(&mut self, schema: &'static Value, fields: &Map<String, Value>) -> Checked {
        for name in elements(&schema["required"]).iter().filter_map(Value::as_str) {
            ensure(fields.contains_key(name), || format!("lacks {name}"))?;
        }
        let (known, other) =
            (&schema["properties"], schema.get("additionalProperties").filter(|other| other.is_object()));
        fields.iter().try_for_each(|(name, value)| {
            match known.get(name).or(other) {
                Some(schema) => self.check(schema, value),
                None => ensure(known.is_null(), || "is unknown".into()),
            }
            .map_err(|problem| format!(".{name}{problem}"))
        })
    }

    fn fits(&mut self, pattern: &'static str, text: &str) -> bool {
        let compile = || RegexBuilder::new(pattern).unicode(false).build().expect("patterns are well-formed");
        self.patterns.entry(pattern).or_insert_with(compile).is_match(text.as_bytes())
    }
}

fn has_type(value: &Value, name: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::Bool(_) => name == "boolean",
        Value::Number(number) => name == "number" || name == "integer" && !number.is_f64(),
        Value::String(_) => name == "string",
        Value::Array(_) => name == "array",
        Value::Object(_) => name == "object",
    }
}
