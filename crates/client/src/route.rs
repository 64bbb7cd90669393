//! Whether a connection is direct, or goes through Tor or another proxy. Validators must not learn
//! where a wallet is. So by default everything off this machine is reached through Tor, and a
//! missing Tor is an error, never a reason to connect directly.

use paxpay_protocol::is_loopback;
use tokio::net::TcpStream;

use crate::error::{ErrorKind, Result, invalid};

/// Where the system's Tor listens.
const TOR: &str = "127.0.0.1:9050";

/// The route that the user has chosen, or the default.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Route<'a> {
    /// Connections go through the system's Tor, except those to loopback.
    Tor,
    Direct,
    /// Every connection goes through this SOCKS5 proxy.
    Proxy(&'a str),
}

impl<'a> Route<'a> {
    pub(crate) fn parse(choice: Option<&'a str>) -> Result<Self> {
        let proxy = match choice.map(str::trim) {
            None => return Ok(Self::Tor),
            Some(word) if word.eq_ignore_ascii_case("tor") => return Ok(Self::Tor),
            Some(word) if word.eq_ignore_ascii_case("none") => return Ok(Self::Direct),
            Some(proxy) => proxy
                .trim_start_matches("socks5h://")
                .trim_start_matches("socks5://"),
        };
        let has_port = proxy
            .rsplit_once(':')
            .is_some_and(|(_, port)| port.parse::<u16>().is_ok());
        if proxy.contains("://") || !has_port {
            return Err(invalid(
                "the proxy must be `tor`, `none`, or a SOCKS5 proxy's host:port, such as 127.0.0.1:9150",
            ));
        }
        Ok(Self::Proxy(proxy))
    }

    /// The SOCKS5 proxy through which `endpoint` is reached, or `None` for a direct connection.
    pub(crate) fn proxy_for(self, endpoint: &str) -> Option<&'a str> {
        match self {
            Self::Tor => (!is_loopback(endpoint)).then_some(TOR),
            Self::Direct => None,
            Self::Proxy(proxy) => Some(proxy),
        }
    }

    /// Fails if one of the endpoints needs the system's Tor, and that does not run.
    pub(crate) async fn expect_open(self, endpoints: &[&str]) -> Result<()> {
        let needs_tor =
            self == Self::Tor && endpoints.iter().any(|endpoint| !is_loopback(endpoint));
        if needs_tor && TcpStream::connect(TOR).await.is_err() {
            return Err(ErrorKind::Unavailable.because(format!(
                "Tor does not run at {TOR}, and without it validators would see this machine's address. \
                 Nothing was contacted. Install and start it (`apt install tor`, or `brew install tor` and `brew \
                 services start tor`), name another SOCKS5 proxy (--proxy HOST:PORT), or choose to be seen (--proxy none)"
            )));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_choice_takes_a_connection_off_this_machine_without_tor() {
        let proxies = |choice| {
            let route = Route::parse(choice).unwrap();
            [
                "127.0.0.1:1",
                "[::1]:1",
                "localhost.example:1",
                "192.0.2.1:1",
            ]
            .map(|to| route.proxy_for(to))
        };
        assert_eq!(proxies(None), [None, None, Some(TOR), Some(TOR)]);
        assert_eq!(proxies(Some(" Tor")), proxies(None));
        assert_eq!(proxies(Some("none")), [None; 4]);
        assert_eq!(
            proxies(Some("socks5h://proxy:1080")),
            [Some("proxy:1080"); 4]
        );
        for unclear in ["", "no", "off", "http://proxy:8080", "proxy"] {
            assert!(Route::parse(Some(unclear)).is_err(), "{unclear}");
        }
    }
}
