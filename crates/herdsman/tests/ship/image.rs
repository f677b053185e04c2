//! What can be checked of the image without a container engine.

use std::os::unix::fs::PermissionsExt;

use crate::rig::*;

#[tokio::test]
async fn the_images_files_run_each_drop_in_with_no_library_from_outside() -> Result<()> {
    let home = Scratch::new()?;
    let root = home.path().join("image");
    let mut assemble = isolated(in_repository("deploy/image/assemble.sh"), &home);
    run(assemble.env("PATH", "/usr/bin:/bin").arg(BIN).arg(&root)).await?;
    let found = run(Command::new("find").arg(&root).args(["-type", "f"])).await?;
    let files: Vec<_> = found.lines().map(std::path::Path::new).collect();
    for file in &files {
        assert_eq!(file.metadata()?.permissions().mode() & 0o6026, 0o004, "{}", file.display());
    }
    assert!(std::fs::read_to_string(root.join("etc/ssl/certs/ca-certificates.crt"))?.contains("BEGIN CERTIFICATE"));

    let loader = files.iter().find(|file| file.to_string_lossy().contains("/ld-linux")).unwrap();
    let libraries = std::env::join_paths(files.iter().filter_map(|file| file.parent()))?;
    let load = async |name: &str, for_loader: &[&str], arguments: &[&str]| {
        let mut command = isolated(loader, &home);
        run(command.arg("--library-path").arg(&libraries).args(for_loader).arg(root.join(name)).args(arguments)).await
    };
    let linked = load("herdsman", &["--list"], &[]).await?;
    let mut sources = linked.lines().filter_map(|line| line.split_once("=> "));
    assert!(sources.all(|(_, source)| source.starts_with(root.to_str().unwrap())), "{linked}");
    for (name, command) in [("machine-controller-manager", "mcm"), ("machine-controller", "mcm"), ("manager", "caph")] {
        let help = load(name, &[], &["--help"]).await?;
        assert!(help.contains(&format!("Usage: herdsman {command} ")), "{name}: {help}");
    }
    Ok(())
}

#[test]
fn the_containerfile_builds_the_controller_alone_with_the_projects_rust() {
    let file = read("Containerfile");
    let rust = format!("FROM rust:{}-", env!("CARGO_PKG_RUST_VERSION"));
    for part in [&rust, "--package herdsman ", "deploy/image/assemble.sh", "\nUSER 65532:65532\n"] {
        assert!(file.contains(part), "{part}");
    }
    let manifest = read("crates/herdsman/Cargo.toml");
    assert!(!manifest.split("[dev-dependencies]").next().unwrap().contains("herdsman-sim"));
}
