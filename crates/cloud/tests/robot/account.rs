//! The Robot client.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures::future::join_all;
use herdsman_cloud::{CallReport, Clouds, Endpoints, Robot};
use herdsman_plan::fault::{CloudError, Fault};
use herdsman_plan::remote::{Install, Progress, Rescue, ResetType};
use herdsman_sim::host::{HostConfig, Hosts, IMAGE_URL, KeyPair, Restart, System};
use herdsman_sim::robot::{self as sim, Action, ApiError, PASSWORD, RobotConfig, Server, USER};
use herdsman_sim::wait::{PATIENCE, eventually};

use crate::rig::*;

struct Account {
    sim: sim::Robot,
    clouds: Clouds,
    robot: Robot,
    servers: Vec<Server>,
    reports: Arc<Mutex<Vec<CallReport>>>,
}

impl Account {
    async fn with_servers(count: usize) -> Self {
        let sim = sim::Robot::start(&Hosts::start().await.unwrap(), RobotConfig::default()).await.unwrap();
        let servers = (0..count).map(|_| sim.add_server(HostConfig::default()).unwrap()).collect();
        let reports = Arc::new(Mutex::new(Vec::new()));
        let seen = reports.clone();
        let observer = Arc::new(move |report: &CallReport| seen.lock().unwrap().push(report.clone()));
        let clouds = Clouds::new(Endpoints::at(sim.endpoint()).unwrap(), observer).unwrap();
        let robot = clouds.robot(&format!("\u{feff}{USER}").into(), &format!("{PASSWORD}\r\n").into()).unwrap();
        Self { sim, clouds, robot, servers, reports }
    }

    async fn reset(&self) -> Result<(), CloudError> {
        self.robot.reset(ResetType::Hardware, cleared(SERVER), &allowed()).await
    }
}

fn fault<T: std::fmt::Debug>(result: Result<T, CloudError>) -> Fault {
    result.unwrap_err().fault
}

async fn provision(robot: Robot, server: Server, port: u16, pair: KeyPair) {
    let (number, id, key, authority) = (server.number, server.number.to_string(), parse(&pair), allowed());
    let address = robot.server(number).await.unwrap().ipv4.unwrap();
    let stored = robot.ensure_key("rescue", &key, &authority).await.unwrap();
    let kind = robot.reset_types(number).await.unwrap()[0];
    robot.arm_rescue(number, &stored.fingerprint, &authority).await.unwrap();
    robot.reset(kind, cleared(&id), &authority).await.unwrap();

    server.host.until(System::Rescue).await;
    let target = herdsman_plan::remote::SshTarget { server_id: id.clone(), ..target((address, port)) };
    let Visit { shell, boot } = &Visit::to(&target, &key).await;
    let wwns = [shell.hardware().await.unwrap().disks.remove(0).wwn];
    shell.disk_facts(boot, &wwns).await.unwrap();
    let image = herdsman_plan::remote::ImageSource::of("Ubuntu-2404-noble-amd64-base", IMAGE_URL, "").unwrap();
    shell.start_download(boot, &image, None, &authority).await.unwrap();
    while shell.probe().await.unwrap().jobs.download == Progress::Running {
        tokio::time::sleep(Duration::from_millis(300)).await;
    }
    shell.start_install(boot, &Install { image, ..install(&wwns) }, cleared(&id), &authority).await.unwrap();
    while shell.probe().await.unwrap().jobs.install == Progress::Running {
        tokio::time::sleep(Duration::from_millis(300)).await;
    }
    robot.disarm_rescue(number, &authority).await.unwrap();
    robot.rename(number, HOSTNAME, &authority).await.unwrap();
    shell.reboot(boot, cleared(&id), &authority).await.unwrap();
    server.host.until(System::Installed).await;
}

