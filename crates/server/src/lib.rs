//! Queues, batching and catch-up for a PaxPay validator
