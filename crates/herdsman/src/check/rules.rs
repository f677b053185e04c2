//! The controllers' own rules, for an object that has been held to its schema.

use std::collections::HashMap;

use herdsman_api::Object;
use herdsman_api::caph::HetznerBareMetalHost;
use herdsman_api::mcm::{Machine, MachineClass, MachineDeployment, MachineSet};
use herdsman_cloud::{ClassReview, UnknownKey};
use herdsman_control::caph::webhook::judge;
use herdsman_control::cluster::{ApiError, decode};
use herdsman_plan::caph::admission::{Remark, Verdict, host_clash};
use herdsman_plan::reason::Reason;
use herdsman_plan::{class, pool, timeouts};
use serde_json::Value;

use super::schema::unknown_key;
use super::spelling::nearest;

/// Judges objects, and remembers what later ones must not repeat.
#[derive(Default)]
pub struct Judge {
    /// The first host of each server.
    hosts: HashMap<u64, HetznerBareMetalHost>,
}

impl Judge {
    pub fn verdict(&mut self, kind: &str, object: &Value) -> Result<Verdict, ApiError> {
        let json = &serde_json::to_vec(object)?;
        let mut verdict = judge(kind, json, None, false)?;
        let refusal = if kind == MachineClass::KIND.name {
            let class = decode(json)?;
            provider_spec(&class, &mut verdict);
            Reason::flaw_of(&class.metadata).or(class::check_node_template(&class).err())
        } else if kind == Machine::KIND.name {
            machine(&decode(json)?).err()
        } else if kind == MachineSet::KIND.name {
            replicas(object, &mut verdict);
            pool::check_set(&decode(json)?).err()
        } else if kind == MachineDeployment::KIND.name {
            replicas(object, &mut verdict);
            pool::check_deployment(&decode(json)?).err()
        } else {
            None
        };
        verdict.errors.extend(refusal.map(|reason| Remark::parse(&reason.detail)));
        if kind == HetznerBareMetalHost::KIND.name && object["spec"]["serverID"].is_u64() {
            let host: HetznerBareMetalHost = decode(json)?;
            verdict.errors.extend(host_clash(&host, self.hosts.get(&host.spec.server_id)));
            self.hosts.entry(host.spec.server_id).or_insert(host);
        }
        Ok(verdict)
    }
}

fn provider_spec(class: &MachineClass, verdict: &mut Verdict) {
    let ClassReview { mut refusal, unknown, surprises } = ClassReview::of(class);
    for UnknownKey { parent, key, known } in unknown {
        let (field, guess) = (format!("{parent}.{key}"), nearest(&key, known.iter().copied()));
        let problem = unknown_key(guess, known.iter().copied());
        match guess {
            Some(guess) => {
                // The slip is the news, and not that the key it stands for is missing.
                refusal.take_if(|refusal| {
                    refusal.field == format!("{parent}.{guess}") && refusal.problem == "is required"
                });
                verdict.refuse(&field, problem);
            }
            // The controller ignores it, and other tools may have put it there on purpose.
            None => verdict.warn(&field, problem),
        }
    }
    refusal.into_iter().for_each(|invalid| verdict.refuse(&invalid.field, invalid.problem));
    surprises.into_iter().for_each(|surprise| verdict.warn(&surprise.field, surprise.problem));
    if class.secret_refs().all(|(_, secret)| secret.name.is_empty()) {
        verdict.refuse("secretRef", "is required; name the Secret with the user data and the credentials");
    }
    for (field, secret) in class.secret_refs() {
        let own = &class.metadata.namespace;
        if !own.is_empty() && !secret.namespace.is_empty() && secret.namespace != *own {
            verdict.refuse(&format!("{field}.namespace"), format_args!("must be the class's own, {own}"));
        }
    }
}

fn machine(machine: &Machine) -> Result<(), Reason> {
    Reason::flaw_of(&machine.metadata).map_or(Ok(()), Err)?;
    if machine.spec.class.name.is_empty() {
        return Err(Reason::invalid("spec.class.name", "is required; name a MachineClass"));
    }
    timeouts::check(&machine.spec, &machine.metadata.annotations, "spec")
}

fn replicas(pool: &Value, verdict: &mut Verdict) {
    if pool["spec"]["replicas"].is_null() {
        verdict.warn("spec.replicas", "a new pool without it has no machines, and not one; give a number");
    }
}
