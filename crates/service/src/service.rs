//! Puts the parts of a service together, and runs them.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS,
};
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::map_response_with_state;
use axum::response::Response;
use paxpay_sdk::{ErrorKind, Result, Wallet};
use tokio::net::TcpListener;
use tokio::task::JoinSet;

use crate::config::{Config, Exposure};
use crate::failure::Failure;
use crate::file::ServiceFile;
use crate::listener::{Listener, Tls};
use crate::shop::Shop;
use crate::webhooks::sending::Sender;
use crate::{api, checkout, following, monitoring};

/// A page runs and loads only the service's own files, sends nothing elsewhere, and cannot be framed.
const CONTENT_POLICY: &str = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; \
                              connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

/// A service that has its socket, and is ready to run.
pub struct Service {
    shop: Arc<Shop>,
    address: SocketAddr,
    listener: Listener,
    routes: Router,
    webhooks: Option<Sender>,
}

async fn finish_answer(State(shop): State<Arc<Shop>>, mut answer: Response) -> Response {
    shop.answers
        .get_or_create(&[("status", answer.status().as_str().into())])
        .inc();
    let headers = [
        (CONTENT_SECURITY_POLICY, CONTENT_POLICY),
        (CACHE_CONTROL, "no-store"),
        // A checkout page's address is its secret.
        (REFERRER_POLICY, "no-referrer"),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    answer
        .headers_mut()
        .extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
    answer
}

fn routes(shop: &Arc<Shop>, webhooks: Vec<String>) -> Router {
    api::routes(shop.public_url())
        .merge(checkout::routes())
        .merge(monitoring::routes(webhooks))
        .fallback(async || {
            Failure::from(ErrorKind::NotFound.because("there is no such call; see /openapi.json"))
        })
        .method_not_allowed_fallback(async || {
            Failure::invalid(
                StatusCode::METHOD_NOT_ALLOWED,
                "that path does not take this method",
            )
        })
        .layer(map_response_with_state(shop.clone(), finish_answer))
        .with_state(shop.clone())
}

impl Service {
    /// Checks the configuration, opens the service's file, and starts to listen. The validators need not be
    /// reachable.
    pub async fn bind(wallet: Wallet, config: Config) -> Result<Self> {
        config.check()?;
        wallet.network().expect_route().await?;
        let urls = config.webhook_urls()?;
        let tls = match &config.exposure {
            Exposure::Tls { certificate, key } => {
                Some(Tls::read([certificate.clone(), key.clone()])?)
            }
            _ => None,
        };
        let cannot_listen = |cause| {
            ErrorKind::InvalidInput.because(format!("cannot listen on {}: {cause}", config.listen))
        };
        let socket = TcpListener::bind(config.listen)
            .await
            .map_err(cannot_listen)?;
        let (address, settings, has_webhooks) = (
            socket.local_addr()?,
            wallet.network().settings().clone(),
            !urls.is_empty(),
        );
        let names: Vec<String> = urls.iter().map(ToString::to_string).collect();
        let receivers = names.clone();
        let open = move || {
            let file = ServiceFile::of(&wallet)?;
            // The cursor must be stored before the first sync, or that sync's events would count as old.
            if has_webhooks {
                file.outbox_cursor()?;
                file.resume(&receivers)?;
            }
            Ok(file)
        };
        let shop = Arc::new(Shop::new(
            settings.offload(open).await?,
            config.name.clone(),
            config.public_url(address)?,
        ));
        let secret = config.webhook_secret.filter(|_| has_webhooks);
        Ok(Self {
            routes: routes(&shop, names),
            webhooks: secret.map(|secret| Sender::new(urls, secret)).transpose()?,
            listener: Listener {
                socket,
                tls,
                exposure: config.exposure,
            },
            address,
            shop,
        })
    }

    /// The address that the service listens on.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The URL at which customers reach the service.
    pub fn url(&self) -> &str {
        self.shop.public_url()
    }

    /// Serves until `stop` ends, and then finishes the requests under way. Dropping the future, or killing the
    /// process, loses nothing either.
    pub async fn run(self, stop: impl Future<Output = ()>) -> Result<()> {
        let (shop, mut tasks) = (self.shop, JoinSet::new());
        tasks.spawn(following::follow(shop.clone()));
        self.webhooks
            .into_iter()
            .for_each(|sender| drop(tasks.spawn(sender.run(shop.clone()))));
        let serving = self.listener.serve(self.routes, shop.stopping.subscribe());
        let stopping = async {
            let outcome = tokio::select! {
                () = stop => Ok(()),
                // A service that no longer sees payments must not look as if it did.
                Some(Err(cause)) = tasks.join_next() => Err(ErrorKind::Internal.because(cause.to_string())),
            };
            shop.stopping.send_replace(true);
            outcome
        };
        tokio::join!(serving, stopping).1
    }
}
