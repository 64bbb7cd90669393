//! Where a call comes from, which matters only for giving each client a fair share of the
//! validator's capacity.

use std::net::{IpAddr, Ipv6Addr};

use http::HeaderMap;
use ipnet::IpNet;

const MAX_TRUSTED_PROXIES: usize = 1024;

/// A client's address. It has no `Debug` or `Display`, so that nothing can log it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Source(Option<IpAddr>);

tokio::task_local! {
    static CALLER: Source;
}

impl Source {
    /// The validator itself, a caller in its process, or a trusted proxy's own connection.
    pub(crate) const TRUSTED: Self = Self(None);

    fn at(address: IpAddr) -> Self {
        Self(Some(match address.to_canonical() {
            // One IPv6 customer has a whole /64.
            IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
            address => address,
        }))
    }

    /// The source of the call that this task is serving, or [`Source::TRUSTED`] outside any call.
    pub(crate) fn current() -> Self {
        CALLER.try_with(|source| *source).unwrap_or(Self::TRUSTED)
    }

    /// Runs `call` with this source as [`Source::current`].
    pub(crate) async fn calls<T>(self, call: impl Future<Output = T>) -> T {
        CALLER.scope(self, call).await
    }
}

/// Load balancers whose word is taken for a client's address, in the header `X-Forwarded-For`.
#[derive(Clone, Debug, Default)]
pub struct TrustedProxies(Vec<IpNet>);

impl TrustedProxies {
    /// Reads up to 1,024 addresses or networks, such as `10.0.0.7` and `10.0.0.0/24`.
    pub fn parse(proxies: &[impl AsRef<str>]) -> Result<Self, String> {
        if proxies.len() > MAX_TRUSTED_PROXIES {
            return Err(format!(
                "there may be at most {MAX_TRUSTED_PROXIES} trusted proxies"
            ));
        }
        let network = |text: &str| {
            let parsed = text
                .parse()
                .or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
            parsed.map_err(|_| {
                format!("{text:?} is neither an IP address nor a network such as 10.0.0.0/24")
            })
        };
        proxies
            .iter()
            .map(|text| network(text.as_ref().trim()))
            .collect::<Result<_, _>>()
            .map(Self)
    }

    fn trusts(&self, address: IpAddr) -> bool {
        self.0
            .iter()
            .any(|network| network.contains(&address.to_canonical()))
    }

    pub(crate) fn source_of_connection(&self, peer: IpAddr) -> Source {
        if self.trusts(peer) {
            Source::TRUSTED
        } else {
            Source::at(peer)
        }
    }

    /// The client behind a call, going by `X-Forwarded-For` as far as trusted proxies wrote it.
    /// Each proxy appends the address that it was called from, and a client can put anything before
    /// those. So the client is the last address that is no trusted proxy's.
    pub(crate) fn source_of_call(&self, peer: IpAddr, headers: &HeaderMap) -> Source {
        let lines = headers.get_all("x-forwarded-for").into_iter().rev();
        let mut hops = lines
            .flat_map(|line| line.as_bytes().rsplit(|byte| *byte == b','))
            .map(hop_address);
        let mut address = peer;
        while self.trusts(address)
            && let Some(Some(earlier)) = hops.next()
        {
            address = earlier;
        }
        Source::at(address)
    }
}

/// Parses one address of `X-Forwarded-For`, to which some proxies add the client's port.
fn hop_address(hop: &[u8]) -> Option<IpAddr> {
    let hop = str::from_utf8(hop).ok()?.trim();
    hop.parse()
        .or_else(|_| {
            hop.parse::<std::net::SocketAddr>()
                .map(|socket| socket.ip())
        })
        .ok()
}

#[cfg(test)]
pub(crate) fn source(address: &str) -> Source {
    Source::at(address.parse().unwrap())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn v15_only_a_trusted_proxy_can_name_the_client() {
        let proxies = TrustedProxies::parse(&["10.0.0.0/24", " 10.0.9.9"]).unwrap();
        for (peer, lines, client) in [
            ("192.0.2.1", &["198.51.100.1"][..], "192.0.2.1"),
            ("10.0.0.1", &["198.51.100.1"], "198.51.100.1"),
            (
                "::ffff:10.0.0.1",
                &["203.0.113.5, 198.51.100.1:4711, 10.0.9.9"],
                "198.51.100.1",
            ),
            ("10.0.0.1", &["203.0.113.5", "198.51.100.1"], "198.51.100.1"),
            ("10.0.0.1", &["203.0.113.5, unknown"], "10.0.0.1"),
            ("10.0.0.1", &[], "10.0.0.1"),
            ("2001:db8::1", &[], "2001:db8::ffff"),
        ] {
            let header = |line: &&str| ("x-forwarded-for".parse().unwrap(), line.parse().unwrap());
            let found =
                proxies.source_of_call(peer.parse().unwrap(), &lines.iter().map(header).collect());
            assert!(found == source(client), "{peer} {lines:?}");
        }
        assert!(source("2001:db8::1") != source("2001:db8:0:1::1"));
        assert!(
            TrustedProxies::parse(&["balancer"])
                .unwrap_err()
                .contains("balancer")
        );
    }
}
