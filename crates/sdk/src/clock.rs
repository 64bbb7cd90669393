//! The time of day, for the books. No rule that guards money reads it.

pub(crate) fn unix_time() -> u64 {
    std::time::UNIX_EPOCH
        .elapsed()
        .map_or(0, |elapsed| elapsed.as_secs())
}
