//! Timing one piece of work on something small and on something large.

use std::time::{Duration, Instant};

/// Prints the median time of `work` on each, taking them in turn.
pub async fn compare<T>(name: &str, rounds: usize, both: [&T; 2], work: impl AsyncFn(&T)) {
    let mut times: [Vec<Duration>; 2] = Default::default();
    for _ in 0..rounds {
        for (subject, times) in both.iter().zip(&mut times) {
            let started = Instant::now();
            work(subject).await;
            times.push(started.elapsed());
        }
    }
    let [small, large] = times.map(|mut times| *times.select_nth_unstable(rounds / 2).1);
    let ratio = large.div_duration_f64(small);
    println!("{name}: {small:.1?} and {large:.1?}, {ratio:.2} times as long");
}
