//! The bundles install, and their programs run.

use std::process::Command;

use herdsman_sim::moto::Moto;
use herdsman_sim::programs::Bundle;

#[tokio::test]
async fn concurrent_installations_yield_a_working_kubectl() {
    let (first, second) = tokio::join!(Bundle::KUBERNETES.install(), Bundle::KUBERNETES.install());
    let kubectl = first.unwrap().path("kubectl");
    assert_eq!(kubectl, second.unwrap().path("kubectl"));
    assert!(Bundle::KUBERNETES.is_installed());

    let mut command = Command::new(kubectl);
    let output = command.env_clear().args(["version", "--client"]).output();
    assert!(String::from_utf8_lossy(&output.unwrap().stdout).contains("v1.34."));
}

#[tokio::test]
async fn moto_listens_until_dropped() {
    let moto = Moto::start().await.unwrap();
    let address = moto.endpoint().replace("http://", "");
    assert!(std::net::TcpStream::connect(&address).is_ok());
    drop(moto);
    assert!(std::net::TcpStream::connect(&address).is_err());
}
