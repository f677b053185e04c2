//! Durations as Go spells them: `90s`, `1h30m`, `10m0s`.

use jiff::SignedDuration;

/// Text that is not a usable duration.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DurationError {
    /// Go would refuse it too.
    #[error("{0:?} is not a duration; write it like 90s, 10m or 1h30m")]
    Malformed(String),
    /// It is below zero.
    #[error("{0:?} is negative")]
    Negative(String),
}

/// Reads a duration that is not negative. Like Go's, it fits 63 bits of nanoseconds.
pub fn parse(text: &str) -> Result<SignedDuration, DurationError> {
    let malformed = || DurationError::Malformed(text.into());
    let parsed: kube_core::Duration = text.parse().map_err(|_| malformed())?;
    if text.is_empty() {
        return Err(malformed());
    }
    if parsed.is_negative() {
        return Err(DurationError::Negative(text.into()));
    }
    let nanoseconds = std::time::Duration::from(parsed).as_nanos().try_into().map_err(|_| malformed())?;
    Ok(SignedDuration::from_nanos(nanoseconds))
}

/// Spells a duration in whole seconds, so that both Go and people read it: `1h30m`.
pub fn format(duration: SignedDuration) -> String {
    let seconds = duration.as_secs().max(0);
    let parts = [(seconds / 3600, 'h'), (seconds / 60 % 60, 'm'), (seconds % 60, 's')];
    let text: String =
        parts.iter().filter(|(count, _)| *count > 0).map(|(count, unit)| format!("{count}{unit}")).collect();
    if text.is_empty() { "0s".into() } else { text }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_what_go_writes() {
        for (text, millis) in [("0", 0), ("90s", 90_000), ("10m0s", 600_000), ("1.5h", 5_400_000), ("250ms", 250)] {
            assert_eq!(parse(text), Ok(SignedDuration::from_millis(millis)), "{text}");
        }
    }

    #[test]
    fn refuses_what_go_refuses() {
        for text in ["", "10", "5 minutes", "1d", "PT5M", "m", "é", "1e400s", "3000000h"] {
            assert_eq!(parse(text), Err(DurationError::Malformed(text.into())), "{text}");
        }
        assert_eq!(parse("-5m"), Err(DurationError::Negative("-5m".into())));
    }

    #[test]
    fn formats_without_empty_units() {
        for text in ["0s", "45s", "1h30m", "96h", "2m5s"] {
            assert_eq!(format(parse(text).unwrap()), text);
        }
    }
}
