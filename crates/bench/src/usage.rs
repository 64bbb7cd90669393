//! What Linux's `/proc` says of a process.

/// The CPU time of a process in user and kernel mode, with that of all its children.
#[cfg(target_os = "linux")]
pub fn cpu_time(process: u32) -> paxpay_sdk::Result<std::time::Duration> {
    use std::time::Duration;

    let stat = std::fs::read_to_string(format!("/proc/{process}/stat")).unwrap_or_default();
    let fields = stat
        .rsplit_once(')')
        .map(|(_, fields)| fields.split_whitespace().skip(11).take(4));
    let ticks: Option<u64> =
        fields.and_then(|fields| fields.map(|ticks| ticks.parse::<u64>().ok()).sum());
    let ticks = ticks.ok_or_else(|| paxpay_testkit::internal("a process has ended"))?;
    let own =
        Duration::from_secs_f64(ticks as f64 / rustix::param::clock_ticks_per_second() as f64);
    let is_child = |other: &u32| status_field(*other, "PPid:") == Some(process.into());
    Ok(own
        + numbered("/proc")
            .filter(is_child)
            .flat_map(cpu_time)
            .sum::<Duration>())
}

#[cfg(target_os = "linux")]
pub(crate) fn numbered(folder: &str) -> impl Iterator<Item = u32> + use<> {
    std::fs::read_dir(folder)
        .into_iter()
        .flatten()
        .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
}

fn status_field(process: u32, field: &str) -> Option<u64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    status
        .lines()
        .find_map(|line| line.strip_prefix(field))?
        .split_whitespace()
        .next()?
        .parse()
        .ok()
}

/// The most memory that a process has held, in megabytes.
pub fn peak_memory_mb(process: u32) -> Option<u64> {
    status_field(process, "VmHWM:").map(|kibibytes| kibibytes * 1024 / 1_000_000)
}

/// Resets this process's peak memory, so that [`peak_memory_mb`] covers only what follows.
pub fn reset_peak_memory() {
    drop(std::fs::write("/proc/self/clear_refs", "5"));
}
