//! See [`paxpay_fuzz::sheets`].
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| paxpay_fuzz::sheets(input));
