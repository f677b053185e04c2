//! Runs a system's commands in isolation.
//!
//! A small agent inside starts commands and wakes stand-ins, told by one line each. The rest travels in files: the
//! simulator writes only to `/sim/in`, which is read-only inside, and only reads `/sim/out`.

use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, ensure};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, Command};
use tokio::sync::{mpsc, oneshot};

use super::boot::{Running, put};
use super::{Site, tools};
use crate::lock;

pub(super) const STAND_IN: &str = "/sim/tools/stand-in";
const PATH: &str = "/sim/tools/bin:/usr/bin:/bin";
const MEMORY: &str = "MemTotal:       65751224 kB\nMemFree:        64100000 kB\n";
/// Sends every request to the simulated web, whose certificate fits no name.
const CURLRC: &str = "unix-socket = /sim/tools/web\ninsecure\n";
/// What bash and the basic programs need of this machine.
const SYSTEM_FOLDERS: [&str; 4] = ["usr", "bin", "lib", "lib64"];

/// What a command left behind.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Output {
    /// Its exit code.
    pub status: u32,
    /// Its standard output.
    pub stdout: Vec<u8>,
    /// Its standard error.
    pub stderr: Vec<u8>,
}

impl Output {
    /// Its standard output, as text.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.stdout).into_owned()
    }
}

fn tools_folder(site: &Site) -> PathBuf {
    site.scratch.path().join("tools")
}

pub(super) fn web_socket(site: &Site) -> PathBuf {
    tools_folder(site).join("web")
}

/// Lays out the stand-ins, and makes sure that isolation works.
pub(super) async fn prepare(site: &Site) -> Result<()> {
    let folder = tools_folder(site);
    put(&folder, ".curlrc", CURLRC)?;
    put(&folder, "meminfo", MEMORY)?;
    // A child writes it: a file that was open for writing here while another thread forked could not be run.
    let source = site.scratch.write("stand-in", include_str!("stand-in.sh"))?;
    ensure!(Command::new("cp").arg(source).arg(&folder).status().await?.success(), "copying the stand-in failed");
    fs::set_permissions(folder.join("stand-in"), fs::Permissions::from_mode(0o755))?;
    for subfolder in ["bin", "cloud"] {
        fs::create_dir(folder.join(subfolder))?;
    }
    symlink(STAND_IN, folder.join("cloud/cloud-init"))?;
    for tool in tools::NAMES {
        symlink(STAND_IN, folder.join("bin").join(tool))?;
    }
    for program in ["curl", "jq"] {
        symlink(format!("/sim/programs/bin/{program}"), folder.join("bin").join(program))?;
    }

    let root = site.new_path();
    furnish(&root)?;
    let trial = isolated(site, &root).args(["bash", "-c", ":"]).output().await.context("starting bubblewrap")?;
    let complaint = String::from_utf8_lossy(&trial.stderr);
    ensure!(trial.status.success(), "simulated hosts need Linux user namespaces, and bubblewrap says: {complaint}");
    Ok(())
}

/// Gives a root folder the places that every system has.
pub(super) fn furnish(root: &Path) -> Result<()> {
    for folder in ["root", "tmp", "run", "var/log", "var/lib"] {
        fs::create_dir_all(root.join(folder))?;
    }
    Ok(())
}

fn isolated(site: &Site, root: &Path) -> Command {
    let mut command = Command::new(site.programs.path("bwrap"));
    command.env_clear().process_group(0);
    // Unlike --unshare-all, these fail if they cannot be had.
    command.args(["--unshare-user", "--unshare-pid", "--unshare-net", "--unshare-ipc", "--unshare-uts"]);
    command.args(["--uid", "0", "--gid", "0", "--cap-drop", "ALL", "--new-session", "--as-pid-1"]);
    command.arg("--bind").arg(root).arg("/");
    for folder in SYSTEM_FOLDERS.map(|name| format!("/{name}")) {
        command.args(["--ro-bind-try", &folder, &folder]);
    }
    command.args(["--proc", "/proc", "--remount-ro", "/proc", "--dev", "/dev", "--remount-ro", "/dev"]);
    command.arg("--ro-bind").arg(tools_folder(site)).arg("/sim/tools");
    command.arg("--ro-bind").arg(site.programs.prefix()).arg("/sim/programs");
    command.arg("--ro-bind").arg(tools_folder(site).join("meminfo")).arg("/proc/meminfo");
    command.args(["--setenv", "HOME", "/root", "--setenv", "CURL_HOME", "/sim/tools", "--setenv", "PATH", PATH]);
    command
}

/// A running system's namespaces. They end, with every process in them, when the system stops.
pub(super) struct Sandbox(Arc<Exchange>);

