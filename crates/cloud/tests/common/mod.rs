//! What the tests of all providers share.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use herdsman_api::mcm::Machine;
use herdsman_cloud::{Authority, Clouds, Endpoints, SecretData};
use herdsman_plan::fence::{self, Act, Clearance, Warrant};
use herdsman_plan::standing::Standing;
use herdsman_plan::vm::{Look, Vm};
use jiff::{SignedDuration, Timestamp};
use serde_json::json;

pub const OWNER: &str = "lease-uid";
pub const TOKEN: &str = "abcdef.0123456789abcdef";
pub const USER_DATA: &str =
    "#!/bin/sh\njoin --token <<BOOTSTRAP_TOKEN>> --name <<MACHINE_NAME>> --pass correct-horse\n";

pub fn machine(name: &str) -> Machine {
    let metadata = json!({"name": name, "uid": format!("uid-{name}"), "creationTimestamp": "2027-01-02T03:04:05Z"});
    serde_json::from_value(json!({"metadata": metadata})).unwrap()
}

pub fn allowed() -> Authority {
    Arc::new(|| true)
}

/// An authority, and the means to withdraw it.
pub fn revocable() -> (Authority, impl Fn() + Send) {
    let holds = Arc::new(AtomicBool::new(true));
    let seen = holds.clone();
    (Arc::new(move || seen.load(Ordering::SeqCst)), move || holds.store(false, Ordering::SeqCst))
}

pub fn clearance<A: Act>(id: &str, valid_for: SignedDuration) -> Clearance<A> {
    let at = Timestamp::now() + valid_for - fence::FRESH;
    let look = Look { saw: Some(Vm { id: id.into(), ..Vm::default() }), at };
    fence::clear(Warrant::Person(None), id, Some(&look), &Standing::default(), at).unwrap()
}

pub fn clouds(endpoint: &str) -> Clouds {
    Clouds::new(Endpoints::at(endpoint).unwrap(), Arc::new(|_| {})).unwrap()
}

/// A Secret with user data and these keys.
pub fn secret(keys: &[(&str, &str)]) -> SecretData {
    [("userData", USER_DATA)].iter().chain(keys).map(|&(key, value)| (key.into(), value.into())).collect()
}
