//! Reaching an API server through a proxy.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

use super::command;
use crate::rig::*;

/// Grants every `CONNECT`, and leads it to one address.
async fn tunnel(listener: TcpListener, address: String, count: Arc<AtomicUsize>) -> Result<()> {
    loop {
        let (mut client, mut head) = (BufReader::new(listener.accept().await?.0), String::new());
        while !head.ends_with("\r\n\r\n") && client.read_line(&mut head).await? > 0 {}
        count.fetch_add(usize::from(head.starts_with(&format!("CONNECT {address} "))), Ordering::Relaxed);
        let mut server = TcpStream::connect(&address).await?;
        client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
        tokio::spawn(async move { tokio::io::copy_bidirectional(&mut client, &mut server).await });
    }
}

#[tokio::test]
async fn an_api_server_is_reached_through_the_proxy_of_the_environment_unless_it_is_exempt() -> Result<()> {
    let world = World::start(config()).await?;
    world.apply_pool("web", 1).await;
    let (listener, tunnels) = (TcpListener::bind("127.0.0.1:0").await?, Arc::new(AtomicUsize::new(0)));
    let proxy = format!("http://{}", listener.local_addr()?);
    tokio::spawn(tunnel(listener, world.control.access().url().replace("https://", ""), tunnels.clone()));

    for (exempt, is_tunnelled) in [("example.com,127.0.0.0/8", false), ("example.com", true)] {
        let mut status = command(&world, BIN);
        status.arg("status").env("HTTPS_PROXY", &proxy).env("NO_PROXY", exempt);
        Said::from(status.output().await?).shows(&["0/1 ready"]);
        assert_eq!(tunnels.load(Ordering::Relaxed) > 0, is_tunnelled, "NO_PROXY={exempt}");
    }
    Ok(())
}
