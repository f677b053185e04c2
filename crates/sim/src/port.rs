//! Loopback ports and addresses for programs that must be told where to listen.

use std::net::{Ipv4Addr, SocketAddr, TcpListener, UdpSocket};
use std::ops::Range;

use anyhow::{Context, Result};

/// Below the ranges from which kernels number outgoing connections and listeners on port 0.
const CANDIDATES: Range<u16> = 12_000..30_000;

/// A free TCP port that stays reserved while its listener starts, stops and restarts.
#[derive(Debug)]
pub struct Port {
    address: SocketAddr,
    /// The UDP port of the same number is the reservation: every process sees it, and none
    /// can leave it behind.
    _reservation: UdpSocket,
}

impl Port {
    /// Reserves a port until the value is dropped.
    pub fn reserve() -> Result<Self> {
        (0..1000)
            .find_map(|_| {
                let address = (Ipv4Addr::LOCALHOST, rand::random_range(CANDIDATES)).into();
                let _reservation = UdpSocket::bind(address).ok()?;
                TcpListener::bind(address).ok()?;
                Some(Self { address, _reservation })
            })
            .context("no loopback port is free")
    }

    /// The port's number.
    pub fn number(&self) -> u16 {
        self.address.port()
    }

    /// The port on 127.0.0.1.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The port as a plain HTTP address, without a trailing slash.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }
}

/// The UDP port that, on the first address of a /24, reserves that block. It is none of the [`CANDIDATES`].
const BLOCK_PORT: u16 = CANDIDATES.start - 1;

/// A source of loopback addresses that no other source, in any process, hands out while this one lives.
#[derive(Debug, Default)]
pub struct Addresses {
    unused: Vec<Ipv4Addr>,
    reservations: Vec<UdpSocket>,
}

impl Addresses {
    /// An address in 127.0.0.0/8, outside 127.0.0.0/16, that this source has not handed out before.
    pub fn take(&mut self) -> Result<Ipv4Addr> {
        for _ in 0..1000 {
            if let Some(address) = self.unused.pop() {
                return Ok(address);
            }
            let (second, third) = (rand::random_range(1..255), rand::random());
            let host = |last| Ipv4Addr::new(127, second, third, last);
            if let Ok(reservation) = UdpSocket::bind((host(1), BLOCK_PORT)) {
                self.reservations.push(reservation);
                self.unused.extend((1..255).rev().map(host));
            }
        }
        anyhow::bail!("no address in 127.0.0.0/8 is free")
    }
}

/// An HTTP client for loopback: it ignores proxy settings and trusts no certificate.
pub(crate) fn http_client() -> reqwest::ClientBuilder {
    reqwest::Client::builder().no_proxy().tls_certs_only([])
}
