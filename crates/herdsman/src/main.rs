//! The `herdsman` binary.

fn main() -> std::process::ExitCode {
    herdsman::main(std::env::args_os().collect())
}
