//! Proving with helpers, honest and not.

use std::sync::Arc;

use ark_bw6_761::G1Affine;
use ark_ec::{AffineRepr, CurveGroup};
use parking_lot::Mutex;
use paxpay_cli::helper::{Work, Worker};
use paxpay_protocol::Bytes;
use paxpay_rpc::TlsKey;
use paxpay_rpc::helper::{SumRequest, call, sum_request};
use paxpay_sdk::{ErrorKind, Helper, Network, Payment, Result, Settings, Wallet};
use paxpay_snark::Proof;
use paxpay_snark::shared::Share;
use paxpay_testkit::{Devnet, dev_keys};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

use crate::poisoned_key::poison;
use crate::support::*;

type Tamper = fn(Vec<u8>) -> Vec<u8>;

/// A real helper, which notes each share and may change its answer.
struct Watched {
    worker: Worker,
    shares: Mutex<Vec<Vec<u8>>>,
    tamper: Mutex<Tamper>,
}

#[async_trait::async_trait]
impl Work for Watched {
    async fn sum(&self, key_hash: Bytes<32>, share: Share) -> Result<Vec<u8>> {
        self.shares.lock().push(match &share {
            Share::Seed(seed) => seed.to_vec(),
            Share::Values(values) => values.to_vec(),
        });
        let sums = self.worker.sum(key_hash, share).await?;
        Ok(self.tamper.lock()(sums))
    }
}

struct Running {
    work: Arc<Watched>,
    endpoint: String,
    pin: Bytes<32>,
    _task: JoinSet<std::convert::Infallible>,
}

impl Running {
    async fn start(net: &Devnet) -> Self {
        let settings = Settings::default()
            .transport(net.transport())
            .key_folder(dev_keys::folder());
        let work = Arc::new(Watched {
            worker: Worker::new(
                Network::from_text(net.network().file().text(), settings)
                    .await
                    .unwrap(),
            ),
            shares: Mutex::default(),
            tamper: Mutex::new(|sums| sums),
        });
        let socket = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let endpoint = socket.local_addr().unwrap().to_string();
        let tls = TlsKey::from_pem(&TlsKey::generate(&endpoint).unwrap()).unwrap();
        let (pin, mut task) = (tls.pin(), JoinSet::new());
        task.spawn(paxpay_cli::helper::serve(socket, tls, work.clone()));
        Self {
            work,
            endpoint,
            pin,
            _task: task,
        }
    }

    fn name(&self) -> Helper {
        format!("{}@{}", self.pin, self.endpoint).parse().unwrap()
    }
}

async fn helped(net: &Devnet, wallet: &Wallet, helpers: [Helper; 2]) -> Wallet {
    let settings = Settings::default().transport(net.transport());
    reopened(wallet, helpers.into_iter().fold(settings, Settings::helper)).await
}

fn with_c_moved(sums: Vec<u8>, by: G1Affine) -> Vec<u8> {
    let mut points = Proof::from_bytes(&sums.try_into().unwrap())
        .unwrap()
        .to_ark();
    points.c = (points.c + by).into_affine();
    Proof::from_ark(&points).unwrap().to_bytes().into()
}

#[tokio::test]
async fn attack_27_a_wrong_sum_is_never_sent_and_loses_nothing_real_proofs() {
    let net = plain_devnet().await;
    let (honest, liar) = (Running::start(&net).await, Running::start(&net).await);
    let alice = net.funded_wallet(amount("100")).await.unwrap();
    let alice = helped(&net, &alice, [honest.name(), liar.name()]).await;
    let payment = Payment::to(stranger(net.network()), amount("42")).key("the same each time");

    let lies: [(Tamper, &str, bool); 3] = [
        (
            |sums| with_c_moved(sums, poison()),
            "outside its group",
            true,
        ),
        (|sums| sums[1..].into(), "not three points", true),
        (
            |sums| with_c_moved(sums, G1Affine::generator()),
            "a wrong sum",
            false,
        ),
    ];
    for (tamper, cause, is_named_alone) in lies {
        *liar.work.tamper.lock() = tamper;
        let message = failure(alice.pay(payment.clone()).await, ErrorKind::Helper);
        for expected in [cause, &liar.endpoint, "Nothing was sent"] {
            assert!(message.contains(expected), "{message}");
        }
        assert_eq!(
            message.contains(&honest.endpoint),
            !is_named_alone,
            "{message}"
        );
        assert_eq!(synced(&alice).await, "100.00");
    }
    assert_only_mints_are_logged(&net).await;

    *liar.work.tamper.lock() = |sums| sums;
    pay(&alice, payment).await;
    assert_eq!(synced(&alice).await, "58.00");
    // No attempt gave either helper anything that another did.
    let (seeds, values) = (honest.work.shares.lock(), liar.work.shares.lock());
    assert!(values.len() == 4 && seeds.iter().all(|seed| seed.len() == 32));
    let pieces: Vec<_> = seeds
        .iter()
        .chain(&*values)
        .flat_map(|share| share.chunks(48))
        .collect();
    assert_eq!(
        std::collections::HashSet::<_>::from_iter(&pieces).len(),
        pieces.len()
    );
}

