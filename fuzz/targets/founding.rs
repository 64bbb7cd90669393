//! See [`paxpay_fuzz::founding`].
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| paxpay_fuzz::founding(input));
