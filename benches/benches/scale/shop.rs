//! What a shop's size and its open checkout pages cost, in two processes of `paxpay wallet serve`.

use std::path::Path;
use std::process::Stdio;

use paxpay_sdk::founding::Blueprint;
use paxpay_sdk::{InvoiceTerms, Settings, Wallet};
use paxpay_service::{Scope, ServiceFile};
use paxpay_testkit::{Cluster, dev_keys, find_binary, free_ports};
use rand::seq::SliceRandom;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};
use tokio::task::JoinSet;

use crate::compare::compare;

const ROUNDS: usize = 1001;
const OPEN_PAGES: usize = 1000;

struct Shop {
    process: Child,
    client: reqwest::Client,
    url: String,
    key: String,
    invoices: Vec<String>,
}

impl Shop {
    async fn start(folder: &Path, cluster: &Cluster, count: usize) -> Self {
        let (wallet, _) = Wallet::create(folder, cluster.network(), "bench")
            .await
            .unwrap();
        let mut invoices = Vec::new();
        for order in 0..count {
            let terms = InvoiceTerms::new("12.50".parse().unwrap()).order_id(order.to_string());
            let terms = terms.expires_in(std::time::Duration::from_secs(86_400));
            invoices.push(wallet.create_invoice(terms).await.unwrap().id);
        }
        let (_, key) = ServiceFile::of(&wallet)
            .unwrap()
            .create_key(Scope::Invoices, "", None)
            .unwrap();
        let mut command = Command::new(find_binary("paxpay"));
        command
            .args(["--json", "wallet", "serve", "--listen", "127.0.0.1:0"])
            .kill_on_drop(true);
        command
            .env("PAXPAY_WALLET", folder)
            .env("PAXPAY_PASSPHRASE", "bench")
            .stdout(Stdio::piped());
        let mut process = command.spawn().unwrap();
        let line = BufReader::new(process.stdout.take().unwrap())
            .lines()
            .next_line()
            .await;
        let started: Value = serde_json::from_str(&line.unwrap().unwrap()).unwrap();
        let (client, url) = (
            reqwest::Client::builder().no_proxy().build().unwrap(),
            started["url"].as_str().unwrap().into(),
        );
        let shop = Self {
            process,
            client,
            url,
            key: key.to_string(),
            invoices,
        };
        while shop.show_any().await["stale"] == true {}
        shop
    }

    async fn call(&self, request: reqwest::RequestBuilder) -> String {
        let answer = request.bearer_auth(&self.key).send().await.unwrap();
        answer.error_for_status().unwrap().text().await.unwrap()
    }

    async fn show_any(&self) -> Value {
        let id = self.invoices.choose(&mut rand::thread_rng()).unwrap();
        serde_json::from_str(
            &self
                .call(self.client.get(format!("{}/v1/invoices/{id}", self.url)))
                .await,
        )
        .unwrap()
    }

    async fn create(&self) {
        let terms = format!(
            r#"{{"amount": "12.50", "order_id": "new {}", "expires_in": 900}}"#,
            rand::random::<u64>()
        );
        self.call(
            self.client
                .post(format!("{}/v1/invoices", self.url))
                .body(terms),
        )
        .await;
    }

    /// Opens pages that wait for news as a browser's do, and returns once all of them wait.
    async fn open_pages(&self) -> JoinSet<()> {
        let mut pages = JoinSet::new();
        for _ in 0..OPEN_PAGES {
            let url = format!(
                "{}?seen=open-0.00-0",
                self.show_any().await["checkout_url"].as_str().unwrap()
            );
            let client = self.client.clone();
            pages.spawn(async move {
                while client.get(&url).send().await.unwrap().text().await.is_ok() {}
            });
        }
        let all_wait = format!("paxpay_shop_open_pages {OPEN_PAGES}\n");
        while !self
            .call(self.client.get(format!("{}/metrics", self.url)))
            .await
            .contains(&all_wait)
        {}
        pages
    }
}

/// `PAXPAY_INVOICES` chooses another size than 100,000.
#[allow(deprecated, reason = "ring, as in paxpay-rpc")]
pub async fn run() {
    drop(tokio_rustls::rustls::crypto::ring::default_provider().install_default());
    let maximum = getrlimit(Resource::Nofile).maximum;
    setrlimit(
        Resource::Nofile,
        Rlimit {
            current: maximum,
            maximum,
        },
    )
    .unwrap();
    let count = std::env::var("PAXPAY_INVOICES").map_or(100_000, |count| count.parse().unwrap());
    let (folder, mut blueprint) = (tempfile::tempdir().unwrap(), Blueprint::newest());
    blueprint.base_port = free_ports(4).unwrap();
    dev_keys::found(&blueprint, &[], folder.path(), &Settings::default()).unwrap();
    let cluster = Cluster::start(folder.path()).await.unwrap();
    let large = Shop::start(&folder.path().join("large"), &cluster, count).await;
    let small = Shop::start(&folder.path().join("small"), &cluster, 1000).await;
    let _pages = large.open_pages().await;

    println!("a shop with 1000 invoices, and one with {count} and {OPEN_PAGES} open pages");
    let shops = [&small, &large];
    compare("showing an invoice", ROUNDS, shops, async |shop: &Shop| {
        drop(shop.show_any().await)
    })
    .await;
    compare("creating an invoice", ROUNDS / 5, shops, Shop::create).await;
    let [small, large] =
        shops.map(|shop| paxpay_bench::peak_memory_mb(shop.process.id().unwrap()).unwrap());
    println!("peak memory: {small} MB and {large} MB");
}
