//! Benchmarks of PaxPay
