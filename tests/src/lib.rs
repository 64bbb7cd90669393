//! End-to-end tests of PaxPay
