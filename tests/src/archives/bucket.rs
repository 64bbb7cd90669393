//! A real S3-compatible server on loopback: SeaweedFS, which `./x test` installs.

use std::process::Stdio;

use paxpay_testkit::free_ports;
use tempfile::TempDir;
use tokio::net::TcpStream;
use tokio::process::{Child, Command};

use crate::support::eventually;

const CREDENTIALS: [(&str, &str); 2] = [
    ("AWS_ACCESS_KEY_ID", "paxpay"),
    ("AWS_SECRET_ACCESS_KEY", "not a secret"),
];

pub struct Bucket {
    folder: TempDir,
    /// The first of eight.
    port: u16,
    process: Option<Child>,
}

impl Bucket {
    pub async fn start() -> Self {
        let mut bucket = Self {
            folder: tempfile::tempdir().unwrap(),
            port: free_ports(8).unwrap(),
            process: None,
        };
        bucket.resume().await;
        bucket
    }

    /// What a validator needs in its environment. With credentials given, nothing asks a cloud for any.
    pub fn environment(&self) -> Vec<(&'static str, String)> {
        let endpoint = format!("http://127.0.0.1:{}", self.port);
        let others = [
            ("AWS_ENDPOINT", &endpoint[..]),
            ("AWS_ALLOW_HTTP", "true"),
            ("NO_PROXY", "127.0.0.1"),
        ];
        CREDENTIALS
            .iter()
            .chain(&others)
            .map(|(name, value)| (*name, (*value).to_owned()))
            .collect()
    }

    pub async fn resume(&mut self) {
        let mut command = Command::new("weed");
        command.args([
            "server",
            "-dir=.",
            "-ip=127.0.0.1",
            "-s3",
            "-s3.port.iceberg=0",
        ]);
        command.args([
            "-master.telemetry=false",
            "-master.volumeSizeLimitMB=16",
            "-volume.max=32",
        ]);
        for (service, port) in ["s3", "master", "volume", "filer"].iter().zip(self.port..) {
            command.args([
                format!("-{service}.port={port}"),
                format!("-{service}.port.grpc={}", port + 4),
            ]);
        }
        command
            .current_dir(self.folder.path())
            .envs(CREDENTIALS)
            .kill_on_drop(true);
        let process = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        self.process = Some(
            process.expect("SeaweedFS's `weed` is not on the PATH; run the tests with ./x test"),
        );
        eventually(async || TcpStream::connect(("127.0.0.1", self.port)).await.is_ok()).await;
    }

    pub async fn kill(&mut self) {
        self.process.take().unwrap().kill().await.unwrap();
    }
}