#[tokio::test]
async fn hosts_are_provisioned_side_by_side_on_five_calls_each_and_three_shared_ones() {
    const HOSTS: usize = 20;
    let Account { sim, robot, servers, reports, .. } = Account::with_servers(HOSTS).await;
    let (port, pair) = (sim.hosts().rescue_port(), KeyPair::generate());
    let tasks = servers.iter().map(|server| tokio::spawn(provision(robot.clone(), server.clone(), port, pair.clone())));
    let ended = tokio::time::timeout(PATIENCE, join_all(tasks)).await.expect("a job never ended");
    ended.into_iter().for_each(Result::unwrap);

    assert_eq!(sim.ledger().total(), 5 * HOSTS + 3, "{:?}", sim.ledger().counts());
    assert_eq!(reports.lock().unwrap().iter().filter(|report| report.provider == "robot").count(), 5 * HOSTS + 3);
    for Server { name, host, .. } in sim.servers() {
        assert_eq!((name.as_str(), host.hostname().as_deref()), (HOSTNAME, Some(HOSTNAME)));
        assert_eq!(host.ledger().restarts(), [Restart::Software, Restart::Reboot]);
    }
}

#[tokio::test]
async fn a_rejected_password_is_tried_once_however_many_hosts_use_it() {
    let Account { sim, clouds, robot, .. } = Account::with_servers(1).await;
    sim.configure(|config| config.latency = Duration::from_millis(50));
    let wrong = || clouds.robot(&USER.into(), &"the wrong password".into()).unwrap();
    for _round in 0..2 {
        for result in join_all((0..10).map(|_| async { wrong().rescue(1001).await })).await {
            let error = result.unwrap_err();
            assert!(error.fault == Fault::Credentials && !error.message.contains("wrong password"), "{error}");
        }
    }
    assert_eq!(sim.ledger().total(), 1);
    assert_eq!(robot.rescue(1001).await, Ok(Rescue::Disarmed));
}

#[tokio::test]
async fn a_rejection_counts_even_if_its_caller_has_given_up() {
    let Account { sim, robot, .. } = Account::with_servers(1).await;
    sim.configure(|config| config.latency = Duration::from_millis(300));
    sim.set_password(USER, "changed");
    tokio::select! {
        _ = robot.rescue(1001) => {}
        () = eventually("the call arrives", async || sim.ledger().total() == 1) => {}
    }
    assert_eq!(fault(robot.server(1001).await), Fault::Credentials);
    assert_eq!(sim.ledger().total(), 1);
}

#[tokio::test]
async fn three_failed_logins_lock_out_the_right_password_too() {
    let Account { sim, clouds, robot, .. } = Account::with_servers(1).await;
    for password in ["one", "two", "three"] {
        assert_eq!(fault(clouds.robot(&USER.into(), &password.into()).unwrap().rescue(1001).await), Fault::Credentials);
    }
    assert!(sim.is_locked_out());
    assert_eq!(fault(robot.rescue(1001).await), Fault::Unavailable);
}

#[tokio::test]
async fn a_long_wait_for_one_limit_is_reported_without_hammering_and_holds_up_no_other_call() {
    let account = Account::with_servers(1).await;
    account.sim.configure(|config| _ = config.limits.insert(Action::Reset, 1));
    account.reset().await.unwrap();
    assert_eq!(fault(account.reset().await), Fault::Throttled);
    for result in join_all((0..5).map(|_| account.reset())).await {
        assert_eq!(fault(result), Fault::Throttled);
    }
    assert_eq!(account.sim.ledger().count(Action::Reset), 2);
    account.robot.rescue(1001).await.unwrap();
    let levels = account.clouds.budgets();
    assert!(levels.iter().any(|level| level.action == "Reset" && level.remaining < 1.0), "{levels:?}");
}

#[tokio::test]
async fn calls_go_on_at_the_rate_that_a_refusal_states() {
    let account = Account::with_servers(1).await;
    let details = serde_json::json!({ "max_requests": 20, "interval": 1 });
    account.sim.on(Action::Reset).once().fail(ApiError { details, .."RATE_LIMIT_EXCEEDED".into() });
    eventually("the reset is sent", async || account.reset().await.is_ok()).await;
    assert_eq!(account.servers[0].host.ledger().restarts(), [Restart::Hardware]);
}

