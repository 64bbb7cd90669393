//! Validators behind a load balancer, or busy with other clients.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use hyper::body::Incoming;
use hyper_util::rt::{TokioExecutor, TokioIo};
use parking_lot::Mutex;
use paxpay_rpc::{CallError, TlsKey, v2};
use paxpay_testkit::{configure, free_ports};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::task::JoinSet;
use tonic::Status;
use tonic::body::Body;
use tonic::transport::{Channel, Endpoint};
use tower::ServiceExt;

use crate::running::*;
use crate::support::*;

/// Answers a call itself, or with `None` lets it through.
pub type Rule = Arc<dyn Fn(&http::Request<Incoming>) -> Option<Status> + Send + Sync>;

async fn relay(
    stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
    upstream: Channel,
    rule: Rule,
) {
    let service = hyper::service::service_fn(move |request| {
        let (upstream, verdict) = (upstream.clone(), rule(&request));
        async move {
            Ok::<_, Infallible>(match verdict {
                Some(status) => status.into_http(),
                None => upstream
                    .oneshot(request.map(Body::new))
                    .await
                    .unwrap_or_else(|_| Status::unavailable("down").into_http()),
            })
        }
    });
    let builder = hyper::server::conn::http2::Builder::new(TokioExecutor::new());
    drop(
        builder
            .serve_connection(TokioIo::new(stream), service)
            .await,
    );
}

/// Stops a validator, and listens in its place until the result is dropped. The validator is set up
/// to start again on another port, behind this.
pub async fn balance(
    live: &mut Live,
    validator: usize,
    tls: Option<TlsKey>,
    rule: Rule,
) -> JoinSet<()> {
    live.cluster.kill(validator).await.unwrap();
    let behind = format!("127.0.0.1:{}", free_ports(1).unwrap());
    configure(
        &live.shell.path(config(validator)),
        "listen",
        format!("{behind:?}"),
    )
    .unwrap();
    let upstream = Endpoint::from_shared(format!("http://{behind}"))
        .unwrap()
        .connect_lazy();
    let socket = TcpListener::bind(&live.network.file().config().endpoints[validator])
        .await
        .unwrap();
    let mut task = JoinSet::new();
    task.spawn(async move {
        let mut connections = JoinSet::new();
        while let Ok((stream, _)) = socket.accept().await {
            let (upstream, rule) = (upstream.clone(), rule.clone());
            match &tls {
                Some(key) => connections.spawn(relay(
                    key.acceptor().accept(stream).await.unwrap(),
                    upstream,
                    rule,
                )),
                None => connections.spawn(relay(stream, upstream, rule)),
            };
        }
    });
    task
}

#[tokio::test]
async fn v14_over_tls_a_call_names_the_scheme_https() {
    let mut blueprint = blueprint(false, 1);
    blueprint.tls = true;
    let mut live = Live::with(&blueprint, &["mint"]).await;
    let key =
        TlsKey::from_pem(&std::fs::read_to_string(live.cluster.home(0).join("tls.pem")).unwrap())
            .unwrap();
    let schemes = Arc::new(Mutex::new(Vec::new()));
    let seen = schemes.clone();
    let rule: Rule = Arc::new(move |request| {
        seen.lock()
            .push(request.uri().scheme_str().unwrap().to_owned());
        Some(Status::unavailable("seen"))
    });
    let _balancer = balance(&mut live, 0, Some(key), rule).await;
    live.status().await;
    assert_eq!(*schemes.lock(), ["https"]);
}

/// Puts a validator behind a balancer that refuses every other call to these methods as overload.
async fn make_busy(
    live: &mut Live,
    validator: usize,
    methods: &'static [&str],
) -> (JoinSet<()>, Arc<AtomicUsize>) {
    let calls = Arc::new(AtomicUsize::new(0));
    let counter = calls.clone();
    let rule: Rule = Arc::new(move |request| {
        let is_chosen = methods
            .iter()
            .any(|method| request.uri().path().ends_with(method));
        (is_chosen && counter.fetch_add(1, Relaxed).is_multiple_of(2))
            .then(|| CallError::Overloaded.into())
    });
    let balancer = balance(live, validator, None, rule).await;
    live.cluster.restart(validator).await.unwrap();
    (balancer, calls)
}

