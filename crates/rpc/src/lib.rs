//! The gRPC interface of a PaxPay validator
