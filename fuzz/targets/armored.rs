//! See [`paxpay_fuzz::armored`].
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| paxpay_fuzz::armored(input));
