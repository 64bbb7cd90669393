//! See [`paxpay_fuzz::wire`].
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| paxpay_fuzz::wire(input));
