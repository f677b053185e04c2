//! What a label may hold. Hetzner Cloud has the same rules as Kubernetes.

/// The longest value, and the longest key after its prefix.
pub const MAX_CHARS: usize = 63;

/// Whether a text can be a value that is not empty.
pub fn is_value(text: &str) -> bool {
    text.len() <= MAX_CHARS && is_word(text, "-_.")
}

/// Whether a text can be a key, with or without a domain before it.
pub fn is_key(text: &str) -> bool {
    text.split_once('/')
        .map_or(is_value(text), |(domain, name)| domain.len() <= 253 && is_domain(domain) && is_value(name))
}

/// Whether a text has the form of a key's prefix, which is also that of an object's name. Its length is not judged.
pub fn is_domain(text: &str) -> bool {
    !text.contains(char::is_uppercase) && text.split('.').all(|part| is_word(part, "-"))
}

fn is_word(text: &str, between: &str) -> bool {
    let is_edge = |c: char| c.is_ascii_alphanumeric();
    text.starts_with(is_edge) && text.ends_with(is_edge) && text.chars().all(|c| is_edge(c) || between.contains(c))
}
