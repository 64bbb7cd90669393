//! What validators, proxies, logs and the disk get to see.

use std::collections::HashSet;
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;

use parking_lot::Mutex;
use paxpay_protocol::encode;
use paxpay_rpc::v2;
use paxpay_sdk::{ErrorKind, Payment};
use paxpay_testkit::{Message, Tap};
use prost::Message as _;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use crate::running::{Live, simulating, text};
use crate::support::*;

#[tokio::test]
async fn standard_transfers_have_one_length_and_share_nothing_but_the_networks_constants() {
    let net = scripted_devnet().await;
    let (alice, bob) = alice_and_bob(&net).await;
    net.fund(&bob, amount("1")).await.unwrap();
    net.fund(&bob, amount("90000000")).await.unwrap();
    let mut requests = Vec::new();
    let long = to(&alice, "90000000.5")
        .memo("m".repeat(128))
        .key("k")
        .reply_address(true);
    for (payer, payment) in [
        (&alice, Payment::to(stranger(net.network()), amount("0.01"))),
        (&bob, long),
        (&alice, to(&bob, "3")),
    ] {
        pay(payer, payment).await;
        requests.push(
            whole_log(&*net.members()[0])
                .await
                .pop()
                .unwrap()
                .submission
                .request,
        );
    }
    let lengths: HashSet<_> = requests
        .iter()
        .map(|request| v2::Request::from(request.clone()).encoded_len())
        .collect();
    assert_eq!(lengths.len(), 1);

    // What Alice's two requests have in common, Bob's has too, so nothing marks a wallet.
    let pieces: Vec<HashSet<Vec<u8>>> = requests
        .iter()
        .map(|request| encode(request).windows(24).map(<[u8]>::to_vec).collect())
        .collect();
    let constants: HashSet<_> =
        encode(&(requests[0].circuit_version, requests[0].policy, None::<u8>))
            .windows(20)
            .map(<[u8]>::to_vec)
            .collect();
    for other in &pieces[1..] {
        let mut shared = pieces[0].intersection(other).peekable();
        assert!(shared.peek().is_some() && shared.all(|piece| constants.contains(&piece[4..])));
    }
}

#[tokio::test]
async fn a_scan_asks_the_same_whether_or_not_it_finds_a_payment() {
    let net = scripted_devnet().await;
    let (alice, bob) = alice_and_bob(&net).await;
    pay(&alice, to(&bob, "1")).await;
    let mut traces = Vec::new();
    for key in [bob.viewing_key(), plain_stranger_key(&net)] {
        let trace = Arc::new(Mutex::new(Vec::new()));
        let record = trace.clone();
        let tap = Tap::new(net.transport(), move |validator, message| {
            // The contents come from whichever validator lists them first, so those calls are only counted.
            record.lock().push(match message {
                Message::LogRequest(cursor) => Some((validator, cursor.position)),
                _ => None,
            });
            std::future::ready(Ok(()))
        });
        let watcher = paxpay_sdk::Wallet::watch(net.new_path(), net.network(), &key, PASSPHRASE)
            .await
            .unwrap();
        let found = reopened(&watcher, net.settings().transport(tap))
            .await
            .sync()
            .await
            .unwrap()
            .received
            .len();
        trace.lock().sort_unstable();
        traces.push((found, trace.lock().clone()));
    }
    assert_eq!(
        (traces[0].0, traces[1].0, &traces[0].1),
        (1, 0, &traces[1].1)
    );
}

fn plain_stranger_key(net: &paxpay_testkit::Devnet) -> zeroize::Zeroizing<String> {
    use paxpay_protocol::armor::Armored;
    paxpay_testkit::Factory::newest(net.network().file())
        .key
        .viewing_key()
        .to_text(net.network().id())
        .into()
}

async fn counted_bytes(client: &mut TcpStream) -> std::io::Result<Vec<u8>> {
    let mut bytes = vec![0; client.read_u8().await?.into()];
    client.read_exact(&mut bytes).await.map(|_| bytes)
}

/// One SOCKS5 session with a password. It connects only to `allowed`, the test's own validators.
async fn socks_session(
    mut client: TcpStream,
    allowed: &[String],
    users: &Mutex<Vec<Vec<u8>>>,
) -> std::io::Result<()> {
    client.read_u8().await?;
    counted_bytes(&mut client).await?;
    client.write_all(&[5, 2]).await?;
    client.read_u8().await?;
    let user = counted_bytes(&mut client).await?;
    counted_bytes(&mut client).await?;
    client.write_all(&[1, 0]).await?;
    let mut request = [0; 10];
    client.read_exact(&mut request).await?;
    let target = format!("127.0.0.1:{}", u16::from_be_bytes([request[8], request[9]]));
    assert!(request[..8] == [5, 1, 0, 1, 127, 0, 0, 1] && allowed.contains(&target));
    users.lock().push(user);
    let mut validator = TcpStream::connect(target).await?;
    client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]).await?;
    tokio::io::copy_bidirectional(&mut client, &mut validator)
        .await
        .map(drop)
}

