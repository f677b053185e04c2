//! Hetzner's Python client against the simulator.

use herdsman_sim::hcloud::{Backend, Hcloud, HcloudConfig, SshKey, TOKEN};
use herdsman_sim::programs::python_with;

#[tokio::test]
async fn the_official_client_builds_changes_and_removes_a_cluster() {
    let python = python_with("hcloud", "2.27.0").await.unwrap();
    let hcloud = Hcloud::start(HcloudConfig { default_backend: Backend::Status(401), ..Default::default() }).await;
    (0..60).for_each(|index| _ = hcloud.plant_ssh_key(SshKey::random(&format!("other-{index}"))));

    let output = tokio::process::Command::new(python)
        .args(["-c", include_str!("session.py"), hcloud.endpoint(), TOKEN, &SshKey::random("").public_key])
        .env_clear()
        .kill_on_drop(true)
        .output()
        .await
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));

    let ledger = hcloud.ledger();
    assert_eq!((ledger.created().len(), ledger.deleted()), (2, ledger.created()));
    let first = &hcloud.deleted_servers()[0];
    assert_eq!((first.user_data.as_str(), first.boots), ("#!/bin/sh\necho héllo\n", 4));
    assert!(hcloud.balancers().is_empty() && hcloud.networks().is_empty() && hcloud.placement_groups().is_empty());
    hcloud.assert_conforms();
}
