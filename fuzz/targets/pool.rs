//! See [`paxpay_fuzz::pool`].
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| paxpay_fuzz::pool(input));
