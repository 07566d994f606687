//! Keeps `web_fetch` away from this machine and its network, unless the user allows that.

use std::{
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
    sync::Arc,
};

use url::{Host, Url};

use crate::{
    config::{self, Settings},
    tools::{ToolError, registry::Gate},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Reach {
    Public,
    Private,
    /// Link-local and other special addresses. Clouds hand out credentials there, so no blanket setting opens them.
    Special,
}

/// The first range that holds an address decides. From IANA's special-purpose address registries.
const IPV4: [(Ipv4Addr, u32, Reach); 11] = [
    (Ipv4Addr::new(100, 100, 100, 200), 32, Reach::Special),
    (Ipv4Addr::new(169, 254, 0, 0), 16, Reach::Special),
    (Ipv4Addr::new(192, 0, 0, 0), 24, Reach::Special),
    (Ipv4Addr::new(224, 0, 0, 0), 3, Reach::Special),
    (Ipv4Addr::new(0, 0, 0, 0), 8, Reach::Private),
    (Ipv4Addr::new(10, 0, 0, 0), 8, Reach::Private),
    (Ipv4Addr::new(100, 64, 0, 0), 10, Reach::Private),
    (Ipv4Addr::new(127, 0, 0, 0), 8, Reach::Private),
    (Ipv4Addr::new(172, 16, 0, 0), 12, Reach::Private),
    (Ipv4Addr::new(192, 168, 0, 0), 16, Reach::Private),
    (Ipv4Addr::new(198, 18, 0, 0), 15, Reach::Private),
];

fn reach(address: IpAddr) -> Reach {
    let v6: Ipv6Addr = match address.to_canonical() {
        IpAddr::V6(v6) => v6,
        IpAddr::V4(v4) => {
            let range = IPV4.iter().find(|(start, bits, _)| (start.to_bits() ^ v4.to_bits()) >> (32 - bits) == 0);
            return range.map_or(Reach::Public, |(.., reach)| *reach);
        }
    };
    let carried = |high: u16, low: u16| reach(Ipv4Addr::from_bits(u32::from(high) << 16 | u32::from(low)).into());
    match v6.segments() {
        // NAT64 and 6to4 lead to the IPv4 address that they carry.
        [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => carried(high, low),
        [0xfd00, 0xec2, ..] => Reach::Special,
        [0, 0, 0, 0, 0, 0, 0, 0 | 1] | [0xfc00..=0xfdff, ..] => Reach::Private,
        [0x2000..=0x3fff, ..] => Reach::Public,
        _ => Reach::Special,
    }
}

#[derive(Clone)]
pub(super) struct Guard {
    pub settings: Arc<Settings>,
    pub gate: Arc<Gate>,
}

impl Guard {
    /// Judges what needs no look-up. A look-up tells a name server the host's name, so it has to wait for the gate.
    pub fn check_written(&self, url: &Url) -> Result<(), ToolError> {
        if !matches!(url.scheme(), "http" | "https") {
            return Err(ToolError::Failed(format!("Only http and https can be fetched, not {}.", url.scheme())));
        }
        written_address(url).map_or(Ok(()), |address| self.check(url, address))
    }

    /// The addresses that the request must use, so that a second look-up cannot lead elsewhere. Empty if the name is
    /// left to the proxy.
    pub async fn resolve(&self, url: &Url) -> Result<Vec<SocketAddr>, ToolError> {
        let Some(name) = url.domain() else { return Ok(Vec::new()) };
        let addresses: Vec<SocketAddr> = match tokio::net::lookup_host((name, 0)).await {
            Ok(addresses) => addresses.collect(),
            // Behind a proxy, public names often do not resolve here at all.
            Err(_) if config::is_proxied(url.scheme()) => Vec::new(),
            Err(error) => return Err(ToolError::Failed(format!("Cannot find the host {name}: {error}."))),
        };
        addresses.iter().try_for_each(|address| self.check(url, address.ip()))?;
        Ok(addresses)
    }

    fn check(&self, url: &Url, address: IpAddr) -> Result<(), ToolError> {
        let host = url.host_str().unwrap_or_default();
        // Whoever owns a public name chooses where it leads, so to have typed one says nothing about this machine.
        let named = match written_address(url) {
            Some(_) => self.gate.user_named(url),
            None => self.settings.allow.hosts.iter().any(|listed| listed.eq_ignore_ascii_case(host)),
        };
        match reach(address) {
            Reach::Public => Ok(()),
            Reach::Private if self.settings.web.private_addresses => Ok(()),
            _ if named => Ok(()),
            _ => Err(ToolError::Refused {
                summary: "private address".into(),
                message: format!(
                    "Refused: {host} is at a private address ({address}). The user can allow it by typing that \
                     address in a message, or by listing {host} under `allow.hosts` in the settings."
                ),
            }),
        }
    }
}

fn written_address(url: &Url) -> Option<IpAddr> {
    match url.host()? {
        Host::Ipv4(address) => Some(address.into()),
        Host::Ipv6(address) => Some(address.into()),
        Host::Domain(name) => {
            (name.trim_end_matches('.').rsplit('.').next() == Some("localhost")).then_some(Ipv4Addr::LOCALHOST.into())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_are_judged_by_where_they_lead() {
        let cases = [
            (Reach::Public, "8.8.8.8 172.32.0.1 100.128.0.1 2606:4700::1111 64:ff9b::808:808"),
            (Reach::Private, "127.9.9.9 0.0.0.0 10.1.2.3 172.31.0.1 192.168.1.1 100.64.0.1 ::1 :: fd12::1"),
            (Reach::Private, "::ffff:127.0.0.1 64:ff9b::a00:1 2002:c0a8:101::"),
            (Reach::Special, "169.254.169.254 ::ffff:169.254.0.1 fe80::1 fd00:ec2::254 255.255.255.255 ff02::1"),
        ];
        for (expected, addresses) in cases {
            for address in addresses.split(' ') {
                assert_eq!(reach(address.parse().unwrap()), expected, "{address}");
            }
        }
    }

    #[test]
    fn other_spellings_of_loopback_are_seen() {
        for host in ["2130706433", "0x7f.1", "127.1", "LOCALHOST.", "app.localhost", "[::1]"] {
            let url = Url::parse(&format!("http://{host}/")).unwrap();
            assert!(written_address(&url).unwrap().is_loopback(), "{host}");
        }
    }
}
