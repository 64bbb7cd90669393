//! The first release had these here. They live in `paxpay-localnet` and `paxpay-bench`.

pub use paxpay_localnet::{
    Cluster, Factory, Pooler, Postgres, Simulator, configure, dev_keys, find_binary, free_ports,
};

/// What `paxpay bench` measures.
pub mod bench {
    pub use paxpay_bench::*;
}
