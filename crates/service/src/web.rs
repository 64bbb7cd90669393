//! Addresses on the web, and the client that calls them.

use std::net::IpAddr;
use std::time::Duration;

use paxpay_common::check_text;
use paxpay_sdk::{Error, ErrorKind, Result};
use reqwest::redirect::Policy;
use reqwest::{Client, Proxy, Url};

const MAX_URL_BYTES: usize = 2048;

/// Reads a URL of HTTP or HTTPS. `what` names it in the error, which never quotes it, since a URL may hold a
/// secret.
pub(crate) fn web_url(what: &str, text: &str) -> Result<Url> {
    check_text(what, text, MAX_URL_BYTES)?;
    let url = Url::parse(text)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| {
        ErrorKind::InvalidInput.because(format!(
            "the {what} must be a whole URL that begins with https:// or http://"
        ))
    })
}

/// Like [`web_url`], for an address that paths are added to.
pub(crate) fn base_url(what: &str, text: &str) -> Result<String> {
    let url = web_url(what, text)?;
    if url.query().is_some() || url.fragment().is_some() {
        return Err(ErrorKind::InvalidInput.because(format!("the {what} can have no `?` or `#`")));
    }
    Ok(url.as_str().trim_end_matches('/').into())
}

/// Whether what is sent to this URL is encrypted, or stays on this machine.
pub(crate) fn is_private(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    let is_loopback = host
        .trim_matches(['[', ']'])
        .parse()
        .is_ok_and(|ip: IpAddr| ip.is_loopback());
    url.scheme() == "https" || is_loopback || host == "localhost"
}

/// Whether this is the URL of an onion service. Tor encrypts what is sent there, if it goes through Tor.
pub(crate) fn is_onion(url: &Url) -> bool {
    url.host_str().is_some_and(|host| host.ends_with(".onion"))
}

/// A client that follows no redirect, and uses no proxy but the given SOCKS5 one.
#[allow(deprecated, reason = "ring, as in paxpay-rpc")]
pub(crate) fn client(proxy: Option<&str>, timeout: Duration) -> Result<Client> {
    // This fails only if a provider has been installed already.
    drop(tokio_rustls::rustls::crypto::ring::default_provider().install_default());
    let mut builder = Client::builder()
        .redirect(Policy::none())
        .no_proxy()
        .timeout(timeout);
    if let Some(proxy) = proxy {
        builder = builder.proxy(Proxy::all(format!("socks5h://{proxy}")).map_err(unreachable)?);
    }
    builder.user_agent("PaxPay").build().map_err(unreachable)
}

/// The error of a call that got no answer, with its deepest cause and without its URL.
pub(crate) fn unreachable(error: reqwest::Error) -> Error {
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |cause| {
        cause.source()
    });
    ErrorKind::Unavailable.because(causes.last().map(ToString::to_string).unwrap_or_default())
}
