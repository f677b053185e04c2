//! The inventory, the facts for the disk checks, and wiping.

use herdsman_plan::remote::{self, DiskHealth, Nic, Raid, SshFailure, SystemKind, WipeDisks};
use herdsman_sim::host::{Disk, HostConfig, Part, Smart};

use crate::rig::*;

async fn with_disks(disks: impl Into<Vec<Disk>>) -> (Rig, Visit, Vec<String>) {
    let rig = Rig::new(HostConfig { disks: disks.into(), ..HostConfig::default() }).await;
    let (visit, wwns) = (rig.rescue().await, rig.host.wwns());
    (rig, visit, wwns)
}

#[tokio::test]
async fn the_inventory_has_the_memory_processors_addresses_and_disks() {
    let (rig, visit, wwns) = with_disks([Disk::default(), Disk { rotational: true, ..Disk::default() }]).await;
    let hardware = visit.shell.hardware().await.unwrap();
    let cpu = &hardware.cpu;
    assert_eq!((hardware.memory_kib, cpu.threads, cpu.max_mhz, cpu.flags.len()), (65_751_224, 12, 4208, 4));
    assert_eq!([&cpu.architecture, &cpu.model], ["x86_64", "AMD Ryzen 5 3600 6-Core Processor"]);

    let [Nic { name, model, address, speed_mbps: 1000, .. }, ipv6] = &hardware.nics[..] else { panic!("{hardware:?}") };
    assert_eq!([name, model], ["eth0", "Intel Corporation Ethernet Connection I219-LM"]);
    assert_eq!(*address, format!("{}/26", rig.host.address()));
    assert_eq!(ipv6.address, format!("{}2/64", rig.host.ipv6_network()));
    let disks: Vec<_> =
        hardware.disks.iter().map(|disk| (&*disk.device, &disk.wwn, &*disk.vendor, disk.rotational)).collect();
    assert_eq!(disks, [("sda", &wwns[0], "ATA", false), ("sdb", &wwns[1], "ATA", true)]);
}

#[tokio::test]
async fn only_the_disks_asked_for_are_measured_and_a_missing_one_is_left_out() {
    let (rig, visit, wwns) = with_disks([
        Disk::default(),
        Disk { smart: Smart::Failed, read_kib_per_second: 900, ..Disk::default() },
        Disk { smart: Smart::Unsupported, read_kib_per_second: 0, ..Disk::default() },
        Disk::default(),
    ])
    .await;
    let facts = visit.shell.disk_facts(&visit.boot, &[&wwns[..3], &["0xmissing".into()]].concat()).await.unwrap();
    let health = |smart, read_kib_per_second| Some(DiskHealth { smart, read_kib_per_second });
    assert_eq!(
        facts.disks.into_iter().map(|disk| disk.health).collect::<Vec<_>>(),
        [
            health(remote::Smart::Passed, Some(500_000)),
            health(remote::Smart::Failed, Some(900)),
            health(remote::Smart::Unavailable, None),
            None
        ]
    );
    assert!(rig.written().is_empty());
}

#[tokio::test]
async fn other_systems_volumes_and_raids_are_found_even_if_not_assembled() {
    let [running, stopped] = [(0, true), (1, false)].map(|(array, assembled)| Part::Raid { array, assembled });
    let (_rig, visit, wwns) = with_disks([
        Disk::with([Part::Efi, Part::Boot, Part::Root, running.clone()]),
        Disk::with([Part::Data, running, stopped.clone()]),
        Disk::with([Part::Lvm, stopped]),
    ])
    .await;
    let facts = visit.shell.disk_facts(&visit.boot, &[]).await.unwrap();
    let systems: Vec<_> =
        facts.disks.iter().flat_map(|disk| &disk.systems).map(|it| (&*it.partition, it.kind)).collect();
    assert_eq!(systems, [("sda1", SystemKind::Efi), ("sda2", SystemKind::Boot), ("sda3", SystemKind::Root)]);
    assert_eq!(facts.disks.iter().map(|disk| disk.has_lvm).collect::<Vec<_>>(), [false, false, true]);
    let raid = |name: &str, members: &[String]| {
        let mut members = members.to_vec();
        members.sort();
        Raid { name: name.into(), members }
    };
    assert_eq!(facts.raids, [raid("md0", &wwns[..2]), raid("5a1d0000-0000-0000-0000-000000000001", &wwns[1..])]);
}

#[tokio::test]
async fn a_wipe_stops_the_raid_and_writes_only_the_disk_with_the_wwn_whatever_its_name_is_now() {
    let member = || Disk::with([Part::Raid { array: 0, assembled: true }, Part::Lvm]);
    let (rig, visit, wwns) = with_disks([member(), member()]).await;
    rig.host.configure(|config| config.disk_names_reversed = true);
    visit.wipe(&wwns[..1]).await.unwrap();
    assert_eq!(rig.written(), wwns[..1]);
    let parts: Vec<_> = rig.host.config().disks.into_iter().map(|disk| disk.parts).collect();
    assert_eq!(parts, [vec![], vec![Part::Raid { array: 0, assembled: false }, Part::Lvm]]);

    visit.shell.wipe(&visit.boot, &WipeDisks::All, cleared(SERVER), &allowed()).await.unwrap();
    assert!(rig.host.config().disks.iter().all(|disk| disk.parts.is_empty()));
}

#[tokio::test]
async fn a_wipe_that_is_in_any_doubt_writes_nothing() {
    let twin = Disk::default();
    let (rig, visit, wwns) = with_disks([Disk::default(), twin.clone(), twin]).await;
    let Visit { shell, boot } = &visit;
    let and = |other: &str| [wwns[0].clone(), other.into()];
    for (other, expected) in [
        ("0xmissing", SshFailure::CommandFailed),
        (&wwns[0][..12], SshFailure::CommandFailed),
        (&wwns[1], SshFailure::CommandFailed),
        ("all", SshFailure::BadSpec),
        ("$(touch /tmp/x)", SshFailure::BadSpec),
    ] {
        assert_eq!(failure(visit.wipe(&and(other)).await), expected, "{other}");
    }
    let first = WipeDisks::Wwns(wwns[..1].into());
    assert_eq!(failure(shell.wipe("earlier", &first, cleared(SERVER), &allowed()).await), SshFailure::WrongBoot);
    assert_eq!(failure(shell.wipe(boot, &first, lapsed(SERVER), &allowed()).await), SshFailure::Lapsed);
    assert!(rig.written().is_empty());
}
