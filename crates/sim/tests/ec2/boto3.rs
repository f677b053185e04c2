//! AWS's Python SDK against the simulator.

use herdsman_sim::ec2::{
    ACCESS_KEY_ID, Check, Ec2, Ec2Config, IMAGE_ID, Instance, REGION, ROLE_ARN, SECRET_ACCESS_KEY, ScheduledEvent,
    StatusChecks, WEB_IDENTITY_TOKEN,
};
use herdsman_sim::programs::Bundle;

#[tokio::test]
async fn boto3_launches_pages_reads_statuses_and_terminates() {
    let python = Bundle::MOTO.install().await.unwrap().path("python");
    let ec2 = Ec2::start(Ec2Config { short_pages: true, ..Default::default() }).await;
    let time = "2025-03-04T05:06:07Z".parse().unwrap();
    let sick = ec2.plant(Instance {
        checks: StatusChecks { instance: Check::Impaired(time), system: Check::Ok, attached_ebs: Check::Initializing },
        events: vec![ScheduledEvent {
            code: "instance-retirement".into(),
            description: "Degraded hardware".into(),
            not_before: time,
            not_after: None,
        }],
        console_output: "Kernel panic".into(),
        ..Instance::new(REGION)
    });

    let home = tempfile::tempdir().unwrap();
    let output = tokio::process::Command::new(python)
        .args(["-c", include_str!("session.py"), IMAGE_ID, &sick, ROLE_ARN, WEB_IDENTITY_TOKEN])
        .env_clear()
        .env("HOME", home.path())
        .env("AWS_EC2_METADATA_DISABLED", "true")
        .env("AWS_ENDPOINT_URL", ec2.endpoint())
        .env("AWS_DEFAULT_REGION", REGION)
        .env("AWS_ACCESS_KEY_ID", ACCESS_KEY_ID)
        .env("AWS_SECRET_ACCESS_KEY", SECRET_ACCESS_KEY)
        .kill_on_drop(true)
        .output()
        .await
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));

    let ledger = ec2.ledger();
    assert_eq!(ledger.launched().len(), 12);
    assert_eq!(ledger.terminated(), ledger.launched());
    assert!(ledger.terminations()[0].access_key.starts_with("ASIA"));
    assert_eq!(ec2.instance(&ledger.launched()[0]).unwrap().user_data, "#!/bin/sh\necho héllo\n");
}
