//! Fetching one thing from whichever source is quick, when checking it is costly.

use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;

/// The first download that passes `check`. Each download starts `delay` after the one before, so a
/// slow source costs little. None starts during a check, since the delay is then not the source's
/// fault, and a second copy would only have to be checked as well.
pub(super) async fn first_checked<Download, Checked, Check>(
    downloads: Vec<impl Future<Output = Option<Download>>>,
    delay: Duration,
    check: impl Fn(Download) -> Check,
) -> Option<Checked>
where
    Check: Future<Output = Option<Checked>>,
{
    let checking = tokio::sync::Mutex::new(());
    let mut attempts = FuturesUnordered::new();
    for (turn, download) in (0..).zip(downloads) {
        let (checking, check) = (&checking, &check);
        attempts.push(async move {
            tokio::time::sleep(delay * turn).await;
            drop(checking.lock().await);
            let download = download.await?;
            let _alone = checking.lock().await;
            check(download).await
        });
    }
    while let Some(outcome) = attempts.next().await {
        if outcome.is_some() {
            return outcome;
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use tokio::time::sleep;

    use super::*;

    /// Each source answers after some seconds, with a good or a bad copy. Gives the source that was
    /// believed, and how many downloads and checks began.
    async fn fetch(sources: &[(u64, bool)]) -> (Option<usize>, u32, u32) {
        let (downloads, checks) = (&Cell::new(0), &Cell::new(0));
        let download = async |source: usize| {
            downloads.set(downloads.get() + 1);
            sleep(Duration::from_secs(sources[source].0)).await;
            Some(source)
        };
        let check = |source: usize| async move {
            checks.set(checks.get() + 1);
            sleep(Duration::from_secs(100)).await;
            sources[source].1.then_some(source)
        };
        let all = (0..sources.len()).map(&download).collect();
        let believed = first_checked(all, Duration::from_secs(10), check).await;
        (believed, downloads.get(), checks.get())
    }

    #[tokio::test(start_paused = true)]
    async fn a_long_check_starts_no_further_download_or_check() {
        assert_eq!(fetch(&[(1, true); 4]).await, (Some(0), 1, 1));
        assert_eq!(fetch(&[(15, true); 4]).await, (Some(0), 2, 1));
    }

    #[tokio::test(start_paused = true)]
    async fn a_slow_source_and_a_bad_copy_are_passed_over() {
        assert_eq!(fetch(&[(1000, true), (1, true)]).await, (Some(1), 2, 1));
        assert_eq!(fetch(&[(1, false), (1, true)]).await, (Some(1), 2, 2));
        assert_eq!(fetch(&[(1, false); 2]).await, (None, 2, 2));
    }
}
