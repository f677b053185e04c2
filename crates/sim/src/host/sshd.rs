//! A host's SSH port.

use std::convert::Infallible;
use std::net::{Shutdown, SocketAddr, TcpStream as StdStream};
use std::os::fd::AsFd;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use russh::keys::ssh_key::LineEnding;
use russh::keys::ssh_key::private::Ed25519Keypair;
use russh::keys::{PrivateKey, PublicKey};
use russh::server::{Auth, ChannelOpenHandle, Config, Handler, Msg, Session, VerifiedPublicKey, run_stream};
use russh::{Channel, ChannelId, ChannelMsg, MethodKind};
use tokio::io::{copy_bidirectional, duplex};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio_util::sync::CancellationToken;

use super::boot::{AUTHORIZED_KEYS, Running, text};
use super::machine::State;
use super::{Event, Host, Ssh};
use crate::serve::accept;

/// A key to log in with, as a Secret would hold it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KeyPair {
    /// The private key, in OpenSSH's form.
    pub private: String,
    /// The public key, as a line of `authorized_keys`.
    pub public: String,
}

impl KeyPair {
    /// A new Ed25519 key.
    pub fn generate() -> Self {
        let key = new_key();
        let private = key.to_openssh(LineEnding::LF).expect("a new key can be encoded").to_string();
        Self { private, public: key.public_key().to_openssh().expect("a new key can be encoded") }
    }
}

fn new_key() -> PrivateKey {
    Ed25519Keypair::from_seed(&rand::random()).into()
}

/// Keeps the port behaving as configured. `listening` is called once it does.
pub(super) async fn attend(
    host: &Host,
    address: SocketAddr,
    running: Option<Arc<Running>>,
    power: &CancellationToken,
    listening: impl FnOnce(),
) -> Infallible {
    let is_up = running.is_some();
    let behaviour = move |state: &State| match (is_up, state.is_frozen) {
        (false, _) => state.config.ssh_while_down,
        (true, true) => Ssh::Hang,
        (true, false) => state.config.ssh,
    };
    let mut config = None;
    let mut listening = Some(listening);
    loop {
        let kind = Door::kind(behaviour(&host.state()));
        let door = Door::open(address, kind).expect("a host's own address and port are free");
        listening.take().into_iter().for_each(|listening| listening());
        loop {
            let stream = tokio::select! {
                () = host.once(|state| (Door::kind(behaviour(state)) != kind).then_some(())) => break,
                stream = door.next() => stream,
            };
            let server = running.clone().map(|running| (config.get_or_insert_with(server_config).clone(), running));
            tokio::spawn(power.clone().run_until_cancelled_owned(serve(host.clone(), stream, server, behaviour)));
        }
    }
}

enum Door {
    Closed,
    Open(TcpListener),
    /// A listener whose queue is full, so that the kernel drops what else arrives.
    Jammed {
        listener: TcpListener,
        _queued: Option<StdStream>,
    },
}

impl Door {
    /// The behaviours that differ only after a connection has been accepted count as one.
    fn kind(behaviour: Ssh) -> Ssh {
        if matches!(behaviour, Ssh::Refuse | Ssh::Drop) { behaviour } else { Ssh::Answer }
    }

    fn open(address: SocketAddr, kind: Ssh) -> Result<Self> {
        let listen = |backlog| {
            let socket = TcpSocket::new_v4()?;
            socket.set_reuseaddr(true)?;
            socket.bind(address)?;
            socket.listen(backlog)
        };
        Ok(match kind {
            Ssh::Refuse => Self::Closed,
            Ssh::Drop => {
                let listener = listen(0)?;
                // If it does not get through, someone else has filled the queue.
                let _queued = StdStream::connect_timeout(&address, Duration::from_millis(50)).ok();
                Self::Jammed { listener, _queued }
            }
            _ => Self::Open(listen(128)?),
        })
    }

    async fn next(&self) -> TcpStream {
        match self {
            Self::Open(listener) => accept(listener).await,
            _ => std::future::pending().await,
        }
    }
}

impl Drop for Door {
    /// Closing is not enough: a child that some thread is starting holds a copy of the socket for a moment.
    fn drop(&mut self) {
        if let Self::Open(listener) | Self::Jammed { listener, .. } = self {
            let _ =
                listener.as_fd().try_clone_to_owned().and_then(|copy| StdStream::from(copy).shutdown(Shutdown::Both));
        }
    }
}

fn server_config() -> Arc<Config> {
    let mut config = Config::default();
    config.keys = vec![new_key()];
    config.methods = [MethodKind::PublicKey][..].into();
    config.auth_rejection_time = Duration::ZERO;
    config.inactivity_timeout = None;
    Arc::new(config)
}

/// Relays between the connection and the SSH server, so that it can be cut or silenced at any moment.
async fn serve(
    host: Host,
    mut stream: TcpStream,
    server: Option<(Arc<Config>, Arc<Running>)>,
    behaviour: impl Fn(&State) -> Ssh + Sync,
) {
    let relay = async {
        let Some((config, running)) = server else { return };
        let (mut near, far) = duplex(64 << 10);
        let _ = tokio::join!(copy_bidirectional(&mut stream, &mut near), run_stream(config, far, Login(running)));
    };
    let fault = tokio::select! {
        biased;
        fault = host.once(|state| Some(behaviour(state)).filter(|&now| now != Ssh::Answer)) => fault,
        () = relay => return,
    };
    if matches!(fault, Ssh::Hang | Ssh::Drop) {
        let _ = tokio::io::copy(&mut stream, &mut tokio::io::sink()).await;
    }
}

struct Login(Arc<Running>);

impl Handler for Login {
    type Error = russh::Error;

    async fn auth_publickey(&mut self, user: &str, key: VerifiedPublicKey<'_>) -> Result<Auth, Self::Error> {
        let authorized = text(&self.0.root, AUTHORIZED_KEYS);
        let mut authorized = authorized.lines().filter_map(|line| PublicKey::from_openssh(line).ok());
        let is_known = authorized.any(|known| known.key_data() == key.public_key.key_data());
        Ok(if user == "root" && is_known { Auth::Accept } else { Auth::reject() })
    }

    async fn channel_open_session(
        &mut self,
        channel: Channel<Msg>,
        reply: ChannelOpenHandle,
        _: &mut Session,
    ) -> Result<(), Self::Error> {
        reply.accept().await;
        tokio::spawn(self.0.stop.clone().run_until_cancelled_owned(execute(channel, self.0.clone())));
        Ok(())
    }

    async fn exec_request(&mut self, channel: ChannelId, _: &[u8], session: &mut Session) -> Result<(), Self::Error> {
        session.channel_success(channel)
    }
}

async fn execute(mut channel: Channel<Msg>, running: Arc<Running>) -> Result<()> {
    let (mut line, mut input) = (Vec::new(), Vec::new());
    loop {
        match channel.wait().await {
            Some(ChannelMsg::Exec { command, .. }) => line = command,
            Some(ChannelMsg::Data { data }) => input.extend_from_slice(&data),
            Some(ChannelMsg::Eof) => break,
            Some(_) => {}
            None => return Ok(()),
        }
    }
    if let Some(host) = running.host() {
        host.state().ledger.record(Event::Command(String::from_utf8_lossy(&line).into_owned()));
    }
    if let Ok(output) = running.run(line, input).await {
        channel.data(&output.stdout[..]).await?;
        channel.extended_data(1, &output.stderr[..]).await?;
        channel.exit_status(output.status).await?;
        channel.eof().await?;
    }
    Ok(channel.close().await?)
}
