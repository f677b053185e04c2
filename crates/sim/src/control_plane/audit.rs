//! Counting requests in the API server itself, where a proxy would distort a measurement.

use anyhow::{Context, Result};
use http::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use super::User;
use crate::cluster::Object;
use crate::ledger::{Ledger, Request, Verb};
use crate::process::Scratch;

const LOG: &str = "audit.log";

pub(super) fn flags(scratch: &Scratch) -> Result<[String; 3]> {
    let policy = json!({
        "apiVersion": "audit.k8s.io/v1",
        "kind": "Policy",
        "omitStages": ["RequestReceived"],
        "rules": [{"level": "Metadata", "users": [User::Controller.name(), User::Restricted.name()]}],
    });
    scratch.write("audit.json", policy.to_string())?;
    Ok([
        "--audit-policy-file=audit.json".into(),
        format!("--audit-log-path={LOG}"),
        // In megabytes: a rotation would hide the earlier requests.
        "--audit-log-maxsize=100000".into(),
    ])
}

pub(super) fn read(scratch: &Scratch, user: User) -> Result<Ledger> {
    let log = std::fs::read_to_string(scratch.path().join(LOG)).context("this control plane keeps no audit log")?;
    let mut requests = Vec::new();
    // The last line may be half written.
    for line in log.split_inclusive('\n').filter(|l| l.ends_with('\n')) {
        let event: Value = serde_json::from_str(line)?;
        let verb = Verb::deserialize(&event["verb"])?;
        let counted_stage = match verb {
            Verb::Watch => "ResponseStarted",
            _ => "ResponseComplete",
        };
        if event["stage"] == counted_stage && event["user"]["username"] == user.name() {
            requests.push(Request {
                verb,
                status: Option::deserialize(&event["responseStatus"]["code"])?,
                ..Request::parse(&Method::GET, &event.text("/requestURI").parse()?)
            });
        }
    }
    Ok(Ledger(requests))
}
