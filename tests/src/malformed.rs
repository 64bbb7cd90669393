//! Malformed gRPC requests, against a real validator process.

use ark_ff::{BigInteger, PrimeField};
use paxpay_protocol::{Certificate, Element, Field, decode, encode};
use paxpay_rpc::v2;
use paxpay_rpc::v2::validator_client::ValidatorClient;
use paxpay_testkit::Factory;
use tonic::Code;

use crate::running::{Live, Store, blueprint};

type Damage = fn(&mut v2::Request);

fn transfer(request: &mut v2::Request) -> &mut v2::Transfer {
    let Some(v2::request::Action::Transfer(transfer)) = &mut request.action else {
        unreachable!()
    };
    transfer
}

fn add_the_modulus(request: &mut v2::Request) {
    let serial = &mut transfer(request).serials[0];
    let mut number = Element::from_slice(serial, "serial")
        .unwrap()
        .0
        .into_bigint();
    number.add_with_carry(&Field::MODULUS);
    *serial = number.to_bytes_le();
}

fn as_mint(request: &mut v2::Request) {
    request.action = Some(v2::request::Action::Mint(v2::Mint {
        amount: 5,
        reference: vec![0; 32],
    }));
    (request.policy, request.issuer_signature) = (None, Some(vec![1; 64]));
    request.relation = None;
    request.blinded_coins.truncate(1);
}

fn as_registration(request: &mut v2::Request, tier: u32) {
    let (identity_tag, owner, regulator_signature) = (vec![0; 32], vec![0; 48], vec![1; 64]);
    request.action = Some(v2::request::Action::Registration(v2::Registration {
        identity_tag,
        owner,
        regulator_signature,
        tier,
        ..Default::default()
    }));
    (request.policy, request.notes) = (None, Vec::new());
    request.relation = None;
    request.blinded_coins.truncate(1);
}

const DAMAGES: [(Damage, &str); 24] = [
    (add_the_modulus, "serial: not below the field's modulus"),
    (
        |request| *request = v2::Request::default(),
        "action: it is missing",
    ),
    (|request| transfer(request).shape = 9, "shape"),
    (|request| transfer(request).shape = 2, "notes instead of 8"),
    (
        |request| transfer(request).serials.truncate(2),
        "2 serials instead of 3",
    ),
    (
        |request| transfer(request).serials = vec![vec![0; 48]; 999],
        "the limit is",
    ),
    (
        |request| transfer(request).serials[0].push(0),
        "49 bytes instead of 48",
    ),
    (|request| transfer(request).self_note.push(0), "self note"),
    (
        |request| transfer(request).redeemed = u64::MAX,
        "proof is not valid",
    ),
    (|request| request.commitment.fill(0xff), "commitment"),
    (|request| request.notes[0].truncate(5), "note: 5 bytes"),
    (|request| request.context.clear(), "context"),
    (
        |request| request.blinded_coins.truncate(2),
        "2 blinded coins instead of 3",
    ),
    (
        |request| request.blinded_coins[1].fill(0xff),
        "blinded coin",
    ),
    (|request| request.proof.truncate(100), "proof: 100 bytes"),
    (|request| request.proof.fill(0), "proof"),
    (|request| request.circuit_version = 77, "no version 77"),
    (|request| request.policy = None, "0 policies"),
    (
        |request| request.policy.as_mut().unwrap().limits.clear(),
        "four tiers",
    ),
    (
        |request| request.policy.as_mut().unwrap().epoch = 5,
        "not signed by this network's regulator",
    ),
    (
        |request| request.issuer_signature = Some(vec![0; 64]),
        "issuer signatures",
    ),
    (as_mint, "not signed by this network's issuer"),
    (
        |request| as_registration(request, 0),
        "not signed by this network's regulator",
    ),
    (|request| as_registration(request, 256), "tier"),
];

