//! The client against OpenSSH.
//!
//! The client always logs in as root, so sshd runs without privileges, in namespaces where its own user has that
//! name. It is started once for each connection, as by inetd, and is asked only to read.

use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use herdsman_cloud::{Shell, SshKey};
use herdsman_plan::remote::{SshError, SshFailure};
use herdsman_sim::process::Scratch;
use herdsman_sim::programs::{Bundle, Programs};
use tokio::net::TcpListener;
use tokio::process::Command;

use crate::rig::*;

struct OpenSsh {
    scratch: Scratch,
    openssh: Programs,
    bwrap: PathBuf,
}

impl OpenSsh {
    async fn new() -> Self {
        let bwrap = Bundle::HOSTS.install().await.unwrap().path("bwrap");
        let this = Self { scratch: Scratch::new().unwrap(), openssh: Bundle::OPENSSH.install().await.unwrap(), bwrap };
        this.scratch.write("passwd", "root:x:1000:1000::/etc:/bin/sh\n").unwrap();
        this
    }

    async fn keygen(&self, arguments: &str) -> String {
        let arguments = shlex::split(arguments).unwrap();
        let mut command = Command::new(self.openssh.path("ssh-keygen"));
        let output = command.args(arguments).current_dir(self.scratch.path()).output().await.unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    async fn new_key(&self, name: &str, options: &str) -> String {
        self.keygen(&format!("-q -N '' -f {name} {options}")).await;
        std::fs::read_to_string(self.scratch.path().join(name)).unwrap()
    }

    async fn fingerprint(&self, name: &str, hash: &str) -> String {
        self.keygen(&format!("-l -E {hash} -f {name}.pub")).await.split(' ').nth(1).unwrap().into()
    }

    /// Connects to an sshd that has one host key and accepts one key.
    async fn connect(&self, host_key: &str, accepted: &str, key: &SshKey, pin: &str) -> Result<Shell, SshError> {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let target = target(listener.local_addr().unwrap());
        let serve = async {
            let stream = listener.accept().await.unwrap().0.into_std().unwrap();
            stream.set_nonblocking(false).unwrap();
            let [input, output] = [(); 2].map(|()| Stdio::from(OwnedFd::from(stream.try_clone().unwrap())));
            self.sshd(host_key, accepted).stdin(input).stdout(output).spawn().unwrap();
        };
        tokio::join!(Shell::connect(&target, key, Some(pin), PATIENT), serve).0
    }

    fn sshd(&self, host_key: &str, accepted: &str) -> Command {
        let mut command = Command::new(&self.bwrap);
        command.args(["--unshare-user", "--unshare-pid", "--unshare-net", "--unshare-uts", "--hostname", "real-sshd"]);
        command.args(["--uid", "1000", "--gid", "1000", "--cap-drop", "ALL", "--proc", "/proc", "--dev", "/dev"]);
        for folder in ["/usr", "/bin", "/lib", "/lib64"].map(Path::new).into_iter().chain([self.openssh.prefix()]) {
            command.arg("--ro-bind-try").args([folder, folder]);
        }
        command.arg("--ro-bind").arg(self.scratch.path()).arg("/etc").arg(self.openssh.path("sshd"));
        command.args(["-i", "-q", "-e", "-f", "/dev/null", "-o", "StrictModes no", "-h", &format!("/etc/{host_key}")]);
        command.args(["-o", &format!("AuthorizedKeysFile /etc/{accepted}.pub")]);
        command
    }
}

#[tokio::test]
async fn every_kind_and_form_of_key_logs_in_and_has_the_fingerprints_that_openssh_gives() {
    let real = OpenSsh::new().await;
    let kinds = [
        ("ed25519", "-t ed25519"),
        ("rsa", "-t rsa -b 2048"),
        ("rsa-pem", "-t rsa -b 2048 -m PEM"),
        ("rsa-pkcs8", "-t rsa -b 2048 -m PKCS8"),
        ("p256", "-t ecdsa -b 256"),
        ("p384-pem", "-t ecdsa -b 384 -m PEM"),
        ("p521-pkcs8", "-t ecdsa -b 521 -m PKCS8"),
    ];
    for (name, options) in kinds {
        let saved = format!("\u{feff}{}\r\n", real.new_key(name, options).await.replace('\n', " \r\n"));
        let key = SshKey::parse(name, saved.as_bytes()).unwrap();
        assert_eq!(format!("MD5:{}", key.fingerprint()), real.fingerprint(name, "md5").await);
        let pin = real.fingerprint(name, "sha256").await;
        let probe = real.connect(name, name, &key, &pin).await.unwrap().probe().await.unwrap();
        assert_eq!((&*probe.hostname, probe.is_rescue, probe.host_key), ("real-sshd", false, pin));
    }
}

#[tokio::test]
async fn openssh_s_refusals_are_told_apart_and_one_connection_serves_many_steps() {
    let real = OpenSsh::new().await;
    let key = SshKey::parse("key", real.new_key("ours", "-t ed25519").await.as_bytes()).unwrap();
    real.new_key("theirs", "-t ed25519").await;
    let pin = real.fingerprint("theirs", "sha256").await;
    assert_eq!(failure(real.connect("theirs", "theirs", &key, &pin).await), SshFailure::KeyRejected);
    assert_eq!(failure(real.connect("ours", "ours", &key, &pin).await), SshFailure::HostKeyChanged);

    let shell = real.connect("theirs", "ours", &key, &pin).await.unwrap();
    // More than the ten sessions that OpenSSH allows at once.
    for _ in 0..12 {
        assert_eq!(failure(shell.disk_facts("it's $(not) this boot", &[]).await), SshFailure::WrongBoot);
    }
}

#[tokio::test]
async fn a_key_that_cannot_be_used_is_refused_without_being_quoted() {
    let real = OpenSsh::new().await;
    let locked = real.new_key("locked", "-t ed25519 -a 1 -N passphrase").await;
    let public = std::fs::read_to_string(real.scratch.path().join("locked.pub")).unwrap();
    for text in [&locked, &locked[..120], &public, ""] {
        let invalid = SshKey::parse("Secret key ssh-privatekey", text.as_bytes()).unwrap_err();
        assert!(invalid.to_string().starts_with("Secret key ssh-privatekey: must be an RSA"), "{invalid}");
    }
}
