//! Latency against throughput, as an SVG.

use crate::LoadPoint;

const WIDTH: f64 = 560.0;
const HEIGHT: f64 = 300.0;
const TICKS: u32 = 5;

/// The smallest of 1, 2 or 5 times a power of ten whose [`TICKS`] multiples reach `largest`.
fn tick_step(largest: f64) -> f64 {
    let least = largest.max(f64::from(TICKS)) / f64::from(TICKS);
    let magnitude = 10f64.powf(least.log10().floor());
    [1.0, 2.0, 5.0]
        .into_iter()
        .map(|factor| factor * magnitude)
        .find(|step| *step >= least)
        .unwrap_or(10.0 * magnitude)
}

/// Draws the median and the 99th percentile of each point.
pub fn latency_plot(points: &[LoadPoint]) -> String {
    let x_step = tick_step(
        points
            .iter()
            .map(|point| point.tx_per_s)
            .fold(0.0, f64::max),
    );
    let y_step = tick_step(
        points
            .iter()
            .filter_map(|point| point.p99_ms)
            .fold(0.0, f64::max),
    );
    let place = |rate: f64, ms: f64| {
        (
            rate / x_step / f64::from(TICKS) * WIDTH,
            HEIGHT * (1.0 - ms / y_step / f64::from(TICKS)),
        )
    };
    let mut svg = vec![
        r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="-70 -20 660 375" font-family="sans-serif" font-size="13">"#.to_owned(),
        r#"<rect x="-70" y="-20" width="660" height="375" fill="white"/>"#.to_owned(),
        r#"<text x="280" y="342" text-anchor="middle">completed transfers a second (simulated proofs)</text>"#.to_owned(),
        r#"<text transform="translate(-50 150) rotate(-90)" text-anchor="middle">time to a quorum, ms</text>"#.to_owned(),
    ];
    for tick in (0..=TICKS).map(f64::from) {
        let (x, y) = place(tick * x_step, tick * y_step);
        svg.push(format!(
            r#"<path d="M{x:.0} 0V{HEIGHT}M0 {y:.0}H{WIDTH}" stroke="lightgray"/>"#
        ));
        svg.push(format!(
            r#"<text x="{x:.0}" y="318" text-anchor="middle">{}</text>"#,
            tick * x_step
        ));
        svg.push(format!(
            r#"<text x="-8" y="{y:.0}" dy="4" text-anchor="end">{}</text>"#,
            tick * y_step
        ));
    }
    for (row, (name, colour)) in [("p99", "firebrick"), ("p50", "steelblue")]
        .into_iter()
        .enumerate()
    {
        let dots: Vec<_> = points
            .iter()
            .filter_map(|point| Some(place(point.tx_per_s, [point.p99_ms, point.p50_ms][row]?)))
            .collect();
        let line: Vec<_> = dots.iter().map(|(x, y)| format!("{x:.1},{y:.1}")).collect();
        svg.push(format!(
            r#"<polyline points="{}" fill="none" stroke="{colour}" stroke-width="2"/>"#,
            line.join(" ")
        ));
        svg.extend(
            dots.iter().map(|(x, y)| {
                format!(r#"<circle cx="{x:.1}" cy="{y:.1}" r="3" fill="{colour}"/>"#)
            }),
        );
        svg.push(format!(
            r#"<text x="12" y="{}" fill="{colour}">{name}</text>"#,
            22 + 18 * row
        ));
    }
    svg.join("\n") + "\n</svg>\n"
}
