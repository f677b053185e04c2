//! Which disks are written.

use herdsman_sim::host::{Disk, HostConfig, Installer, Part};

use super::{PERMANENT_ERROR, Yard};
use crate::rig::*;

/// syself/cluster-api-provider-hetzner#1163 and #1302.
#[tokio::test(flavor = "multi_thread")]
async fn only_the_hinted_disk_is_written_and_a_conflict_stops_the_installation_before_any_write() -> Result<()> {
    let (yard, _controller) = Yard::start(&[]).await?;
    let with = |root: &[Part], other: &[Part], disk_names_reversed| HostConfig {
        disks: vec![Disk::with(root.to_vec()), Disk::with(other.to_vec())],
        swaps_disk_names: true,
        disk_names_reversed,
        ..HostConfig::default()
    };
    let raid = [Part::Raid { array: 0, assembled: true }];
    let straight = yard.add("straight", with(&[], &[Part::Data], false)).await?.host;
    let swapped = yard.add("swapped", with(&[], &[Part::Data], true)).await?.host;
    let bootable = yard.add("bootable", with(&[], &[Part::Root], true)).await?.host;
    let spanned = yard.add("spanned", with(&raid, &raid, true)).await?.host;

    for (name, host) in [("straight", &straight), ("swapped", &swapped)] {
        yard.until_provisioned(name).await;
        assert_eq!(Vec::from_iter(host.ledger().written()), host.wwns()[..1]);
    }
    for (name, host) in [("bootable", &bootable), ("spanned", &spanned)] {
        let object = yard.until_status(name, "errorType", "permanent error").await;
        let condition = Style::Old.find(&object, "ProvisionSucceeded").unwrap();
        assert_eq!(condition["reason"], "LinuxOnOtherDiskFound");
        assert!(condition.text("/message").contains(&host.wwns()[1]), "{condition}");
        assert!(host.ledger().written().is_empty());
    }

    yard.annotate("spanned", "capi.syself.com/wipe-disk", Some(&spanned.wwns().join(" "))).await;
    yard.annotate("spanned", PERMANENT_ERROR, None).await;
    let wiped = yard.until_state("spanned", "provisioned").await;
    assert!(wiped["metadata"]["annotations"]["capi.syself.com/wipe-disk"].is_null());
    assert_eq!(spanned.config().disks[1].parts, []);
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
async fn a_host_whose_installations_keep_failing_is_set_aside() -> Result<()> {
    let (yard, _controller) = Yard::start(&["--host-install-rounds=2"]).await?;
    let host = yard.add("a", HostConfig { installer: Installer::Fails, ..HostConfig::default() }).await?.host;
    let object = yard.until_status("a", "errorType", "permanent error").await;
    assert!(object.text("/spec/status/errorMessage").starts_with("round 2 of 2"), "{object}");
    assert_eq!((host.ledger().runs("installimage").len(), host.ledger().restarts().len()), (2, 2));
    Ok(())
}
