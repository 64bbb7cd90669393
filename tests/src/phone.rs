//! The wallet that Kotlin and Swift get, and what a small device needs of the SDK.

use std::sync::Arc;

use paxpay_mobile as mobile;
use paxpay_mobile::{Amount, Cancellation, PaxPayError};
use paxpay_protocol::Version;
use paxpay_sdk::{Admission, ErrorKind, Issuer, Unlock, Wallet};
use paxpay_testkit::Devnet;

use crate::running::Live;
use crate::support::*;

fn key(seed: u8) -> Vec<u8> {
    (seed..seed + 32).collect()
}

#[tokio::test]
async fn a_key_locks_a_wallet_in_place_of_a_passphrase_and_the_two_can_be_swapped() {
    let (net, key) = (devnet().await, |seed| Unlock::key(&key(seed)).unwrap());
    let folder = net.new_path();
    let (wallet, _) = Wallet::create(&folder, net.network(), key(1))
        .await
        .unwrap();
    let open = |unlock: Unlock| Wallet::open_with(&folder, unlock, net.settings());
    assert_eq!(open(key(1)).await.unwrap().address(), wallet.address());
    for wrong in [key(2), "".into()] {
        failure(open(wrong).await, ErrorKind::WrongPassphrase);
    }
    wallet.change_passphrase("for the desktop").await.unwrap();
    failure(open(key(1)).await, ErrorKind::WrongPassphrase);
    open("for the desktop".into()).await.unwrap();

    assert!(failure(Unlock::key(&[1, 2, 3]), ErrorKind::InvalidInput).contains("32 bytes"));
    assert!(failure(Unlock::key(&[0; 32]), ErrorKind::InvalidInput).contains("not random"));
    assert_eq!(format!("{:?}", key(1)), "Unlock { .. }");
}

/// A wallet that makes real proofs, and has the memory for standard transfers alone.
async fn small_device(net: &Devnet, wallet: &Wallet) -> Wallet {
    let keys = net
        .network()
        .file()
        .current_keys(Version::NEWEST, "standard")
        .unwrap();
    let megabytes = paxpay_snark::memory_to_prove(keys.proving_key_bytes) / 1_000_000 + 1;
    reopened(wallet, net.settings().proof_memory_mb(megabytes as u32)).await
}

#[tokio::test]
async fn real_proofs_keep_to_the_memory_that_the_settings_allow() {
    let net = Devnet::builder().blueprint(|blueprint| blueprint.regulated = false);
    let net = net.start().await.unwrap();
    let (alice, bob) = (
        holder_of(&net, &["1"; 6]).await,
        net.wallet().await.unwrap(),
    );
    let rows = || Vec::from_iter(["1", "2"].map(|memo| to(&bob, "0.10").memo(memo)));
    assert_eq!(alice.plan(to(&bob, "6")).await.unwrap().proofs(), 2);

    let small = small_device(&net, &alice).await;
    assert_eq!(small.plan(to(&bob, "6")).await.unwrap().proofs(), 5);
    let payout = small.pay_many(&rows(), None).await.unwrap();
    assert!(payout.rows[0].id != payout.rows[1].id);
    assert_eq!(synced(&bob).await, "0.20");

    let tiny = reopened(&alice, net.settings().proof_memory_mb(10)).await;
    let cause = failure(tiny.pay(to(&bob, "1")).await, ErrorKind::InvalidInput);
    assert!(cause.contains("the settings allow 10") && cause.contains("Nothing was sent"));
    assert_eq!(synced(&tiny).await, "5.80");
}

fn settings(live: &Live, name: &str) -> mobile::Settings {
    let path = |name| live.shell.path(name).to_str().unwrap().to_owned();
    mobile::Settings {
        folder: path(name),
        cache_folder: path("net/keys"),
        proxy: None,
        helpers: Vec::new(),
        proof_memory_mb: 450,
        timeout_seconds: None,
        progress: None,
    }
}

/// The calls are awaited with no tokio runtime around them, as Kotlin and Swift do.
fn foreign<T: Send>(call: impl Future<Output = T> + Send) -> T {
    std::thread::scope(|scope| {
        scope
            .spawn(|| futures::executor::block_on(call))
            .join()
            .unwrap()
    })
}

#[tokio::test(flavor = "multi_thread")]
async fn real_proofs_a_phone_pays_an_invoice_once_and_is_restored() {
    let live = Live::start(true, 4).await;
    let (file, unlock) = (
        live.network.file().text(),
        Arc::new(mobile::Unlock::key(key(7)).unwrap()),
    );
    let create = |name| {
        foreign(mobile::create_wallet(
            settings(&live, name),
            file.into(),
            unlock.clone(),
            None,
        ))
    };
    let (phone, shop) = (create("phone").unwrap(), create("shop").unwrap());
    assert!(matches!(
        create("phone"),
        Err(PaxPayError::AlreadyExists(_))
    ));
    let (address, regulator) = (phone.address().parse().unwrap(), live.regulator().await);
    let issuer = Issuer::open(&live.network, live.shell.path("net/issuer.key"))
        .await
        .unwrap();
    let attestation = regulator
        .attest(&Admission::new(address, "a passport"))
        .unwrap()
        .attestation;
    issuer.mint(address, amount("20"), "opening").await.unwrap();

    let restored = foreign(async {
        phone.register(attestation, None).await?;
        let invoice = shop
            .create_invoice(Amount("12.5".into()), "lunch".into(), Some(600))
            .await?;
        assert_eq!(
            phone.read_request(invoice.uri.clone())?.invoice,
            Some(invoice.id.clone())
        );
        let plan =
            |request: &str, amount| phone.plan(request.into(), amount, None, None, false, None);
        let too_much = plan(&shop.address(), Some(Amount("21".into()))).await;
        assert!(matches!(too_much, Err(PaxPayError::InsufficientFunds(_))));
        let planned = plan(&invoice.uri, None).await?;
        assert_eq!(planned.summary()?.amount.0, "12.50");
        assert_eq!(planned.pay(None).await?.status, mobile::Status::Confirmed);
        assert!(matches!(
            planned.pay(None).await,
            Err(PaxPayError::StalePlan(_))
        ));
        assert!(matches!(
            plan(&invoice.uri, None).await,
            Err(PaxPayError::AlreadyExists(_))
        ));

        let event = shop.next_event(0, None).await?;
        assert_eq!(
            shop.invoice(event.invoice.unwrap()).await?.state,
            mobile::InvoiceState::Paid
        );
        let cancel = Arc::new(Cancellation::new());
        let (waited, ()) =
            futures::join!(shop.next_event(event.cursor, Some(cancel.clone())), async {
                cancel.cancel()
            });
        assert!(matches!(waited, Err(PaxPayError::Cancelled)));

        let again = mobile::restore_wallet(
            settings(&live, "again"),
            file.into(),
            phone.phrase()?,
            unlock.clone(),
            None,
            None,
        )
        .await?;
        Ok::<_, PaxPayError>((
            again.balance().await?.available.0,
            again.history(None, 50).await?.entries.len(),
        ))
    });
    assert_eq!(restored.unwrap(), ("7.50".into(), 2));
}
