//! The gRPC packages `paxpay.v1` and `paxpay.v2`, and the fall back from one to the other.

use std::sync::Arc;

use parking_lot::Mutex;
use paxpay_protocol::Refusal;
use paxpay_protocol::live::Version;
use paxpay_rpc::GrpcClient;
use paxpay_rpc::live::Link;
use tonic::Status;

use crate::balancer::{Rule, balance};
use crate::live::*;
use crate::support::*;

type Paths = Arc<Mutex<Vec<String>>>;

/// Notes the path of each call. Without `has_v2`, it answers as a validator of the first release.
fn noting(paths: &Paths, has_v2: bool) -> Rule {
    let paths = paths.clone();
    Arc::new(move |request| {
        let path = request.uri().path();
        paths.lock().push(path.into());
        (path.starts_with("/paxpay.v2") && !has_v2).then(|| Status::unimplemented(""))
    })
}

#[tokio::test]
async fn a_client_speaks_v2_and_falls_back_to_v1_with_the_same_results() {
    for (has_v2, packages) in [
        (true, ["v2"; 3].as_slice()),
        (false, &["v2", "v1", "v1", "v1"]),
    ] {
        // `paxpay.v1` carries only relation 1.
        let first = blueprint(true, 1).for_relation(1);
        let (mut live, paths) = (Live::on(Store::RocksDb, &first).await, Paths::default());
        let _balancer = balance(&mut live, 0, None, noting(&paths, has_v2)).await;
        live.cluster.restart(0).await.unwrap();
        let client = GrpcClient::new(live.network.file(), 0, None).unwrap();
        let spent = transfers(&live, 1).remove(0);
        let holder = id_of(&spent, live.network.file());
        paths.lock().clear();

        let answer = client.submit(spent.clone()).await.unwrap();
        assert_eq!(client.submit(spent.clone()).await.unwrap(), answer);
        let rival = client.submit(unproved_rival(&spent)).await;
        assert_eq!(refusal(rival), Refusal::Locked { holder });
        let expected: Vec<_> = packages
            .iter()
            .map(|package| format!("/paxpay.{package}.Validator/Submit"))
            .collect();
        assert_eq!(*paths.lock(), expected);

        // Only v2 can name a relation, so such a request is never sent in v1.
        let mut later = spent.clone();
        later.request.body.relation = Version::new(Version::NEWEST.number() + 1).unwrap();
        let error = client.submit(later).await.unwrap_err();
        assert!(error.to_string().contains("release"));
        assert_eq!(error.is_transient(), !has_v2);
        assert_eq!(
            paths.lock()[expected.len()..],
            ["/paxpay.v2.Validator/Submit"]
        );

        let regulator = live.regulator().await;
        let limited = regulator
            .set_limits(0, Some(amount("5")), None)
            .await
            .unwrap();
        assert_eq!(
            client.status().await.unwrap().policy.terms.epoch,
            limited.epoch
        );
    }
}