struct Exchange {
    folder: PathBuf,
    orders: mpsc::UnboundedSender<String>,
    /// The commands under way; `None` once the agent has ended.
    waiting: Mutex<Option<HashMap<String, oneshot::Sender<u32>>>>,
}

impl Sandbox {
    pub fn start(site: &Site, running: &Arc<Running>, has_cloud_init: bool) -> Result<Self> {
        let folder = site.new_path();
        put(&folder, "in/boot_id", format!("{}\n", running.boot_id))?;
        fs::create_dir(folder.join("out"))?;
        let mut command = isolated(site, &running.root);
        command.arg("--ro-bind").arg(folder.join("in")).arg("/sim/in");
        command.arg("--bind").arg(folder.join("out")).arg("/sim/out");
        command.arg("--ro-bind").arg(folder.join("in/boot_id")).arg("/proc/sys/kernel/random/boot_id");
        if has_cloud_init {
            command.args(["--setenv", "PATH", &format!("/sim/tools/cloud:{PATH}")]);
        }
        command.args(["bash", "-c", include_str!("agent.sh")]);
        let agent = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;

        let (orders, queue) = mpsc::unbounded_channel();
        let exchange = Arc::new(Exchange { folder, orders, waiting: Mutex::new(Some(HashMap::new())) });
        let (talking, running) = (exchange.clone(), running.clone());
        tokio::spawn(async move {
            running.stop.run_until_cancelled(talking.talk(agent, queue, &running)).await;
            lock(&talking.waiting).take();
        });
        Ok(Self(exchange))
    }

    pub async fn run(&self, command: &[u8], input: &[u8]) -> Result<Output> {
        let (exchange, id) = (&self.0, format!("{:016x}", rand::random::<u64>()));
        exchange.send(&id, "command", command)?;
        exchange.send(&id, "input", input)?;
        let (sender, ended) = oneshot::channel();
        lock(&exchange.waiting).as_mut().context("the system is down")?.insert(id.clone(), sender);
        exchange.orders.send(format!("run {id}\n"))?;
        let status = ended.await.context("the system went down")?;
        for kind in ["command", "input"] {
            fs::remove_file(exchange.file("in", &id, kind))?;
        }
        Ok(Output { status, stdout: exchange.take(&id, "output")?, stderr: exchange.take(&id, "errors")? })
    }
}

impl Exchange {
    fn file(&self, side: &str, id: &str, kind: &str) -> PathBuf {
        self.folder.join(side).join(format!("{id}.{kind}"))
    }

    fn send(&self, id: &str, kind: &str, contents: &[u8]) -> Result<()> {
        Ok(fs::write(self.file("in", id, kind), contents)?)
    }

    fn take(&self, id: &str, kind: &str) -> Result<Vec<u8>> {
        let path = self.file("out", id, kind);
        let contents = fs::read(&path)?;
        fs::remove_file(path)?;
        Ok(contents)
    }

    async fn talk(
        self: &Arc<Self>,
        mut agent: Child,
        mut queue: mpsc::UnboundedReceiver<String>,
        running: &Arc<Running>,
    ) -> Option<()> {
        let (mut input, mut lines) = (agent.stdin.take()?, BufReader::new(agent.stdout.take()?).lines());
        loop {
            tokio::select! {
                order = queue.recv() => input.write_all(order?.as_bytes()).await.ok()?,
                line = lines.next_line() => self.hear(&line.ok()??, running),
            }
        }
    }

    fn hear(self: &Arc<Self>, line: &str, running: &Arc<Running>) {
        match line.split(' ').collect::<Vec<_>>()[..] {
            ["ended", id, status] => {
                let sender = lock(&self.waiting).as_mut().and_then(|waiting| waiting.remove(id));
                sender.into_iter().for_each(|sender| _ = sender.send(status.parse().unwrap_or(255)));
            }
            ["call", id] if !id.contains('/') => {
                let answer = self.clone().answer(id.into(), running.clone());
                tokio::spawn(running.stop.clone().run_until_cancelled_owned(answer));
            }
            _ => {}
        }
    }

    async fn answer(self: Arc<Self>, id: String, running: Arc<Running>) -> Result<()> {
        let words = self.take(&id, "arguments")?;
        let words = String::from_utf8_lossy(&words).split_terminator('\0').map(String::from).collect();
        let status = match tools::run(&running, words).await {
            Some(Output { status, stdout, stderr }) => {
                self.send(&id, "output", &stdout)?;
                self.send(&id, "errors", &stderr)?;
                status.to_string()
            }
            None => "real".into(),
        };
        Ok(self.orders.send(format!("answer {id} {status}\n"))?)
    }
}