#[tokio::test]
async fn attack_07_and_every_other_malformed_request_gets_an_error_with_its_cause_and_stores_nothing()
 {
    let live = Live::start(true, 1).await;
    let file = live.network.file();
    let mut client = ValidatorClient::connect(format!("http://{}", file.config().endpoints[0]))
        .await
        .unwrap();
    let good = Factory::newest(file).many(1).unwrap().remove(0);
    let good: v2::Submission = good.into();
    let damaged = |damage: Damage| {
        let mut submission = good.clone();
        damage(submission.request.as_mut().unwrap());
        Some(submission)
    };
    let certified = |validators: &[u32]| {
        let certificate = validators
            .iter()
            .map(|validator| v2::Receipt {
                validator: *validator,
                signature: vec![0; 64],
            })
            .collect();
        Some(v2::Submission {
            certificate,
            ..good.clone()
        })
    };
    let others = [
        (None, "submission"),
        (certified(&[0]), "receipt of validator 1"),
        (certified(&[0, 0]), "repeat"),
        (certified(&[1 << 20]), "range"),
    ];
    for (submission, cause) in DAMAGES
        .map(|(damage, cause)| (damaged(damage), cause))
        .into_iter()
        .chain(others)
    {
        let status = client
            .submit(v2::SubmitRequest {
                network: Vec::new(),
                submission,
            })
            .await
            .unwrap_err();
        assert!(
            status.code() == Code::InvalidArgument && status.message().contains(cause),
            "{cause}: {status}"
        );
    }

    let huge = client
        .submit(v2::SubmitRequest {
            network: Vec::new(),
            submission: damaged(|request| request.proof = vec![0; 1 << 20]),
        })
        .await;
    assert!(huge.unwrap_err().message().contains("too large"));
    let foreign = client
        .submit(v2::SubmitRequest {
            network: vec![1; 32],
            submission: Some(good.clone()),
        })
        .await;
    assert!(foreign.unwrap_err().message().contains("another network"));
    let no_pages = client.publish_policy(futures::stream::empty()).await;
    assert!(no_pages.unwrap_err().message().contains("policy page"));
    let no_key = client
        .get_proving_key(v2::GetProvingKeyRequest {
            hash: vec![0; 32],
            offset: u64::MAX,
            ..Default::default()
        })
        .await;
    assert!(
        no_key
            .unwrap_err()
            .message()
            .contains("does not have that proving key")
    );

    let mut raw = tonic::client::Grpc::new(
        tonic::transport::Channel::from_shared(format!("http://{}", file.config().endpoints[0]))
            .unwrap()
            .connect_lazy(),
    );
    raw.ready().await.unwrap();
    let (wrong_type, path) = (
        tonic::Request::new(v2::Cursor {
            incarnation: 1,
            position: 2,
        }),
        "/paxpay.v2.Validator/Submit".parse().unwrap(),
    );
    let garbled = raw
        .unary::<_, v2::Answer, _>(wrong_type, path, tonic_prost::ProstCodec::default())
        .await;
    assert!(garbled.unwrap_err().message().contains("failed to decode"));

    assert_eq!(live.client(0).status().await.unwrap().log_length, 0);
    client
        .submit(v2::SubmitRequest {
            network: Vec::new(),
            submission: Some(good),
        })
        .await
        .unwrap();
}

#[tokio::test]
async fn attack_07_a_malformed_request_of_the_newest_relation_gets_the_same_errors() {
    let live = Live::on(Store::RocksDb, &blueprint(true, 1)).await;
    let file = live.network.file();
    let endpoint = format!("http://{}", file.config().endpoints[0]);
    let mut client = v2::validator_client::ValidatorClient::connect(endpoint)
        .await
        .unwrap();
    let good: v2::Request = Factory::newest(file)
        .many(1)
        .unwrap()
        .remove(0)
        .request
        .into();
    let mut submit = async |request| {
        let submission = v2::Submission {
            request: Some(request),
            ..Default::default()
        };
        client
            .submit(v2::SubmitRequest {
                submission: Some(submission),
                ..Default::default()
            })
            .await
    };

    let mut damaged = Vec::new();
    for (damage, cause) in DAMAGES {
        let mut request = good.clone();
        damage(&mut request);
        damaged.push((request, cause));
    }
    for (current_period, tiers, cause) in [
        (2401, 4, "period"),
        (1, 3, "four tiers"),
        (1, 4, "not signed"),
    ] {
        let mut request = good.clone();
        request.policy.as_mut().unwrap().second = Some(v2::SecondTerms {
            root: vec![0; 48],
            current_period,
            oldest_period: 0,
            lowest_relation: None,
            limits: vec![Default::default(); tiers],
        });
        damaged.push((request, cause));
    }
    for (request, cause) in damaged {
        let status = submit(request).await.unwrap_err();
        assert!(
            status.code() == Code::InvalidArgument && status.message().contains(cause),
            "{cause}: {status}"
        );
    }
    assert_eq!(live.client(0).status().await.unwrap().log_length, 0);
    submit(good).await.unwrap();
}

#[test]
fn attack_07_a_certificate_has_one_encoding() {
    let is_read = |validators: [u16; 2]| {
        let receipts = Vec::from(validators.map(|validator| (validator, [0u8; 64])));
        decode::<Certificate>(&encode(&receipts), "certificate").is_ok()
    };
    assert!(is_read([0, 1]) && !is_read([1, 0]) && !is_read([1, 1]));
}
