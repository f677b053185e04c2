//! User data, and the placeholders that each machine fills in.

use herdsman_api::core::SecretBytes;

use crate::access::SecretData;
use crate::field::Invalid;

const KEY: &str = "userData";
/// Each placeholder, and the URL-encoded form that counts where the plain one is absent.
const TOKEN: [&str; 2] = ["<<BOOTSTRAP_TOKEN>>", "%3C%3CBOOTSTRAP_TOKEN%3E%3E"];
const NAME: [&str; 2] = ["<<MACHINE_NAME>>", "%3C%3CMACHINE_NAME%3E%3E"];
/// The length of a bootstrap token: an ID of six characters, a dot, and a secret of sixteen.
const TOKEN_BYTES: usize = 23;

/// A class's user data. It is bytes, not text: it may be compressed.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct UserData {
    template: SecretBytes,
    /// In the order in which they occur.
    slots: Vec<Slot>,
    max_bytes: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Slot {
    start: usize,
    end: usize,
    filling: Filling,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Filling {
    Token,
    Name,
}

impl UserData {
    pub fn of(secret: &SecretData, max_bytes: usize) -> Result<Self, Invalid> {
        let template = secret.get(KEY).ok_or_else(|| Invalid::secret_key(KEY, "is required"))?;
        let bytes = template.expose();
        if bytes.trim_ascii().is_empty() {
            return Err(Invalid::secret_key(KEY, "must not be empty"));
        }
        ensure_fits(bytes.len(), max_bytes, "")?;
        let mut slots = [find_slots(bytes, TOKEN, Filling::Token), find_slots(bytes, NAME, Filling::Name)].concat();
        slots.sort_by_key(|slot| slot.start);
        Ok(Self { template: template.clone(), slots, max_bytes })
    }

    /// For a cloud that takes it as a JSON string.
    pub fn text_only(self) -> Result<Self, Invalid> {
        str::from_utf8(self.template.expose()).map_err(|_| Invalid::secret_key(KEY, "must be UTF-8 text"))?;
        Ok(self)
    }

    /// Checks that it still fits once a machine has filled it in.
    pub fn check(&self, machine_name: &str) -> Result<(), Invalid> {
        let size = self.slots.iter().fold(self.template.expose().len(), |size, slot| {
            let filled = match slot.filling {
                Filling::Token => TOKEN_BYTES,
                Filling::Name => machine_name.len(),
            };
            size + filled - (slot.end - slot.start)
        });
        ensure_fits(size, self.max_bytes, " with the token and the machine's name filled in")
    }

    /// One machine's copy. Without a token, its placeholder stays.
    pub fn fill(&self, machine_name: &str, token: Option<&SecretBytes>) -> Vec<u8> {
        let template = self.template.expose();
        let mut filled = Vec::with_capacity(template.len());
        let mut done = 0;
        for slot in &self.slots {
            filled.extend(&template[done..slot.start]);
            filled.extend(match slot.filling {
                Filling::Token => token.map_or(&template[slot.start..slot.end], SecretBytes::expose),
                Filling::Name => machine_name.as_bytes(),
            });
            done = slot.end;
        }
        filled.extend(&template[done..]);
        filled
    }
}

fn ensure_fits(size: usize, max_bytes: usize, when: &str) -> Result<(), Invalid> {
    if size <= max_bytes {
        return Ok(());
    }
    let problem = format!("is {size} bytes{when}; the cloud takes at most {} KB ({max_bytes} bytes)", max_bytes / 1024);
    Err(Invalid::secret_key(KEY, problem))
}

fn find_slots(bytes: &[u8], forms: [&str; 2], filling: Filling) -> Vec<Slot> {
    let find = |form: &str| {
        let found = bytes.windows(form.len()).enumerate().filter(|(_, window)| *window == form.as_bytes());
        found.map(|(start, _)| Slot { start, end: start + form.len(), filling }).collect::<Vec<_>>()
    };
    forms.into_iter().map(find).find(|slots| !slots.is_empty()).unwrap_or_default()
}
