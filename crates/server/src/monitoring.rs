//! The plain HTTP socket for operators: metrics, and the probes of load balancers and
//! orchestrators.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::header::{CONTENT_TYPE, HeaderValue};
use http::{Request, Response, StatusCode};
use http_body_util::Full;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

use crate::Server;

const MAX_CONNECTIONS: usize = 32;
const TIMEOUT: Duration = Duration::from_secs(5);
const TEXT: &str = "text/plain; charset=utf-8";
const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

impl Server {
    fn page(&self, path: &str) -> Response<Full<Bytes>> {
        let (status, kind, text) = match path {
            // A restart mends no store, so a live process passes.
            "/healthz" => (StatusCode::OK, TEXT, "ok\n".into()),
            "/readyz" => match self.store_watch.trouble() {
                None => (StatusCode::OK, TEXT, "ok\n".into()),
                Some(cause) => (
                    StatusCode::SERVICE_UNAVAILABLE,
                    TEXT,
                    format!("the store is failing: {cause}\n"),
                ),
            },
            _ => (StatusCode::OK, OPEN_METRICS, self.metrics_text()),
        };
        let mut response = Response::new(Full::from(text));
        *response.status_mut() = status;
        response
            .headers_mut()
            .insert(CONTENT_TYPE, HeaderValue::from_static(kind));
        response
    }

    async fn answer_monitor(self: Arc<Self>, stream: TcpStream) {
        let answer = |request: Request<Incoming>| {
            std::future::ready(Ok::<_, Infallible>(self.page(request.uri().path())))
        };
        let exchange = http1::Builder::new()
            .keep_alive(false)
            .serve_connection(TokioIo::new(stream), hyper::service::service_fn(answer));
        drop(tokio::time::timeout(TIMEOUT, exchange).await);
    }

    /// Serves HTTP on `listener`, without end. `/healthz` says that the process is alive, `/readyz`
    /// whether its store works, and any other path gives the metrics. None of them waits for
    /// the store.
    pub async fn serve_metrics(self: Arc<Self>, listener: TcpListener) {
        let mut connections = JoinSet::new();
        loop {
            if connections.len() == MAX_CONNECTIONS {
                connections.join_next().await;
            }
            let (stream, _) = crate::listener::accept(&listener).await;
            connections.spawn(self.clone().answer_monitor(stream));
        }
    }
}