#[tokio::test]
async fn v18_a_key_download_outlasts_a_busy_validator_real_proofs() {
    let mut live = Live::start(false, 1).await;
    let (_balancer, calls) = make_busy(&mut live, 0, &["GetProvingKey"]).await;
    std::fs::copy(
        live.shell.path("net/network.toml"),
        live.shell.path("alone.toml"),
    )
    .unwrap();
    let mint = format!(
        "issuer --network alone.toml --key net/issuer.key mint {} 1 --reference r",
        stranger(&live.network)
    );
    assert_eq!(live.shell.run(&mint).await["status"], "confirmed");
    assert!(calls.load(Relaxed) >= 4);
}

#[tokio::test]
async fn v18_a_recovery_outlasts_a_busy_peer() {
    let mut live = Live::start(true, 2).await;
    let spent = transfers(&live, 3);
    live.cluster.kill(0).await.unwrap();
    submit_all(&*live.client(1), &spent).await;
    let (_balancer, calls) = make_busy(&mut live, 1, &["GetNetwork", "ReadLog", "GetPolicy"]).await;
    succeeded(&mut live.node(0, "recover")).await;
    assert_eq!(calls.load(Relaxed), 6);
    live.cluster.kill(1).await.unwrap();
    live.cluster.restart(0).await.unwrap();
    assert_locked(&*live.client(0), &spent).await;
}

async fn connect_from_another_address(endpoint: &str) -> TcpStream {
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.2:0".parse().unwrap()).unwrap();
    socket.connect(endpoint.parse().unwrap()).await.unwrap()
}

#[tokio::test]
async fn v15_one_address_cannot_take_every_connection() {
    let mut live = Live::start(false, 1).await;
    configure(&live.shell.path(config(0)), "max_connections", 32).unwrap();
    live.cluster.restart(0).await.unwrap();
    let mut hoard = Vec::new();
    for _ in 0..40 {
        hoard.push(connect_from_another_address(&live.network.file().config().endpoints[0]).await);
    }
    assert!(hoard.last_mut().unwrap().read_u8().await.is_err());
    live.client(0).status().await.unwrap();
}

#[tokio::test(flavor = "multi_thread")]
async fn v15_a_flood_through_a_trusted_proxy_fills_only_its_own_clients_share() {
    let mut live = Live::start(false, 1).await;
    for (key, value) in [("workers", "1"), ("trusted_proxies", "['127.0.0.0/8']")] {
        configure(&live.shell.path(config(0)), key, value).unwrap();
    }
    live.cluster.restart(0).await.unwrap();
    let endpoint = format!("http://{}", live.network.file().config().endpoints[0]);
    let proxy = v2::validator_client::ValidatorClient::connect(endpoint)
        .await
        .unwrap();
    let submit = |client: &'static str, submission: &paxpay_protocol::Submission| {
        let mut request = tonic::Request::new(v2::SubmitRequest {
            network: Vec::new(),
            submission: Some(submission.clone().into()),
        });
        request
            .metadata_mut()
            .insert("x-forwarded-for", client.parse().unwrap());
        let mut proxy = proxy.clone();
        async move {
            proxy
                .submit(request)
                .await
                .map(drop)
                .map_err(CallError::from)
        }
    };

    // Each of the flood's requests is sent again when it ends, so its line stays full.
    let payments = transfers(&live, 10);
    let overloaded = Arc::new(AtomicUsize::new(0));
    let mut flood = JoinSet::new();
    let junk = unproved_rival(&transfers(&live, 1)[0]);
    let flooding = async {
        loop {
            while flood.len() < 1200 {
                flood.spawn(submit("192.0.2.1", &junk));
            }
            overloaded.fetch_add(
                (flood.join_next().await.unwrap().unwrap() == Err(CallError::Overloaded)).into(),
                Relaxed,
            );
        }
    };
    let paying = async {
        for payment in &payments {
            overloaded.store(0, Relaxed);
            eventually(async || overloaded.load(Relaxed) > 0).await;
            submit("192.0.2.2", payment).await.unwrap();
        }
    };
    tokio::select! { () = flooding => {}, () = paying => {} }
    let log = std::fs::read_to_string(live.cluster.home(0).join("validator.log")).unwrap();
    assert!(!log.contains("192.0.2."));
}
