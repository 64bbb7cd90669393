//! Valid transfers out of thin air, which the insecure committee's secret allows.

use paxpay_blindsig::SecretKey;
use paxpay_client::Result;
use paxpay_protocol::certificate::Submission;
use paxpay_protocol::coin::{Coin, ComplianceCoin, Signed};
use paxpay_protocol::draft::{Draft, Opening};
use paxpay_protocol::keys::SpendingKey;
use paxpay_protocol::network::Network;
use paxpay_protocol::plan::{Destination, PlannedPayment, TransferPlan};
use paxpay_protocol::policy::CheckedPolicy;
use paxpay_protocol::relation::Witness;
use paxpay_protocol::request::Shape;
use paxpay_protocol::{Element, Field, Secret};

use crate::{Simulator, dev_keys, internal};

/// One throwaway sender, with as many coins as it needs.
pub struct TransferFactory<'a> {
    network: &'a Network,
    committee: SecretKey,
    /// The sender's key.
    pub key: SpendingKey,
    /// The policy that transfers are proved under; at first, epoch 0.
    pub policy: CheckedPolicy,
}

impl<'a> TransferFactory<'a> {
    /// A new sender on a network with the insecure keys.
    pub fn new(network: &'a Network) -> Self {
        let key = SpendingKey::from_seed(&std::array::from_fn(|_| rand::random()), network.id());
        Self {
            network,
            committee: dev_keys::committee(),
            key,
            policy: network.first_policy().clone(),
        }
    }

    fn signed<C>(&self, coin: C, digest: Field) -> Signed<C> {
        let (opening, rng) = (
            Opening::new(
                &paxpay_protocol::Bytes(rand::random()),
                0,
                digest,
                1u8.into(),
            ),
            &mut rand::thread_rng(),
        );
        let blind = self.committee.sign(&opening.base, &opening.blinded, rng);
        Signed::new(
            coin,
            &blind.unblind(
                self.network.committee(),
                &opening.base,
                &opening.blinding,
                rng,
            ),
        )
    }

    /// A transfer that fills every slot of its shape, from coins that no validator has seen.
    pub fn plan(&self, shape: Shape) -> TransferPlan {
        let (payee, fresh) = (self.key.viewing_key().payee(), || {
            Element(rand::random::<u128>().into())
        });
        let coin = |_| Coin {
            is_change: false,
            value: 1000,
            owner: payee.owner,
            rho: fresh(),
        };
        let account = ComplianceCoin {
            owner: payee.owner,
            rho: fresh(),
            generation: 0,
            tier: 0,
            total: 0,
            history: fresh(),
        };
        let payment = PlannedPayment {
            to: Destination::Wallet(payee),
            amount: 300,
            memo: String::new(),
            with_reply_address: false,
            key: None,
        };
        TransferPlan {
            secret: Secret::random(&mut rand::thread_rng()),
            shape,
            time: 0,
            inputs: (0..shape.inputs())
                .map(coin)
                .map(|coin| self.signed(coin, coin.digest()))
                .collect(),
            compliance: self
                .network
                .is_regulated()
                .then(|| self.signed(account, account.digest())),
            payments: vec![payment; shape.recipients()],
            challenge: None,
        }
    }

    /// The plan's request before its proof, and the witness.
    pub fn witness(&self, plan: &TransferPlan) -> Result<(Draft, Witness)> {
        let draft = plan.draft(
            plan.serials(&self.key),
            &self.key.viewing_key(),
            self.network.id(),
        )?;
        let witness = plan.witness(
            &draft,
            &self.key,
            plan.compliance
                .map(|_| (&self.policy.header.terms, &self.policy.tree)),
        )?;
        Ok((draft, witness))
    }

    /// The plan's request, with a simulated proof.
    pub fn submission(&self, plan: &TransferPlan) -> Result<(Draft, Submission)> {
        let (draft, witness) = self.witness(plan)?;
        let request = draft.request(
            (
                Simulator::simulate(self.network, &witness)?,
                self.network
                    .current_circuit(witness.statement.circuit().name())?
                    .version,
            ),
            plan.compliance.map(|_| self.policy.header),
        );
        Ok((
            draft,
            Submission {
                request,
                certificate: None,
            },
        ))
    }

    /// Distinct, first-time standard transfers, made on all cores.
    pub fn many(&self, count: usize) -> Result<Vec<Submission>> {
        // Not on rayon's threads: they would wait here for keys and tables that are being made on
        // them.
        let threads = rayon::current_num_threads();
        let share = |first| -> Result<Vec<_>> {
            (first..count)
                .step_by(threads)
                .map(|_| Ok(self.submission(&self.plan(Shape::Standard))?.1))
                .collect()
        };
        std::thread::scope(|scope| {
            let workers: Vec<_> = (0..threads)
                .map(|first| scope.spawn(move || share(first)))
                .collect();
            let shares = workers
                .into_iter()
                .map(|worker| worker.join().map_err(|_| internal("it panicked"))?);
            Ok(shares
                .collect::<Result<Vec<_>>>()?
                .into_iter()
                .flatten()
                .collect())
        })
    }
}
