//! Networks with a pool on a chain. The contract's own tests are in `contracts/test`.

pub mod anvil;
mod deposits;
mod nodes;
mod processes;
mod withdrawals;

use paxpay_protocol::{Bytes, Deposit, DepositName, Draft, Submission};
use paxpay_sdk::pool::{ChainAddress, ChainCall};
use paxpay_sdk::{Auditor, Wallet};
use paxpay_testkit::{Devnet, DevnetBuilder, Factory};

use crate::support::*;

const ANN: ChainAddress = ChainAddress([0xa1; 20]);
const STRANGER: ChainAddress = ChainAddress([0x57; 20]);

fn pooled() -> DevnetBuilder {
    builder().pooled()
}

fn send_all(net: &Devnet, from: ChainAddress, calls: &[ChainCall]) {
    for call in calls {
        net.chain().unwrap().send(from, call).unwrap();
    }
}

async fn supply(net: &Devnet) -> String {
    let totals = Auditor::new(net.network()).supply().await.unwrap();
    totals.supply.to_string()
}

/// Where the wallet's latest deposit stands, after one more offer to the validators.
async fn last_deposit(wallet: &Wallet) -> String {
    let deposits = wallet.deposits().await.unwrap();
    deposits.last().unwrap().state.to_string()
}

async fn proved(net: &Devnet, draft: Draft) -> Submission {
    let proof = net.network().prove(draft.witness(None)).await.unwrap();
    Submission {
        request: draft.request(proof, None),
        certificate: None,
    }
}

/// Ann's deposit under one fixed nonce, for a new wallet each time. It is made without a wallet's checks.
struct Handmade {
    submission: Submission,
    calls: [ChainCall; 2],
    name: DepositName,
}

impl Handmade {
    async fn new(net: &Devnet, units: u64) -> Self {
        let name = DepositName {
            depositor: ANN,
            nonce: Bytes([7; 32]),
        };
        let deposit = Deposit {
            name,
            amount: units,
        };
        let key = Factory::newest(net.network().file()).key.viewing_key();
        let draft = Draft::deposit(deposit, &key, net.network().id()).unwrap();
        Self {
            calls: net
                .chain()
                .unwrap()
                .contract()
                .deposit_calls(draft.id, deposit),
            submission: proved(net, draft).await,
            name,
        }
    }

    async fn refund(&self, net: &Devnet) -> Submission {
        proved(net, Draft::refund(self.name, net.network().id()).unwrap()).await
    }
}