#[tokio::test]
async fn no_connection_goes_around_the_proxy_and_no_two_share_credentials() {
    let mut live = Live::start(false, 1).await;
    let (alice, bob) = (live.wallet("alice").await, live.wallet("bob").await);
    live.mint(&alice, "100").await;
    let proxy = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let users = Arc::new(Mutex::new(Vec::new()));
    let settings = simulating().proxy(proxy.local_addr().unwrap().to_string());
    let seen = users.clone();
    let endpoints = live.network.file().config().endpoints.clone();
    let serving = tokio::spawn(async move {
        let mut sessions = tokio::task::JoinSet::new();
        while let Ok((client, _)) = proxy.accept().await {
            let (seen, endpoints) = (seen.clone(), endpoints.clone());
            sessions.spawn(async move { socks_session(client, &endpoints, &seen).await });
        }
    });
    let hidden = reopened(&alice, settings.clone()).await;
    pay(&hidden, to(&bob, "1")).await;
    pay(&hidden, to(&bob, "1")).await;
    let users = users.lock().clone();
    assert_eq!(
        (users.len(), users.iter().collect::<HashSet<_>>().len()),
        (7, 7),
        "a scan for the first coin, and for each payment a status, a reservation and a submission"
    );

    // With the proxy gone and a listener in the validator's place, nothing may arrive there.
    serving.abort();
    drop(serving.await);
    live.cluster.kill(0).await.unwrap();
    let trap = std::net::TcpListener::bind(&live.network.file().config().endpoints[0]).unwrap();
    trap.set_nonblocking(true).unwrap();
    let hidden = reopened(&alice, settings.timeout(SHORT_TIMEOUT / 3)).await;
    failure(hidden.sync().await, ErrorKind::Unavailable);
    assert!(
        hidden.pay(to(&bob, "1")).await.unwrap().reason.is_some()
            && !hidden.network().health().await.healthy
    );
    assert!(trap.accept().is_err());
}

/// The host name that the next client of a SOCKS5 proxy asks for. The proxy then hangs up.
pub async fn name_asked_of(proxy: &TcpListener) -> String {
    let (mut client, mut head) = (proxy.accept().await.unwrap().0, [0; 4]);
    client.read_u8().await.unwrap();
    counted_bytes(&mut client).await.unwrap();
    client.write_all(&[5, 0]).await.unwrap();
    client.read_exact(&mut head).await.unwrap();
    assert_eq!(head[3], 3, "the client has resolved the name itself");
    String::from_utf8(counted_bytes(&mut client).await.unwrap()).unwrap()
}

#[tokio::test]
async fn the_proxy_resolves_names() {
    let proxy = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let client = paxpay_rpc::GrpcClient::at(
        "localhost:7",
        &[],
        &paxpay_protocol::Bytes([0; 32]),
        Some(&proxy.local_addr().unwrap().to_string()),
    )
    .unwrap();
    let (outcome, asked) = tokio::join!(paxpay_rpc::Link::status(&client), name_asked_of(&proxy));
    assert!(outcome.is_err() && asked == "localhost");
}

#[tokio::test]
async fn w15_real_proofs_no_log_debug_output_or_file_shows_a_secret_amount_memo_or_recipient() {
    let live = Live::start(false, 1).await;
    let (alice, bob) = (live.wallet("alice").await, live.wallet("bob").await);
    live.mint(&alice, "9000000").await;
    let mut command = live.shell.paxpay(&format!(
        "wallet --dir alice pay {} 7654321.98 --memo zanzibar",
        bob.address()
    ));
    let mut output = command.env("PAXPAY_LOG", "trace").output().await.unwrap();
    assert!(output.status.success() && output.stderr.len() > 1000);
    output.stdout.clear();

    let payment = to(&bob, "7654321.98").memo("zanzibar");
    let (report, refused) = (bob.sync().await.unwrap(), alice.pay(payment.clone()).await);
    let request = bob.request(Some(amount("7654321.98")), Some("zanzibar".into()));
    let mut seen = text(&output)
        + &format!(
            "{:?}",
            (
                &alice,
                alice.phrase(),
                alice.history(),
                bob.balance(),
                report,
                refused,
                payment,
                request
            )
        );
    for file in [
        alice.folder().join("wallet.db"),
        bob.folder().join("wallet.db"),
        live.cluster.home(0).join("validator.log"),
    ] {
        seen += &String::from_utf8_lossy(&std::fs::read(file).unwrap());
    }
    let (words, address) = (alice.phrase().unwrap().words(), bob.address().to_string());
    for secret in [
        "zanzibar",
        "7654321",
        &words[..20],
        &address[20..50],
        &alice.viewing_key()[30..60],
        &String::from_utf8_lossy(&765432198u64.to_le_bytes()),
    ] {
        assert!(!seen.contains(secret), "{secret}");
    }
    for path in [
        alice.folder().into(),
        alice.folder().join("wallet.db"),
        live.shell.path("net/issuer.key"),
        live.cluster.home(0).join("validator.key"),
    ] {
        assert_eq!(
            path.metadata().unwrap().permissions().mode() & 0o077,
            0,
            "{path:?}"
        );
    }
}