#[tokio::test]
async fn a_helper_with_another_key_gets_no_share_and_one_that_is_down_is_named() {
    let net = plain_devnet().await;
    let (impostor, gone) = (Running::start(&net).await, Running::start(&net).await);
    let wrongly_pinned: Helper = format!("{}@{}", Bytes([7; 32]), impostor.endpoint)
        .parse()
        .unwrap();
    let (down, down_endpoint) = (gone.name(), gone.endpoint.clone());
    drop(gone);
    // It accepts connections and never speaks, so the other helper's failure is the one reported.
    let socket = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let silent: Helper = format!("{}@{}", Bytes([8; 32]), socket.local_addr().unwrap())
        .parse()
        .unwrap();

    let alice = net.funded_wallet(amount("100")).await.unwrap();
    for (helper, endpoint, cause) in [
        (wrongly_pinned, &impostor.endpoint, "not pinned"),
        (down, &down_endpoint, "refused"),
    ] {
        let alice = helped(&net, &alice, [silent.clone(), helper]).await;
        let message = failure(
            alice
                .pay(Payment::to(stranger(net.network()), amount("1")))
                .await,
            ErrorKind::Helper,
        );
        assert!(
            message.contains(endpoint) && message.contains(cause),
            "{message}"
        );
        assert_eq!(synced(&alice).await, "100.00");
    }
    assert!(impostor.work.shares.lock().is_empty());
}

#[tokio::test]
async fn a_choice_of_helpers_that_would_show_one_the_witness_is_refused() {
    let net = plain_devnet().await;
    let helper = |pin: u8, port: u8| {
        format!(" {}@helper.example:{port}\n", Bytes([pin; 32]))
            .parse::<Helper>()
            .unwrap()
    };
    let choices = [
        (vec![helper(1, 1)], "at least two"),
        (vec![helper(1, 1), helper(1, 2)], "named twice"),
        (
            vec![helper(1, 1), helper(2, 2), helper(3, 1)],
            "named twice",
        ),
        (
            (1..=9).map(|number| helper(number, number)).collect(),
            "at most 8",
        ),
    ];
    for (helpers, cause) in choices {
        let settings = helpers.into_iter().fold(net.settings(), Settings::helper);
        let message = failure(
            Network::from_text(net.network().file().text(), settings).await,
            ErrorKind::InvalidInput,
        );
        assert!(message.contains(cause), "{message}");
    }
    let without_port = format!("{}@helper.example", Bytes([1; 32]));
    for (text, cause) in [
        ("helper.example:1", "no pin"),
        ("12@helper.example:1", "64 hexadecimal"),
        (&without_port, "host and port"),
    ] {
        assert!(failure(text.parse::<Helper>(), ErrorKind::InvalidInput).contains(cause));
    }
}

#[tokio::test]
async fn a_helper_refuses_what_is_malformed_or_past_its_limits_and_serves_on() {
    let net = plain_devnet().await;
    let helper = Running::start(&net).await;
    let known = net
        .network()
        .file()
        .config()
        .circuits
        .iter()
        .find(|keys| keys.name == "mint")
        .unwrap()
        .proving_key_hash
        .0;
    let ask = async |hash: &[u8], share| {
        let request = SumRequest {
            proving_key_hash: hash.into(),
            share,
        };
        call(&helper.endpoint, helper.pin, None, request).await
    };
    let seed = |length| Some(sum_request::Share::Seed(vec![1; length]));
    let values = |length| Some(sum_request::Share::Values(vec![0; length]));
    let cases = [
        (&known[..], None, "it needs"),
        (&known[..], seed(31), "it needs"),
        (&known[1..], seed(32), "it needs"),
        (&[0; 32], seed(32), "no such proving key"),
        (&known[..], values(48), "does not fit"),
    ];
    for (hash, share, cause) in cases {
        let message = ask(hash, share).await.unwrap_err();
        assert!(message.contains(cause), "{message}");
    }
    let seen = helper.work.shares.lock().len();
    assert!(ask(&known, values(33 << 20)).await.is_err());
    assert_eq!(helper.work.shares.lock().len(), seen);

    let mut idle = Vec::new();
    eventually(async || {
        idle.push(TcpStream::connect(&helper.endpoint).await.unwrap());
        !ask(&known, None).await.unwrap_err().contains("it needs")
    })
    .await;
    assert!(idle.len() <= 16);
    drop(idle);
    eventually(async || ask(&known, seed(32)).await.is_ok()).await;
}
