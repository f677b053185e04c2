//! Bootstrap tokens in the target cluster. Gardener allows no watch on them, so they are listed once and then kept count of.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use herdsman_api::Object;
use herdsman_api::core::{Secret, SecretBytes};
use herdsman_api::mcm::{Machine, MachineClass, Phase};
use herdsman_plan::machine::{CallKind, TokenState};
use herdsman_plan::token;
use http::StatusCode;
use jiff::{SignedDuration, Timestamp};

use super::calls::failure;
use super::engine::{Engine, Shared};
use crate::cluster::{ApiError, Filter};
use crate::gate::Needs;

const RETRY: Duration = Duration::from_secs(1);
/// The original signs its tokens with this word.
const ORIGINAL_MARK: &str = "MachineControllerManager";

/// A token that a machine has, or may have.
#[derive(Clone, Debug, Default)]
pub struct Held {
    name: String,
    /// Known once the Secret has been seen to be this machine's.
    uid: Option<String>,
    /// The version of the class from which a launch may have been sent with it.
    class_version: Option<String>,
}

#[derive(Default)]
pub struct Tokens {
    pub loaded: bool,
    by_holder: HashMap<String, Held>,
    /// The UIDs of the original's tokens, by name.
    originals: HashMap<String, String>,
    /// The machines that are done with a token of the original which another still needs.
    done_with_original: HashSet<String>,
}

impl Tokens {
    pub fn state(&self, machine: &Machine, class: Option<&MachineClass>) -> TokenState {
        let is_outdated = |version: &str| class.is_some_and(|class| version != token::class_version(&class.metadata));
        match (self.original(machine), self.held(machine)) {
            (Some(_), _) => TokenState::Original,
            (None, Some(Held { class_version: Some(version), .. })) if is_outdated(&version) => TokenState::Outdated,
            (None, Some(_)) => TokenState::Own,
            (None, None) => TokenState::Absent,
        }
    }

    pub fn held(&self, machine: &Machine) -> Option<Held> {
        self.by_holder.get(&token::holder(&machine.metadata)).cloned()
    }

    pub fn note(&mut self, machine: &Machine, held: Option<Held>) {
        self.by_holder.extend(held.map(|held| (token::holder(&machine.metadata), held)));
    }

    /// An earlier leader's request for this machine's token may have landed after our listing.
    pub fn suspect(&mut self, machine: &Machine) {
        let holder = token::holder(&machine.metadata);
        self.by_holder
            .entry(holder.clone())
            .or_insert_with(|| Held { name: token::name(&holder, 0), ..Held::default() });
    }

    pub fn forget(&mut self, machine: &Machine) {
        self.by_holder.remove(&token::holder(&machine.metadata));
        self.done_with_original.remove(machine.name());
    }

    fn original(&self, machine: &Machine) -> Option<Held> {
        if self.originals.is_empty() || self.done_with_original.contains(machine.name()) {
            return None;
        }
        let name = token::original_name(machine.name())?;
        Some(Held { uid: Some(self.originals.get(&name)?.clone()), name, class_version: None })
    }

    fn load(&mut self, listed: Vec<Secret>) {
        for secret in listed {
            let (name, uid) = (secret.metadata.name.clone(), secret.metadata.uid.clone());
            let description = secret.data.get("description").map(|text| String::from_utf8_lossy(text.expose()));
            let class_version = secret.metadata.annotation(token::CLASS_VERSION).map(String::from);
            match token::holder_of(&secret) {
                Some(holder) => {
                    drop(self.by_holder.insert(holder.into(), Held { name, uid: Some(uid), class_version }))
                }
                None if description.is_some_and(|text| text.contains(ORIGINAL_MARK)) => {
                    drop(self.originals.insert(name, uid))
                }
                None => {}
            }
        }
        self.loaded = true;
    }
}

impl Engine {
    pub fn load_tokens(&mut self, needed: bool) {
        if !needed {
            return self.tokens.load(Vec::new());
        }
        let shared = self.shared.clone();
        let list = async move {
            let filter = Filter { namespace: token::NAMESPACE.into(), fields: format!("type={}", token::SECRET_TYPE) };
            let mut last_error = None;
            loop {
                match shared.target().list::<Secret>(&filter).await {
                    Ok(listing) => return listing.items,
                    Err(error) if last_error.as_ref() == Some(&error) => {}
                    Err(error) => {
                        tracing::warn!(error = %last_error.insert(error), "bootstrap tokens cannot be listed")
                    }
                }
                tokio::time::sleep(RETRY).await;
            }
        };
        self.spawn(list, |engine, listed| engine.tokens.load(listed));
    }

