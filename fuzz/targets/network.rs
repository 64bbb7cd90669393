//! See [`paxpay_fuzz::network`].
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| paxpay_fuzz::network(input));
