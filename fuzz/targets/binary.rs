//! See [`paxpay_fuzz::binary`].
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| paxpay_fuzz::binary(input));
