//! A running service, a client of its API, and a receiver of its webhooks.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;

use axum::http::{HeaderMap, StatusCode};
use parking_lot::Mutex;
use paxpay_sdk::{PaymentRequest, Sent, Wallet};
use paxpay_service::{Config, Scope, Service, ServiceFile};
use paxpay_testkit::free_ports;
use reqwest::{Client, Method};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::TcpListener;
use tokio::process::Child;
use tokio::task::JoinSet;

use crate::running::Live;
use crate::support::*;

pub const SECRET: &str = "whsec_MDEyMzQ1Njc4OWFiY2RlZmdoaWprbG1ub3BxcnN0dXY=";

pub fn checkout_root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

#[allow(deprecated, reason = "ring, as in paxpay-rpc")]
pub fn http() -> reqwest::ClientBuilder {
    drop(tokio_rustls::rustls::crypto::ring::default_provider().install_default());
    Client::builder()
        .no_proxy()
        .redirect(reqwest::redirect::Policy::none())
}

#[derive(Clone)]
pub struct Api {
    pub url: String,
    pub key: String,
    client: Client,
}

impl Api {
    pub fn new(url: &str, key: &str) -> Self {
        let client = http().pool_max_idle_per_host(0).build().unwrap();
        Self {
            url: url.into(),
            key: key.into(),
            client,
        }
    }

    pub fn with_key(&self, key: &str) -> Self {
        Self {
            key: key.into(),
            ..self.clone()
        }
    }

    /// The status and the JSON of the answer to a call such as `GET /v1/balance`, or 0 if there is none.
    pub async fn ask(
        &self,
        call: &str,
        idempotency_key: Option<&str>,
        body: impl ToString,
    ) -> (u16, Value) {
        let (method, path) = call.split_once(' ').unwrap();
        let request = self.client.request(
            Method::from_bytes(method.as_bytes()).unwrap(),
            format!("{}{path}", self.url),
        );
        let request = idempotency_key.into_iter().fold(request, |request, key| {
            request.header("idempotency-key", key)
        });
        let answer = async {
            let answer = request
                .bearer_auth(&self.key)
                .body(body.to_string())
                .send()
                .await?;
            let (status, text) = (answer.status().as_u16(), answer.text().await?);
            reqwest::Result::Ok((
                status,
                serde_json::from_str(&text).unwrap_or(Value::String(text)),
            ))
        };
        answer.await.unwrap_or_default()
    }

    pub async fn get(&self, path: &str) -> Value {
        let (status, answer) = self.ask(&format!("GET {path}"), None, "").await;
        assert_eq!(status, 200, "{path}: {answer}");
        answer
    }

    pub async fn invoice(&self, terms: Value) -> Value {
        let (status, invoice) = self.ask("POST /v1/invoices", None, terms).await;
        assert_eq!(status, 200, "{invoice}");
        invoice
    }

    pub async fn refund(&self, invoice: &Value, key: &str, body: Value) -> (u16, Value) {
        self.ask(
            &format!("POST /v1/invoices/{}/refunds", field(invoice, "id")),
            Some(key),
            body,
        )
        .await
    }

    pub async fn until(&self, invoice: &Value, key: &str, value: &str) {
        let path = format!("/v1/invoices/{}", field(invoice, "id"));
        eventually(async || self.get(&path).await[key] == value).await;
    }

    pub async fn until_ready(&self) {
        eventually(async || self.ask("GET /readyz", None, "").await.0 == 200).await;
    }
}

pub fn field<'a>(value: &'a Value, key: &str) -> &'a str {
    value[key].as_str().unwrap()
}

/// The status and the error code of an answer.
pub fn refused((status, answer): (u16, Value)) -> String {
    format!(
        "{status} {}",
        answer["error"]["code"].as_str().unwrap_or_default()
    )
}

pub fn new_key(wallet: &Wallet, scope: Scope, cap: Option<&str>) -> String {
    ServiceFile::of(wallet)
        .unwrap()
        .create_key(scope, "", cap.map(amount))
        .unwrap()
        .1
        .to_string()
}

/// Pays a request in full, or a part of it, with a reply address.
pub async fn pay_request(payer: &Wallet, uri: &str, part: Option<&str>) -> Sent {
    let request: PaymentRequest = uri.parse().unwrap();
    let request = if part.is_some() {
        request.again().unwrap()
    } else {
        request
    };
    pay(
        payer,
        request
            .payment(part.map(amount))
            .unwrap()
            .reply_address(true),
    )
    .await
}

/// A service in this process, which stops when this is dropped.
pub struct InProcess {
    pub api: Api,
    _task: JoinSet<()>,
}

pub fn any_port() -> Config {
    let mut config = Config::default();
    config.listen.set_port(0);
    config
}

type Header = [(&'static str, &'static str); 1];

