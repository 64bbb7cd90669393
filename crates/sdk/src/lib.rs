//! Wallets, the issuer and the regulator of a PaxPay network