    pub fn revoke_token(&mut self, machine: &Arc<Machine>) {
        let original = self.tokens.original(machine);
        // The original's names collide, so one of its tokens goes only with the last machine that needs it.
        let needs_it = |other: &Machine, held: &Held| {
            let is_joining = matches!(other.phase(), Phase::New | Phase::CrashLoopBackOff | Phase::Pending);
            is_joining
                && other.name() != machine.name()
                && self.tokens.original(other).is_some_and(|theirs| theirs.name == held.name)
        };
        let original = original.filter(|held| !self.world.machines.all().any(|other| needs_it(other, held)));
        let (shared, holder) = (self.shared.clone(), token::holder(&machine.metadata));
        let doomed: Vec<_> = original.iter().cloned().chain(self.tokens.held(machine)).collect();
        let revoke = async move {
            for held in doomed {
                discard(&shared, held, &holder)
                    .await
                    .map_err(|error| failure(&shared, &error, "deleting the bootstrap token"))?;
            }
            Ok::<_, herdsman_plan::machine::Failure>(holder)
        };
        let revoked = machine.clone();
        self.run_call(machine, CallKind::RevokeToken, revoke, move |engine, holder| {
            let tokens = &mut engine.tokens;
            tokens.by_holder.remove(&holder);
            original.into_iter().for_each(|held| drop(tokens.originals.remove(&held.name)));
            if tokens.original(&revoked).is_some() {
                tokens.done_with_original.insert(revoked.name().into());
            }
        });
    }
}

async fn discard(shared: &Shared, held: Held, holder: &str) -> Result<(), ApiError> {
    let _slot = shared.target().slot().await;
    shared.gate.pass(Needs::Both)?;
    let uid = match held.uid {
        Some(uid) => Some(uid),
        None => {
            let live = shared.target().get::<Secret>(token::NAMESPACE, &held.name).await?;
            live.filter(|secret| token::holder_of(secret) == Some(holder)).map(|secret| secret.metadata.uid)
        }
    };
    let Some(uid) = uid else { return Ok(()) };
    let secret = herdsman_api::Meta { name: held.name, namespace: token::NAMESPACE.into(), uid, ..Default::default() };
    shared.target().discard(Secret::KIND, &secret, None).await
}

/// Gives a machine's token, making it if need be. `held` is kept current even if a request fails.
///
/// A repeated launch must carry the very same token, so one that is running out is made again with the same secret.
pub async fn ensure(
    shared: &Shared,
    machine: &Machine,
    held: &mut Option<Held>,
    lifetime: SignedDuration,
    class_version: Option<String>,
) -> Result<Secret, ApiError> {
    let (target, holder) = (shared.target(), token::holder(&machine.metadata));
    let _slot = target.slot().await;
    let mut may_exist = held.is_some();
    let known = held.as_ref().map(|held| held.name.clone());
    let mut names = known.into_iter().chain((0..=u8::MAX).map(|attempt| token::name(&holder, attempt))).peekable();
    let mut secret = random_secret();
    while let Some(name) = names.peek() {
        shared.gate.pass(Needs::Both)?;
        let live = if may_exist { target.get::<Secret>(token::NAMESPACE, name).await? } else { None };
        *held = Some(Held { name: name.clone(), uid: None, class_version: class_version.clone() });
        let found = match live {
            Some(live) if token::holder_of(&live) != Some(&holder) => {
                names.next();
                continue;
            }
            Some(live) if token::lasts(&live, lifetime, Timestamp::now()) => Ok(live),
            spent => {
                if let Some(spent) = spent {
                    secret = token::secret_of(&spent);
                    target.discard(Secret::KIND, &spent.metadata, None).await?;
                }
                let groups = &shared.options.token_groups;
                let mut fresh = token::build(name, &holder, secret.clone(), groups, lifetime, Timestamp::now());
                fresh.metadata.set_annotation(token::CLASS_VERSION, class_version.as_deref());
                target.create(&fresh).await
            }
        };
        match found {
            Err(error) if error.is(StatusCode::CONFLICT) && !may_exist => may_exist = true,
            found => {
                let found = found?;
                *held = Some(Held { name: name.clone(), uid: Some(found.metadata.uid.clone()), class_version });
                return Ok(found);
            }
        }
    }
    Err(ApiError::Unanswered("every name for its token is taken".into()))
}

fn random_secret() -> SecretBytes {
    (0..token::SECRET_LENGTH)
        .map(|_| token::ALPHABET[rand::random_range(..token::ALPHABET.len())])
        .collect::<Vec<_>>()
        .into()
}
