//! See [`paxpay_fuzz::typed`].
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| paxpay_fuzz::typed(input));
