//! Fetching images, with the real curl.

use herdsman_plan::remote::{ImageSource, Install, Progress, SshFailure};
use herdsman_sim::host::{HostConfig, IMAGE_URL, Page};

use crate::rig::*;

const NAME: &str = "Ubuntu-2404-noble-amd64-base";
const OCI_URL: &str = "oci://registry.example:5000/team/node:v1";

fn image(url: &str) -> ImageSource {
    ImageSource::of(NAME, url, "").unwrap()
}

/// Downloads in a fresh boot, and gives what was saved or why nothing was.
async fn download(rig: &Rig, url: &str, token: Option<&str>) -> Result<String, String> {
    let (visit, image) = (rig.rescue().await, image(url));
    visit.shell.start_download(&visit.boot, &image, token.map(Into::into).as_ref(), &allowed()).await.unwrap();
    let outcome = visit.outcome(|jobs| jobs.download).await;
    let saved = rig.say(&format!("cat {}", image.path())).await;
    assert_eq!(saved.is_empty(), outcome != Progress::Succeeded);
    if saved.is_empty() { Err(cause(outcome)) } else { Ok(saved) }
}

#[tokio::test]
async fn a_url_stays_text_and_secret_and_its_redirections_are_followed() {
    let rig = Rig::new(HostConfig::default()).await;
    let path = "files.example/$(reboot);[1-2]/a.tar.xz?key=signed-secret&x=\\`reboot`";
    rig.hosts
        .web()
        .publish(path, Page::Guarded("Basic bWU6aHVudGVyMg==".into(), Box::new(Page::Moved(IMAGE_URL.into()))));
    assert_eq!(download(&rig, &format!("http://me:hunter2@{path}"), None).await.as_deref(), Ok("an image"));

    let cause = download(&rig, "https://me:hunter2@files.example/gone.tgz?key=signed-secret", None).await.unwrap_err();
    assert_eq!(cause, "the request for the image was answered with HTTP status 404");
    rig.assert_no_command_line_has(&["hunter2", "signed-secret"]);
    assert_eq!(rig.host.ledger().restarts(), []);
}

#[tokio::test]
async fn an_oci_layer_is_fetched_with_each_kind_of_login_and_checked_against_its_digest() {
    let rig = Rig::new(HostConfig::default()).await;
    let publish = |login| rig.hosts.web().publish_oci("registry.example:5000", "team/node", "v1", b"a layer", login);
    for login in [Some("me:it's \"$(reboot)\" hunter2"), Some("ghp_hunter2"), None] {
        publish(login);
        let saved = login.map(|login| format!("{login}\r\n"));
        assert_eq!(download(&rig, OCI_URL, saved.as_deref()).await.as_deref(), Ok("a layer"), "{login:?}");
    }
    rig.hosts.web().publish(&publish(None), Page::File("something else".into()));
    assert!(download(&rig, OCI_URL, None).await.unwrap_err().contains("does not match its digest"));
    publish(Some("me:right"));
    assert!(download(&rig, OCI_URL, Some("me:hunter2")).await.unwrap_err().ends_with("HTTP status 401"));
    rig.assert_no_command_line_has(&["hunter2"]);
}

#[tokio::test]
async fn a_slow_download_outlives_its_connection_starts_once_and_holds_the_install_back() {
    let rig = Rig::new(HostConfig::default()).await;
    let slow = rig.hosts.web().on_any().hold();
    let install = Install { image: image(IMAGE_URL), ..install(&rig.host.wwns()[..1]) };
    let start = async |visit: &Visit| visit.shell.start_download(&visit.boot, &install.image, None, &allowed()).await;
    start(&rig.rescue().await).await.unwrap();
    slow.arrived().await;

    let visit = Visit::to(&rig.target(), &rig.key).await;
    start(&visit).await.unwrap();
    assert_eq!(visit.jobs().await.download, Progress::Running);
    assert_eq!(failure(visit.start_install(&install).await), SshFailure::CommandFailed);
    slow.release();
    assert_eq!(visit.outcome(|jobs| jobs.download).await, Progress::Succeeded);
    start(&visit).await.unwrap();
    assert_eq!(visit.install(&install).await, Progress::Succeeded);
    assert_eq!(rig.hosts.web().calls().len(), 1);
}

#[test]
fn a_bad_image_is_refused_with_its_field_and_without_its_url() {
    for (name, url, path, field) in [
        ("", "", "", "installImage.image"),
        ("", "", "/root/a.tgz\nDRIVE2 /dev/sdb", "installImage.image.path"),
        ("../etc/passwd", IMAGE_URL, "", "installImage.image.name"),
        (NAME, "https://me:hunter2@a.example/a.tar.zst", "", "installImage.image.url"),
        (NAME, "file:///hunter2.tar", "", "installImage.image.url"),
        (NAME, "oci://a.example/untagged", "", "installImage.image.url"),
        (NAME, "oci://me:hunter2@a.example/b:c", "", "installImage.image.url"),
    ] {
        let bad = ImageSource::of(name, url, path).unwrap_err();
        assert!(bad.field == field && !bad.to_string().contains("hunter2"), "{bad}");
    }
}
