//! The command lines of etcd and the Kubernetes servers.

use anyhow::Result;

use super::{Access, ControlPlaneConfig, Identity, User, audit};
use crate::port::Port;
use crate::process::{Process, Scratch};
use crate::programs::Programs;

const TLS_FLAGS: [&str; 3] = ["--bind-address=127.0.0.1", "--tls-cert-file=tls.crt", "--tls-private-key-file=tls.key"];

const API_SERVER_FLAGS: [&str; 16] = [
    "--advertise-address=127.0.0.1",
    "--endpoint-reconciler-type=none",
    "--service-cluster-ip-range=10.96.0.0/16",
    "--service-account-issuer=https://kubernetes.default.svc",
    "--service-account-key-file=accounts.pub",
    "--service-account-signing-key-file=accounts.key",
    "--token-auth-file=tokens.csv",
    "--enable-bootstrap-token-auth",
    "--authorization-mode=RBAC",
    "--allow-privileged",
    // Each of these leaves work for a controller that may not be running.
    "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition,StorageObjectInUseProtection",
    // Streaming lists need progress reports that etcd 3.4 does not send.
    "--feature-gates=WatchList=false",
    "--enable-priority-and-fairness=false",
    "--max-requests-inflight=0",
    "--max-mutating-requests-inflight=0",
    "--profiling=false",
];

/// The running servers of one control plane.
pub(super) struct Servers {
    // Dropped in this order, so that a port is reserved for as long as it is in use.
    processes: Vec<Process>,
    ports: Vec<Port>,
    pub programs: Programs,
    pub scratch: Scratch,
    pub access: Access,
}

impl Servers {
    /// Starts etcd and kube-apiserver.
    pub async fn start(programs: Programs, config: &ControlPlaneConfig, identity: &Identity) -> Result<Self> {
        let scratch = Scratch::new()?;
        let port = Port::reserve()?;
        identity.write_to(&scratch)?;
        let accounts = rcgen::KeyPair::generate()?;
        scratch.write("accounts.key", accounts.serialize_pem())?;
        scratch.write("accounts.pub", accounts.public_key_pem())?;
        let url = format!("https://{}", port.address());
        let access = Access::new(url, identity, scratch.clone());
        scratch.write("tokens.csv", access.token_file())?;

        let mut servers = Self { processes: Vec::new(), ports: Vec::new(), programs, scratch, access };
        let mut flags = API_SERVER_FLAGS.map(String::from).to_vec();
        flags.push(format!("--etcd-servers={}", servers.start_etcd().await?));
        flags.push(format!("--anonymous-auth={}", !config.refuses_anonymous));
        if config.audit {
            flags.extend(audit::flags(&servers.scratch)?);
        }
        servers.start_secure("kube-apiserver", flags, port, "readyz").await?;
        Ok(servers)
    }

    /// Starts kube-controller-manager or kube-scheduler.
    pub async fn start_client(&mut self, program: &str, mut flags: Vec<String>) -> Result<()> {
        let kubeconfig = self.access.kubeconfig(User::Admin, "default")?;
        flags.extend([
            format!("--kubeconfig={}", kubeconfig.display()),
            "--leader-elect=false".into(),
            "--kube-api-qps=1000".into(),
            "--kube-api-burst=2000".into(),
        ]);
        self.start_secure(program, flags, Port::reserve()?, "healthz").await
    }

    pub fn processes(&self) -> &[Process] {
        &self.processes
    }

    async fn start_etcd(&mut self) -> Result<String> {
        let (clients, peers) = (Port::reserve()?, Port::reserve()?);
        let (url, peer_url) = (clients.url(), peers.url());
        self.ports.extend([clients, peers]);
        let flags = vec![
            "--data-dir=etcd".into(),
            "--unsafe-no-fsync".into(),
            // A lone member still waits out an election before it serves.
            "--heartbeat-interval=20".into(),
            "--election-timeout=200".into(),
            format!("--listen-client-urls={url}"),
            format!("--advertise-client-urls={url}"),
            format!("--listen-peer-urls={peer_url}"),
            format!("--initial-advertise-peer-urls={peer_url}"),
            format!("--initial-cluster=default={peer_url}"),
        ];
        self.run("etcd", flags, &format!("{url}/health")).await?;
        Ok(url)
    }

    async fn start_secure(&mut self, program: &str, mut flags: Vec<String>, port: Port, probe: &str) -> Result<()> {
        flags.extend(TLS_FLAGS.map(String::from));
        flags.push(format!("--secure-port={}", port.number()));
        let probe = format!("https://{}/{probe}", port.address());
        self.ports.push(port);
        self.run(program, flags, &probe).await
    }

    async fn run(&mut self, program: &str, flags: Vec<String>, probe: &str) -> Result<()> {
        // Memory is cheaper here than the processor time that collecting it takes.
        let environment = [("GOGC".into(), "200".into())];
        let path = self.programs.path(program);
        let process = Process::spawn(&self.scratch, program, &path, flags, &environment)?;
        let http = self.access.http()?;
        let answers = || async {
            let request = match program {
                "kube-apiserver" => http.get(probe).bearer_auth(self.access.token(User::Admin)),
                _ => http.get(probe),
            };
            let reply = request.send().await;
            reply.is_ok_and(|reply| reply.status().is_success())
        };
        process.until_ready(answers).await?;
        self.processes.push(process);
        Ok(())
    }
}
