//! See [`paxpay_fuzz::shop`].
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| paxpay_fuzz::shop(input));