#[tokio::test]
async fn a_reset_needs_a_live_clearance_and_leadership_and_is_never_repeated() {
    let account = Account::with_servers(1).await;
    let Account { sim, robot, servers, .. } = &account;
    assert_eq!(fault(robot.reset(ResetType::Hardware, lapsed(SERVER), &allowed()).await), Fault::Lapsed);
    assert_eq!(fault(robot.reset(ResetType::Hardware, cleared(SERVER), &deposed()).await), Fault::Lapsed);
    assert_eq!(fault(robot.reset(ResetType::Manual, cleared(SERVER), &allowed()).await), Fault::Refused);
    assert_eq!(fault(robot.arm_rescue(1001, "00:11", &deposed()).await), Fault::Lapsed);
    assert_eq!(sim.ledger().total(), 0);

    sim.on(Action::Reset).disconnect_after_effect();
    assert_eq!(fault(account.reset().await), Fault::Unavailable);
    assert_eq!(servers[0].host.ledger().restarts(), [Restart::Hardware]);
}

#[tokio::test]
async fn keys_are_matched_by_fingerprint_and_never_by_name() {
    let Account { sim, robot, .. } = Account::with_servers(0).await;
    let [stored, namesake, late] = [(); 3].map(|()| KeyPair::generate());
    let ensure = async |name, pair| robot.ensure_key(name, &parse(pair), &allowed()).await.unwrap();
    sim.plant_key("old", &format!("{} with a comment", stored.public)).unwrap();
    assert_eq!(ensure("new", &stored).await.name, "old");
    assert_eq!(ensure("old\n", &namesake).await.fingerprint, parse(&namesake).fingerprint());
    sim.plant_key("theirs", &late.public).unwrap();
    assert_eq!(ensure("ours", &late).await.name, "theirs");
    assert_eq!(sim.keys().into_iter().map(|key| key.name).collect::<Vec<_>>(), ["old", "old", "theirs"]);
}

#[tokio::test]
async fn arming_replaces_an_older_key_and_recovers_from_a_deleted_one() {
    let Account { sim, robot, servers, .. } = Account::with_servers(1).await;
    let (host, key) = (&servers[0].host, parse(&KeyPair::generate()));
    let arm = async || {
        let stored = robot.ensure_key("a&b=c d", &key, &allowed()).await?;
        robot.arm_rescue(1001, &stored.fingerprint, &allowed()).await
    };
    arm().await.unwrap();
    sim.clear_keys();
    assert_eq!(fault(arm().await), Fault::Refused);
    host.arm_rescue([KeyPair::generate().public]);
    arm().await.unwrap();
    assert_eq!((robot.rescue(1001).await, sim.keys().remove(0).name), (Ok(Rescue::Armed), "a&b=c d".into()));

    host.restart();
    host.until(System::Rescue).await;
    assert_eq!(host.run("cat .ssh/authorized_keys").await.unwrap().text().trim(), key.public_key());
    assert_eq!(robot.rescue(1001).await, Ok(Rescue::Disarmed));
}

#[tokio::test]
async fn what_the_kept_list_lacks_is_asked_afresh() {
    let Account { sim, robot, .. } = Account::with_servers(0).await;
    assert_eq!(fault(robot.server(1001).await), Fault::VmUnknown);
    let host = sim.add_server(HostConfig::default()).unwrap().host;
    sim.edit_server(1001, |server| (server.has_ipv4, server.reset_types) = (false, vec![]));
    sim.on(Action::GetServer).once().fail(ApiError::bare(503));
    let server = robot.server(1001).await.unwrap();
    assert_eq!((server.ipv4, server.ipv6.unwrap().to_string()), (None, format!("{}1", host.ipv6_network())));
    assert_eq!(robot.reset_types(1001).await, Ok(vec![]));
    assert_eq!(sim.ledger().count(Action::ListServers), 1);
}
