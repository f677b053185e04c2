//! The `herdsman` binary.

/// The caches fragment glibc's heap, which then takes a third of the processor time at 10,000 machines.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    herdsman::main(std::env::args_os().collect())
}
