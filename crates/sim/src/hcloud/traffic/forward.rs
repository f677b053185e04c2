//! Forwarding connections.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};
use tokio_util::sync::DropGuard;

use super::{Backend, Health, ServiceId};
use crate::hcloud::{Algorithm, Balancer, Project, Shared};

/// Where one connection goes.
struct Choice {
    backend: Backend,
    proxyprotocol: bool,
    _open: Arc<()>,
}

/// Serves a balancer's public port until the guard is dropped. `None` if it has none, or it cannot be bound.
pub(super) fn listen(shared: &Shared, project: &Arc<str>, balancer: &Balancer, port: u16) -> Option<DropGuard> {
    let address = (balancer.public_interface && balancer.ipv4.is_loopback()).then_some((balancer.ipv4, port))?;
    let listener = std::net::TcpListener::bind(address).ok()?;
    listener.set_nonblocking(true).ok()?;
    let listener = TcpListener::from_std(listener).ok()?;
    let stop = shared.stop.child_token();
    let (shared, project, id, stopped) = (shared.clone(), project.clone(), (balancer.id, port), stop.clone());
    tokio::spawn(stop.clone().run_until_cancelled_owned(async move {
        loop {
            let client = crate::serve::accept(&listener).await;
            if let Some(choice) = shared.in_project(&project, |project| project.choose(id)) {
                tokio::spawn(stopped.clone().run_until_cancelled_owned(relay(client, choice)));
            }
        }
    }));
    Some(stop.drop_guard())
}

/// A scripted backend only counts the connection, which is then closed.
async fn relay(mut client: TcpStream, choice: Choice) -> io::Result<()> {
    if let Backend::At(address) = choice.backend {
        let mut target = dial(address, choice.proxyprotocol, Some(&client)).await?;
        tokio::io::copy_bidirectional(&mut client, &mut target).await?;
    }
    Ok(())
}

/// Connects to a target for a client, or for the balancer itself.
pub(super) async fn dial(
    address: SocketAddr,
    proxyprotocol: bool,
    client: Option<&TcpStream>,
) -> io::Result<TcpStream> {
    if !address.ip().is_loopback() {
        return Err(io::ErrorKind::NetworkUnreachable.into());
    }
    let mut target = TcpStream::connect(address).await?;
    target.set_nodelay(true)?;
    if proxyprotocol {
        let (from, to) = match client {
            Some(client) => (client.peer_addr()?, client.local_addr()?),
            None => (target.local_addr()?, address),
        };
        let family = if to.is_ipv4() { "TCP4" } else { "TCP6" };
        let header = format!("PROXY {family} {} {} {} {}\r\n", from.ip(), to.ip(), from.port(), to.port());
        target.write_all(header.as_bytes()).await?;
    }
    Ok(target)
}

impl Project {
    fn choose(&mut self, id: ServiceId) -> Option<Choice> {
        let (balancer, running) = (self.balancers.get(&id.0)?, self.traffic.services.get(&id)?);
        let members = self.all_members(balancer);
        let watches = running.watches.iter().filter(|(member, _)| members.contains(member));
        let mut healthy: Vec<_> = watches.filter(|(_, watch)| watch.health == Health::Healthy).collect();
        let turn = running.turns.checked_rem(healthy.len())?;
        healthy.rotate_left(turn);
        let (member, watch) = match balancer.algorithm {
            Algorithm::RoundRobin => healthy.first()?,
            Algorithm::LeastConnections => healthy.iter().min_by_key(|(_, watch)| watch.connections())?,
        };
        let backend = self.backend(balancer, **member, running.service.destination_port);
        let choice = Choice { backend, proxyprotocol: running.service.proxyprotocol, _open: watch.connected.clone() };
        let name = self.member_name(**member);
        *self.traffic.forwarded.entry(name).or_default() += 1;
        self.traffic.services.get_mut(&id)?.turns += 1;
        Some(choice)
    }
}
