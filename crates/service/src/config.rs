//! What the operator tells a service.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;

use paxpay_common::check_text;
use paxpay_sdk::{Error, ErrorKind, Result};
use reqwest::Url;

use crate::web::{base_url, is_onion, is_private, web_url};
use crate::webhooks::signing::WebhookSecret;

const MAX_NAME_BYTES: usize = 100;
const MAX_WEBHOOKS: usize = 8;

/// What protects requests on their way to the service.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Exposure {
    /// Nothing does, so the service listens on loopback alone.
    #[default]
    Loopback,
    /// The service speaks TLS. It reads the two PEM files again when they change.
    Tls {
        /// The certificate, followed by its chain.
        certificate: PathBuf,
        /// The private key.
        key: PathBuf,
    },
    /// A proxy speaks TLS, and the network between it and the service is trusted.
    BehindProxy,
}

/// How a [`Service`](crate::Service) runs.
#[derive(Clone)]
#[non_exhaustive]
pub struct Config {
    /// The address to listen on. The default is `127.0.0.1:7300`.
    pub listen: SocketAddr,
    /// What protects requests. The default allows only loopback.
    pub exposure: Exposure,
    /// The URL at which customers reach the service. The default is the address that it listens on.
    pub public_url: Option<String>,
    /// The shop's name, for the checkout page.
    pub name: Option<String>,
    /// The URLs to which every event is sent.
    pub webhooks: Vec<String>,
    /// What signs the webhooks. They cannot be sent without it.
    pub webhook_secret: Option<WebhookSecret>,
    /// Whether webhooks may go to another machine unencrypted.
    pub allows_plain_webhooks: bool,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            listen: (Ipv4Addr::LOCALHOST, 7300).into(),
            exposure: Exposure::default(),
            public_url: None,
            name: None,
            webhooks: Vec::new(),
            webhook_secret: None,
            allows_plain_webhooks: false,
        }
    }
}

fn invalid(cause: impl Into<String>) -> Error {
    ErrorKind::InvalidInput.because(cause)
}

impl Config {
    /// Refuses whatever would show requests or API keys to the network.
    pub(crate) fn check(&self) -> Result<()> {
        self.name
            .iter()
            .try_for_each(|name| check_text("shop's name", name, MAX_NAME_BYTES))?;
        let is_local = self.listen.ip().is_loopback();
        if !is_local && self.exposure == Exposure::Loopback {
            return Err(invalid(format!(
                "on {} the network could read API keys. Give --tls-cert and --tls-key or, if a proxy speaks \
                 TLS for this service, --behind-proxy",
                self.listen
            )));
        }
        match self
            .public_url
            .as_deref()
            .map(|url| web_url("public URL", url))
            .transpose()?
        {
            Some(url) if !is_private(&url) && !is_onion(&url) => Err(invalid(
                "the public URL must begin with https://, or anyone on the way could change where customers pay",
            )),
            None if !is_local || self.exposure == Exposure::BehindProxy => Err(invalid(
                "give the URL at which customers reach this service, with --public-url",
            )),
            _ => Ok(()),
        }
    }

    /// The URL that checkout pages lie under, for a service that listens on `address`.
    pub(crate) fn public_url(&self, address: SocketAddr) -> Result<String> {
        let scheme = if matches!(self.exposure, Exposure::Tls { .. }) {
            "https"
        } else {
            "http"
        };
        base_url(
            "public URL",
            self.public_url
                .as_deref()
                .unwrap_or(&format!("{scheme}://{address}")),
        )
    }

    pub(crate) fn webhook_urls(&self) -> Result<Vec<Url>> {
        if self.webhooks.len() > MAX_WEBHOOKS {
            return Err(invalid(format!(
                "a service has at most {MAX_WEBHOOKS} webhooks"
            )));
        }
        if !self.webhooks.is_empty() && self.webhook_secret.is_none() {
            return Err(invalid(
                "webhooks need a secret: set PAXPAY_WEBHOOK_SECRET to whsec_ and the output of `openssl rand -base64 32`",
            ));
        }
        let urls = self.webhooks.iter().map(|url| web_url("webhook", url));
        let mut urls = urls.collect::<Result<Vec<_>>>()?;
        if !self.allows_plain_webhooks && !urls.iter().all(is_private) {
            return Err(invalid(
                "a webhook to another machine must begin with https://, since it shows payments. On a network \
                 that you trust, add --plain-webhooks",
            ));
        }
        urls.sort();
        urls.dedup();
        Ok(urls)
    }
}
