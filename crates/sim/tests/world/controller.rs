//! Controlling a process, with a shell script standing in for the controller.

use std::os::unix::process::ExitStatusExt;

use axum::Router;
use axum::routing::get;
use herdsman_sim::prelude::*;
use herdsman_sim::wait::eventually;

use crate::world;

const SCRIPT: [&str; 3] =
    ["-c", r#"trap 'exit 7' TERM; export -p; echo "started with $*"; while :; do sleep 0.05; done"#, "controller"];

async fn until_started(controller: &Controller, times: usize) -> String {
    eventually("the script runs", async || {
        Some(controller.log().text()).filter(|log| log.matches("started with").count() == times)
    })
    .await
}

#[tokio::test]
async fn a_controller_sees_only_loopback_and_ends_with_its_world() {
    let world = world().await;
    let config = world.controller("/bin/sh", &SCRIPT).flags(["--target-kubeconfig=none"]);
    let controller = world.start_controller(config).unwrap();
    let log = until_started(&controller, 1).await;

    let line = |name| log.lines().find(|line| line.contains(name)).unwrap_or_default();
    assert!(line("AWS_ENDPOINT_URL=").contains(world.ec2.endpoint()));
    assert!(line("HCLOUD_ENDPOINT=").contains("http://127.0.0.1:"));
    assert!(line("ROBOT_ENDPOINT=").contains("http://127.0.0.1:"));
    assert!(!log.contains("HOME=") && !log.contains("CARGO"));
    assert!(log.contains(&format!("--namespace={} ", world.namespace())));
    assert!(log.contains("--target-kubeconfig=none --address=127.0.0.1 --port="));
    assert_eq!(log.matches("--target-kubeconfig").count(), 1);

    drop(world);
    assert_eq!(controller.exit_status().unwrap().signal(), Some(9));
}

#[tokio::test]
async fn a_controller_is_signalled_measured_and_restarted() {
    let controller = Controller::start(ControllerConfig::new("/bin/sh", &SCRIPT)).unwrap();
    until_started(&controller, 1).await;
    if cfg!(target_os = "linux") {
        let usage = controller.usage().unwrap();
        assert!(usage.resident_bytes > 0 && usage.peak_resident_bytes >= usage.resident_bytes);
        let status = format!("/proc/{}/status", controller.id());
        controller.pause();
        let is_stopped = async || std::fs::read_to_string(&status).unwrap().contains("(stopped)");
        eventually("it has stopped", is_stopped).await;
        controller.resume();
    }
    assert_eq!(controller.terminate().await.code(), Some(7));
    assert!(controller.ready().await.is_err());

    controller.restart().unwrap();
    until_started(&controller, 2).await;
    assert_eq!(controller.exit_status(), None);
}

#[tokio::test]
async fn probes_and_metrics_come_from_the_controllers_port() {
    let controller = Controller::start(ControllerConfig::new("/bin/sh", &SCRIPT)).unwrap();
    assert!(!controller.is_healthy().await);
    let listener = tokio::net::TcpListener::bind(controller.url().replace("http://", "")).await;
    let routes = Router::new().route("/healthz", get(async || "ok")).route("/metrics", get(async || "frozen 1\n"));
    tokio::spawn(axum::serve(listener.unwrap(), routes).into_future());

    assert!(controller.is_healthy().await && !controller.is_ready().await);
    assert_eq!(controller.metric("frozen", &[]).await, Some(1.0));
}
