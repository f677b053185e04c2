//! `herdsman check`, run as a person or a script would.

#[allow(dead_code)]
#[path = "../common/mod.rs"]
mod common;
mod files;
mod findings;

use std::io::Write;
use std::process::{Command, Stdio};

use common::{BIN, Said};

/// Valid objects of both APIs, and a Secret.
const VALID: &str = include_str!("valid.yaml");

fn run(arguments: &[&str], stdin: impl AsRef<[u8]>) -> Said {
    let mut command = Command::new(BIN);
    command
        .env_clear()
        .arg("check")
        .args(arguments)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    // It stops reading at its limit.
    let _ = child.stdin.take().unwrap().write_all(stdin.as_ref());
    let output = child.wait_with_output().unwrap();
    std::assert_matches!(output.status.code(), Some(0 | 1), "{output:?}");
    output.into()
}

fn check(manifests: impl AsRef<[u8]>) -> Said {
    run(&["-f", "-"], manifests)
}

/// [`VALID`] with the first of each text replaced.
fn edited(edits: &[(&str, &str)]) -> String {
    edits.iter().fold(VALID.into(), |text: String, (old, new)| {
        assert!(text.contains(old), "{old}");
        text.replacen(old, new, 1)
    })
}
