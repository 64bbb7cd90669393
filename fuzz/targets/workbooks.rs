//! See [`paxpay_fuzz::workbooks`].
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| paxpay_fuzz::workbooks(input));