impl InProcess {
    /// Its client has an `invoices` key.
    pub async fn start(wallet: &Wallet, config: Config) -> Self {
        let (service, mut task) = (
            Service::bind(wallet.clone(), config).await.unwrap(),
            JoinSet::new(),
        );
        let api = Api::new(service.url(), &new_key(wallet, Scope::Invoices, None));
        task.spawn(async { service.run(std::future::pending()).await.unwrap() });
        Self { api, _task: task }
    }
}

/// `paxpay wallet serve` on a watch-only copy of a shop's wallet, with an `invoices` key.
pub struct Served {
    pub api: Api,
    arguments: Vec<String>,
    process: Option<Child>,
}

impl Served {
    pub async fn start(live: &Live, shop: &Wallet, more: &[&str]) -> Self {
        Wallet::watch(
            live.shell.path("web"),
            &live.network,
            &shop.viewing_key(),
            PASSPHRASE,
        )
        .await
        .unwrap();
        let key = live
            .shell
            .run("wallet --dir web api-key create --scope invoices")
            .await;
        let listen = format!("127.0.0.1:{}", free_ports(1).unwrap());
        let mut served = Self {
            api: Api::new(&format!("http://{listen}"), field(&key, "key")),
            arguments: ["--listen", &listen]
                .iter()
                .chain(more)
                .map(ToString::to_string)
                .collect(),
            process: None,
        };
        served.restart(live).await;
        served.api.until_ready().await;
        served
    }

    pub async fn kill(&mut self) {
        if let Some(mut process) = self.process.take() {
            process.kill().await.unwrap();
        }
    }

    pub async fn restart(&mut self, live: &Live) {
        self.kill().await;
        let mut command = live.shell.paxpay("--timeout 2 wallet --dir web serve");
        command
            .args(&self.arguments)
            .env("PAXPAY_WEBHOOK_SECRET", SECRET)
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let mut process = command.spawn().unwrap();
        let line = BufReader::new(process.stdout.take().unwrap())
            .lines()
            .next_line()
            .await
            .unwrap()
            .unwrap();
        assert_eq!(
            serde_json::from_str::<Value>(&line).unwrap()["url"],
            json!(self.api.url),
            "{line}"
        );
        self.process = Some(process);
    }
}

/// What a [`Receiver`] has been sent, and how it answers.
#[derive(Default)]
pub struct Inbox {
    /// The `webhook-id` and the body of each request that was answered with 200.
    pub accepted: Vec<(String, Value)>,
    /// The answers for the next requests, last first. The default is 200.
    pub answers: Vec<(StatusCode, Option<Header>)>,
    pub paths: Vec<String>,
}

/// A receiver of webhooks, which checks each by the specification's own library.
pub struct Receiver {
    port: u16,
    pub inbox: Arc<Mutex<Inbox>>,
    task: JoinSet<()>,
}

impl Receiver {
    pub async fn start() -> Self {
        let mut receiver = Self {
            port: free_ports(1).unwrap(),
            inbox: Arc::default(),
            task: JoinSet::new(),
        };
        receiver.restart().await;
        receiver
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}/hook", self.port)
    }

    /// Closes the socket, and every connection in the middle of whatever it is doing.
    pub async fn kill(&mut self) {
        self.task.shutdown().await;
    }

    pub async fn restart(&mut self) {
        self.kill().await;
        let (inbox, socket) = (
            self.inbox.clone(),
            TcpListener::bind(("127.0.0.1", self.port)).await.unwrap(),
        );
        let receive = async move |uri: axum::http::Uri, headers: HeaderMap, body: String| {
            standardwebhooks::Webhook::new(SECRET)
                .unwrap()
                .verify(body.as_bytes(), &headers)
                .unwrap();
            let mut inbox = inbox.lock();
            inbox.paths.push(uri.path().into());
            let (status, header) = inbox.answers.pop().unwrap_or_default();
            if status == StatusCode::OK {
                let id = headers["webhook-id"].to_str().unwrap().into();
                inbox
                    .accepted
                    .push((id, serde_json::from_str(&body).unwrap()));
            }
            (status, header, "")
        };
        let service =
            hyper_util::service::TowerToHyperService::new(axum::Router::new().fallback(receive));
        self.task.spawn(async move {
            let mut connections = JoinSet::new();
            loop {
                let stream = hyper_util::rt::TokioIo::new(socket.accept().await.unwrap().0);
                connections.spawn(
                    hyper::server::conn::http1::Builder::new()
                        .serve_connection(stream, service.clone()),
                );
            }
        });
    }

    /// The types of the events that have arrived, sorted.
    pub fn types(&self) -> Vec<String> {
        let mut types = Vec::from_iter(
            self.inbox
                .lock()
                .accepted
                .iter()
                .map(|(_, event)| field(event, "type").into()),
        );
        types.sort();
        types
    }
}
