//! Hints about memory, for lists of points that are far larger than the cache. The hints affect
//! only speed.
#![allow(unsafe_code)]

/// Asks the processor to load the cache lines of `value`, which is about to be read.
#[inline(always)]
pub fn prefetch<T>(value: &T) {
    #[cfg(target_arch = "x86_64")]
    for offset in (0..size_of::<T>()).step_by(64) {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        let line = std::ptr::from_ref(value).cast::<i8>().wrapping_add(offset);
        // SAFETY: every x86-64 processor has SSE, and a prefetch reads nothing and never faults.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(line) }
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = value;
}

/// An empty list with this capacity, in huge pages where Linux grants them. For a list that is read
/// at random, huge pages avoid most page faults and address translations.
pub fn large_list<T>(capacity: usize) -> Vec<T> {
    let list = Vec::<T>::with_capacity(capacity);
    #[cfg(target_os = "linux")]
    {
        const HUGE_PAGE: usize = 2 << 20;
        let start = list.as_ptr().cast_mut().cast::<u8>();
        let skipped = start.addr().wrapping_neg() % HUGE_PAGE;
        let length = (capacity * size_of::<T>()).saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
        if length > 0 {
            let advice = rustix::mm::Advice::LinuxHugepage;
            // SAFETY: the range lies within the list's allocation, and this advice changes no contents.
            // A refusal only leaves the pages as they were.
            let _ = unsafe { rustix::mm::madvise(start.add(skipped).cast(), length, advice) };
        }
    }
    list
}
