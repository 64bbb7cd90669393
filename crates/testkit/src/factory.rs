//! Makes valid transfers without a wallet or a mint, by signing their coins with the insecure
//! committee's public secret.

use paxpay_client::Result;
use paxpay_protocol::{
    Booking, Bytes, CheckedNetwork, CheckedPolicy, Circuit, ClaimPlan, Coin, ComplianceCoin,
    Contract, Destination, Draft, Element, EscrowTerms, Field, Funding, Opening, Party,
    PlannedPayment, Rho, Secret, Shape, Signed, SpendingKey, Submission, TransferPlan, Verdict,
    Version, Witness,
};

use crate::{Simulator, dev_keys, internal};

/// One throwaway sender, with as many coins as it needs.
pub struct Factory<'a> {
    network: &'a CheckedNetwork,
    relation: Version,
    /// The sender's key.
    pub key: SpendingKey,
    /// The policy that transfers are proved under. It starts as the policy of epoch 0.
    pub policy: CheckedPolicy,
}

fn fresh() -> Field {
    rand::random::<u128>().into()
}

impl<'a> Factory<'a> {
    /// A new sender on a network with the insecure keys. It takes the newest relation that the network
    /// has keys for, as a wallet does.
    pub fn newest(network: &'a CheckedNetwork) -> Self {
        let usable = network.relations_for(Circuit::Transfer(Shape::Standard).name());
        // On a network with no such keys, any relation will do: making a transfer then reports that
        // the keys are missing.
        let newest = usable.ok().and_then(|usable| usable.first().copied());
        Self::new(
            network,
            newest.map_or(Version::NEWEST, |relation| relation.version()),
        )
    }

    /// A new sender whose transfers are of this relation.
    pub fn new(network: &'a CheckedNetwork, relation: Version) -> Self {
        let key = SpendingKey::from_seed(&std::array::from_fn(|_| rand::random()), network.id());
        Self {
            network,
            relation,
            key,
            policy: network.first_policy().clone(),
        }
    }

    /// Pairs `coin` with the committee's signature on `digest`.
    pub fn signed<C>(&self, coin: C, digest: Field) -> Signed<C> {
        let opening = Opening::new(&Bytes(rand::random()), 0, digest, 1u8.into());
        let rng = &mut rand::thread_rng();
        let blind = dev_keys::committee().sign(&opening.base, &opening.blinded, rng);
        let signature = blind.unblind(
            self.network.committee(),
            &opening.base,
            &opening.blinding,
            rng,
        );
        Signed::new(coin, &signature)
    }

    /// A transfer that fills every slot of its shape, from coins that no validator has seen. It is
    /// booked in the policy's current period.
    pub fn plan(&self, shape: Shape) -> TransferPlan {
        let payee = self.key.viewing_key().public_keys();
        let coin = |_| Coin {
            is_change: false,
            value: 1000,
            owner: payee.owner,
            rho: Rho::from_field(fresh()),
        };
        let account = ComplianceCoin {
            owner: payee.owner,
            rho: Rho::from_field(fresh()),
            history: Element(fresh()),
            ..ComplianceCoin::default()
        };
        let payment = PlannedPayment::new(Destination::Wallet(payee), 300);
        let terms = self
            .policy
            .header
            .terms
            .second
            .filter(|_| self.relation != Version::FIRST);
        TransferPlan {
            relation: self.relation,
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
            shows_latest: false,
            booking: Booking {
                period: terms.map(|terms| terms.periods.current).unwrap_or_default(),
                exempts_redemption: false,
            },
        }
    }

    /// The plan's request before its proof, and the witness.
    pub fn witness(&self, plan: &TransferPlan) -> Result<(Draft, Witness)> {
        let relation = self.network.relation(plan.relation)?;
        let serials = plan.serials(&self.key);
        let draft = plan.draft(
            relation,
            serials,
            &self.key.viewing_key(),
            self.network.id(),
        )?;
        let policy = match plan.compliance {
            Some(_) => Some((&self.policy.header.terms, self.policy.tree(plan.relation)?)),
            None => None,
        };
        let witness = plan.witness(&draft, &self.key, policy)?;
        Ok((draft, witness))
    }

    /// The plan's request, with a simulated proof.
    pub fn submission(&self, plan: &TransferPlan) -> Result<(Draft, Submission)> {
        let (draft, witness) = self.witness(plan)?;
        let keys = self
            .network
            .current_keys(plan.relation, witness.statement.circuit().name())?;
        let proof = Simulator::simulate(self.network, &witness)?;
        let request = draft.request(
            (proof, keys.version),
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

    /// The payer's and the payee's claim of one escrow coin that is worth `value`. The arbiter has
    /// decided for both.
    pub fn rival_claims(&self, value: u64) -> Result<Vec<(Draft, Submission)>> {
        let network = self.network.id();
        let other = Self::new(self.network, self.relation).key;
        let (arbiter, rho) = (self.key.verdict_secret(), Rho::from_field(fresh()));
        let key = arbiter.public();
        let terms = EscrowTerms {
            hash: *network,
            payer_key: key,
            payee_key: key,
            arbiter_key: key,
        };
        let contract = Contract::new(
            self.key.viewing_key().apk(),
            other.viewing_key().public_keys(),
            value,
            terms,
            rho,
        );
        let signature = self
            .signed((), contract.coin(rho, network)?.digest())
            .signature;
        let header = self.network.is_regulated().then_some(self.policy.header);
        let keys = self
            .network
            .current_keys(self.relation, Circuit::Claim.name())?;

        let mut claims = Vec::new();
        for (winner, key) in [(Party::Payer, &self.key), (Party::Payee, &other)] {
            let plan = ClaimPlan {
                contract,
                funding: Funding {
                    id: *network,
                    rho,
                    signature,
                },
                verdict: Verdict::new(&contract, winner, &arbiter, network)?,
            };
            let draft = plan.draft(&key.viewing_key(), network)?;
            let tree = self.policy.tree(self.relation)?;
            let policy = header.as_ref().map(|header| (&header.terms, tree));
            let proof = Simulator::simulate(
                self.network,
                &plan.witness(self.relation, &draft, key, policy, network)?,
            )?;
            let request = draft.request((proof, keys.version), header);
            claims.push((
                draft,
                Submission {
                    request,
                    certificate: None,
                },
            ));
        }
        Ok(claims)
    }

    /// Distinct, first-time standard transfers, made on all cores.
    pub fn many(&self, count: usize) -> Result<Vec<Submission>> {
        on_all_cores(count, || {
            Ok(self.submission(&self.plan(Shape::Standard))?.1)
        })
    }
}

/// Calls `make` this many times, on as many new threads as rayon has. Rayon's own threads will not
/// do for simulated proofs: they would block on keys and tables that need those very threads to be
/// made.
pub fn on_all_cores<T: Send>(count: usize, make: impl Fn() -> Result<T> + Sync) -> Result<Vec<T>> {
    let threads = rayon::current_num_threads();
    let share =
        |first| -> Result<Vec<_>> { (first..count).step_by(threads).map(|_| make()).collect() };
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
