//! What a pooled network and a shop's service read from outside.

use std::hint::black_box;
use std::sync::{Arc, LazyLock};

use async_trait::async_trait;
use futures::executor::block_on;
use paxpay_chain::{Chain, ChainError, Node};
use paxpay_contract::{ChainKey, PoolContract, Subject, checksummed, read_address};
use paxpay_protocol::{Bytes, ChainAddress, CheckedNetwork, Consents, DepositName, Id, Submission};
use paxpay_rpc::v2;
use paxpay_sdk::founding::CommitteeChange;
use paxpay_service::WebhookSecret;
use prost::Message;
use serde_json::{Value, json};

use crate::from_wire;

static NETWORK: LazyLock<CheckedNetwork> = LazyLock::new(|| {
    let path = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../tests/fixtures/pool/net/network.toml"
    );
    CheckedNetwork::parse(&std::fs::read_to_string(path).unwrap()).unwrap()
});
static CONTRACT: LazyLock<PoolContract> = LazyLock::new(|| PoolContract::of(&NETWORK).unwrap());

/// A node whose result for each method is the member of that name in one object.
struct Scripted(Value);

#[async_trait]
impl Node for Scripted {
    async fn request(&self, method: &str, _: Value) -> Result<Value, ChainError> {
        Ok(match method {
            "eth_chainId" => json!(format!("{:#x}", CONTRACT.terms().chain_id)),
            _ => self.0[method].clone(),
        })
    }
}

async fn read_chain(answers: Value) -> Result<(), ChainError> {
    let chain = Chain::new(CONTRACT.clone(), Arc::new(Scripted(answers)));
    let (block, id) = (chain.finalized().await?, Bytes([1; 32]));
    drop(chain.state(block).await);
    drop(chain.token_decimals(block).await);
    drop(chain.booked_day(id, 1, block).await);
    drop(
        chain
            .deposit(
                DepositName {
                    depositor: ChainAddress::ZERO,
                    nonce: id,
                },
                block,
            )
            .await,
    );
    black_box(CONTRACT.units(chain.net_deposits(block).await?));
    Ok(())
}

/// Opens the plan of a change of committee, which is read only from a folder.
fn open_plan(text: &str) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("network.toml"), NETWORK.text()).unwrap();
    std::fs::write(folder.path().join("plan.toml"), text).unwrap();
    drop(CommitteeChange::open(folder.path()));
}

/// Chain addresses, keys and calls; consents and a pool's requests; a chain node's answers; plans of a change of
/// committee; webhook secrets.
pub fn pool(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    if let Ok(address) = read_address(&text) {
        assert!(read_address(&checksummed(address)).unwrap() == address);
    }
    drop(ChainKey::from_text(&text).map(|key| key.address()));
    drop(CONTRACT.read_deposit_call(ChainAddress::ZERO, &text));
    drop(text.parse::<WebhookSecret>());
    drop(serde_json::from_slice(input).map(|answers| block_on(read_chain(answers))));
    drop(CheckedNetwork::parse(&text).map(|file| PoolContract::of(&file)));
    if text.contains("dealers") {
        open_plan(&text);
    }

    drop(v2::GetConsentsRequest::decode(input).map(Vec::<Id>::try_from));
    if let Some(consents) = from_wire::<v2::Consents, Consents>(input) {
        let members = NETWORK.chain_keys(NETWORK.era());
        CONTRACT.signers(
            consents.to_handover,
            &Subject::Handover(members.clone()),
            1,
            &members,
        );
    }
    if let Some(Submission { request, .. }) = from_wire::<v2::Submission, _>(input) {
        drop(NETWORK.check_form(&request));
        drop(
            request
                .body
                .withdrawal()
                .map(|withdrawal| CONTRACT.check_withdrawal(withdrawal)),
        );
    }
}
