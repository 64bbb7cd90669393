//! Escrow, through wallets, arbiters and validators. The attacks on its circuits are in
//! `paxpay-circuits`.

mod commands;
mod crashes;
mod guards;
mod privacy;
mod safety;

use std::path::Path;

use paxpay_sdk::{Arbiter, EscrowState, Network, Party, Payment, Wallet};

use crate::support::*;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Ending {
    Release,
    Refund,
    Dispute(Party),
}

const ENDINGS: [Ending; 4] = [
    Ending::Release,
    Ending::Refund,
    Ending::Dispute(Party::Payee),
    Ending::Dispute(Party::Payer),
];

impl Ending {
    fn winner(self) -> Party {
        match self {
            Self::Release => Party::Payee,
            Self::Refund => Party::Payer,
            Self::Dispute(winner) => winner,
        }
    }

    fn state(self) -> EscrowState {
        match self.winner() {
            Party::Payee => EscrowState::Paid,
            Party::Payer => EscrowState::Refunded,
        }
    }
}

struct Deal {
    buyer: Wallet,
    seller: Wallet,
    arbiter: Arbiter,
}

impl Deal {
    fn new(network: &Network, key_file: &Path, (buyer, seller): (Wallet, Wallet)) -> Self {
        let arbiter = Arbiter::create(network, key_file).unwrap();
        seller.accept_arbiter(&arbiter.key()).unwrap();
        Self {
            buyer,
            seller,
            arbiter,
        }
    }

    /// The buyer has 100.
    async fn on(net: &paxpay_testkit::Devnet) -> Self {
        Self::new(net.network(), &net.new_path(), alice_and_bob(net).await)
    }

    fn payment(&self, price: &str) -> Payment {
        self.seller
            .escrow_request(Some(amount(price)), None)
            .unwrap()
            .payment(None)
            .unwrap()
    }

    /// The text of a funded contract.
    async fn open(&self, payment: Payment) -> String {
        let escrow = self
            .buyer
            .open_escrow(payment, &self.arbiter.key(), Some(b"terms"))
            .await
            .unwrap();
        assert_eq!(escrow.state, EscrowState::Funded, "{:?}", escrow.reason);
        escrow.contract.text
    }

    fn wallet(&self, party: Party) -> &Wallet {
        match party {
            Party::Payer => &self.buyer,
            Party::Payee => &self.seller,
        }
    }

    async fn verdict(&self, contract: &str, ending: Ending) -> String {
        match ending {
            Ending::Release => self.buyer.release_escrow(contract).await.unwrap(),
            Ending::Refund => self.seller.refund_escrow(contract).await.unwrap(),
            Ending::Dispute(winner) => self.arbiter.decide(contract, winner).unwrap().verdict,
        }
    }

    /// After a sync, what the buyer and the seller have, and what is in escrow between them.
    async fn money(&self) -> [String; 3] {
        let [buyer, seller] = [synced(&self.buyer).await, synced(&self.seller).await];
        let in_escrow = self.buyer.balance().unwrap().in_escrow;
        assert_eq!(self.seller.balance().unwrap().escrow_due, in_escrow);
        [buyer, seller, in_escrow.to_string()]
    }

    async fn assert_state(&self, contract: &str, state: EscrowState) {
        for wallet in [&self.buyer, &self.seller] {
            assert_eq!(wallet.escrow(contract).await.unwrap().state, state);
        }
    }
}
