//! A shop's service, and the machine that pays its refunds, on a devnet. Both speak HTTP on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::LazyLock;

use paxpay_sdk::{InvoiceTerms, PaymentRequest, Wallet};
use paxpay_service::{Config, Scope, Service, ServiceFile, fetch_refunds};
use paxpay_testkit::Devnet;
use serde_json::Value;
use tokio::runtime::Runtime;

struct Shop {
    runtime: Runtime,
    _net: Devnet,
    wallet: Wallet,
    address: SocketAddr,
    api_key: String,
    /// The words of an input that stand for values which no fuzzer could guess, and those values.
    names: Vec<(&'static str, String)>,
    /// Where a service that is not to be trusted listens.
    impostor: TcpListener,
}

static SHOP: LazyLock<Shop> = LazyLock::new(|| Shop::start().unwrap());

/// The path of the checkout page of the invoice in an answer, if that has one.
fn page_in(answer: &str) -> Option<String> {
    let invoice: Value = serde_json::from_str(answer.split_once("\r\n\r\n")?.1).ok()?;
    let token = invoice["checkout_url"].as_str()?.rsplit_once('/')?.1;
    Some(format!("/pay/{token}"))
}

impl Shop {
    /// The shop has one invoice that is paid, and one that is not.
    fn start() -> paxpay_sdk::Result<Self> {
        let (runtime, plenty) = (Runtime::new()?, "1000000".parse()?);
        let plain = Devnet::builder().blueprint(|blueprint| {
            (blueprint.regulated, blueprint.validators) = (false, 1);
        });
        let net = runtime.block_on(plain.simulated_proofs().start())?;
        let (wallet, service, names) = runtime.block_on(async {
            let (wallet, customer) = (net.wallet().await?, net.funded_wallet(plenty).await?);
            let paid = wallet.create_invoice(InvoiceTerms::new(plenty)).await?;
            let unpaid = wallet.create_invoice(InvoiceTerms::new(plenty)).await?;
            let payment = paid.uri.parse::<PaymentRequest>()?.payment(None)?;
            let sent = customer.pay(payment.reply_address(true)).await?;
            wallet.sync().await?;
            let mut config = Config::default();
            config.listen.set_port(0);
            let names = vec![
                ("$INVOICE", paid.id),
                ("$UNPAID", unpaid.id),
                ("$PAYMENT", sent.id.to_string()),
                ("$ADDRESS", customer.address().to_string()),
            ];
            let service = Service::bind(wallet.clone(), config).await?;
            Ok::<_, paxpay_sdk::Error>((wallet, service, names))
        })?;
        let (_, api_key) = ServiceFile::of(&wallet)?.create_key(Scope::Pay, "", Some(plenty))?;
        let address = service.address();
        runtime.spawn(async { service.run(std::future::pending()).await.unwrap() });
        let mut shop = Self {
            runtime,
            _net: net,
            wallet,
            address,
            api_key: api_key.to_string(),
            names,
            impostor: TcpListener::bind("127.0.0.1:0")?,
        };
        let invoice = shop.call(&shop.with_values("GET /v1/invoices/$INVOICE -"));
        shop.names.push(("$PAGE", page_in(&invoice).unwrap()));
        Ok(shop)
    }

    fn with_values(&self, input: &str) -> String {
        let fill = |text: String, (name, value): &(&str, String)| text.replace(name, value);
        self.names.iter().fold(input.into(), fill)
    }

    /// Makes the call `METHOD PATH IDEMPOTENCY_KEY [BODY]`, and returns the whole answer. The request is written
    /// by hand, since an HTTP client would refuse or mend a wrong one, and could take a path for another host.
    fn call(&self, call: &str) -> String {
        let mut words = call.splitn(4, ' ');
        let [method, path, key] = [(); 3].map(|()| words.next().unwrap_or("").replace('\n', ""));
        let (body, api_key) = (words.next().unwrap_or(""), &self.api_key);
        let request = format!(
            "{method} {path} HTTP/1.1\r\nHost: shop\r\nConnection: close\r\nAuthorization: Bearer {api_key}\r\n\
             Idempotency-Key: {key}\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        );
        let (mut stream, mut answer) = (TcpStream::connect(self.address).unwrap(), String::new());
        // The service may hang up on a bad request before it has read all of it.
        drop(stream.write_all(request.as_bytes()));
        drop(stream.read_to_string(&mut answer));
        assert!(!answer.starts_with("HTTP/1.1 500"), "{answer}");
        answer
    }

    /// How many refunds the wallet finds due, if its service answers with this body.
    fn refunds_due_by(&self, body: &str) -> usize {
        let url = format!("http://{}", self.impostor.local_addr().unwrap());
        let serve = || {
            let mut stream = self.impostor.accept().unwrap().0;
            let mut head = BufReader::new(&stream).lines().map(Result::unwrap);
            head.find(String::is_empty);
            write!(stream, "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n{body}").unwrap();
        };
        let refunds = std::thread::scope(|scope| {
            scope.spawn(serve);
            self.runtime
                .block_on(fetch_refunds(&self.wallet, &url, &self.api_key))
        });
        refunds.into_iter().flatten().flatten().count()
    }

    /// Returns whether the input was accepted.
    fn take(&self, input: &str) -> bool {
        let input = self.with_values(input);
        if let Some(body) = input.strip_prefix("ANSWER ") {
            return self.refunds_due_by(body) > 0;
        }
        let answer = self.call(&input);
        if let Some(page) = page_in(&answer) {
            assert!(
                self.call(&format!("GET {page}"))
                    .starts_with("HTTP/1.1 200")
            );
            self.call(&format!("GET {page}/qr.svg"));
        }
        answer.starts_with("HTTP/1.1 2")
    }
}

/// A call to a shop's service or, after `ANSWER`, a service's list of refunds. `shop-calls.txt` has examples.
/// No call may be answered with status 500, and each invoice in an answer must have a checkout page.
pub fn shop(input: &[u8]) {
    SHOP.take(String::from_utf8_lossy(input).trim_end());
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A fuzzer that starts from refused calls would never get far.
    #[test]
    fn the_service_accepts_each_call_that_the_fuzzer_starts_from() {
        // A static is never dropped, so the fuzzer's shop would leave its wallets behind.
        let shop = Shop::start().unwrap();
        for call in include_str!("../shop-calls.txt").lines() {
            assert!(shop.take(call), "{call}");
        }
        assert!(!shop.take("POST /v1/invoices - {}") && !shop.take("ANSWER {}"));
    }
}
