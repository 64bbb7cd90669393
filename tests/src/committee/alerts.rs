//! Judges validators' metrics by the rules of `deploy/alerts.yml`, with Prometheus's own `promtool`.

use std::collections::BTreeMap;
use std::fs;

use serde_json::json;
use tokio::process::Command;

use crate::monitoring::get;
use crate::running::text;
use crate::support::eventually;

const RULES: &str = include_str!("../../../deploy/alerts.yml");
/// Scrapes are said to be this many milliseconds apart, so that the rules' windows span all of them.
const STEP: usize = 50;

/// Every scrape of some validators so far.
pub struct Scrapes {
    /// Where each serves its metrics.
    sockets: Vec<String>,
    count: usize,
    /// By series, its value in each scrape that had it.
    series: BTreeMap<String, BTreeMap<usize, String>>,
}

impl Scrapes {
    pub fn of(sockets: Vec<String>) -> Self {
        Self {
            sockets,
            count: 0,
            series: BTreeMap::new(),
        }
    }

    async fn scrape(&mut self) {
        for socket in &self.sockets {
            let is_up = tokio::net::TcpStream::connect(socket).await.is_ok();
            let mut page = format!("up {}\n", u8::from(is_up));
            if is_up {
                page += get(socket, "/metrics")
                    .await
                    .split_once("\r\n\r\n")
                    .unwrap()
                    .1;
            }
            let samples = page.lines().filter(|line| !line.starts_with('#'));
            for (series, value) in samples.filter_map(|line| line.rsplit_once(' ')) {
                let (name, labels) = series.split_once('{').unwrap_or((series, "}"));
                let series = format!("{name}{{job=\"paxpay\",instance=\"{socket}\",{labels}");
                self.series
                    .entry(series)
                    .or_default()
                    .insert(self.count, value.into());
            }
        }
        self.count += 1;
    }

    /// Scrapes once more, and says which rules' conditions hold now, if any do. A rule's delay is left out,
    /// since operators may rest at any stage of a change for days.
    pub async fn alerts(&mut self) -> Option<String> {
        self.scrape().await;
        let input = self.series.iter().map(|(series, values)| {
            let value = |scrape| values.get(&scrape).map_or("stale", String::as_str);
            json!({"series": series, "values": Vec::from_iter((0..self.count).map(value)).join(" ")})
        });
        let step = format!("{STEP}ms");
        let now = format!("{}ms", (self.count - 1) * STEP);
        let test = json!({
            "rule_files": ["rules.yml"],
            "evaluation_interval": step,
            "tests": [{
                "interval": step,
                "input_series": Vec::from_iter(input),
                "promql_expr_test": [{"expr": "ALERTS", "eval_time": now, "exp_samples": []}],
            }],
        });
        let folder = tempfile::tempdir().unwrap();
        let rules = RULES
            .lines()
            .filter(|line| !line.trim().starts_with("for:"));
        fs::write(
            folder.path().join("rules.yml"),
            Vec::from_iter(rules).join("\n"),
        )
        .unwrap();
        fs::write(folder.path().join("test.json"), test.to_string()).unwrap();
        let mut promtool = Command::new("promtool");
        promtool
            .args(["test", "rules", "test.json"])
            .current_dir(folder.path());
        let output = promtool.output().await.expect("./x installs promtool");
        let is_verdict = output.status.success() || text(&output).contains("alertname");
        assert!(is_verdict, "{}", text(&output));
        (!output.status.success()).then(|| text(&output))
    }

    /// Waits until no condition holds. One that only lasts while validators start or seal passes by itself.
    pub async fn until_quiet(&mut self, stage: &str) {
        let mut last = None;
        eventually(async || {
            let alerts = self.alerts().await;
            if alerts.is_some() && alerts != last {
                println!("{stage}: {}", alerts.as_deref().unwrap_or_default());
            }
            last = alerts;
            last.is_none()
        })
        .await;
    }
}
