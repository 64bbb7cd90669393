//! The code generated from `proto/paxpay/v2/validator.proto`.
#![allow(missing_docs, clippy::all)]

tonic::include_proto!("paxpay.v2");

/// The encoded descriptors of the .proto file, which gRPC reflection serves.
pub const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/v2-descriptors.bin"));
