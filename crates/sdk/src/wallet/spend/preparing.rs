//! Does part of the next payment's proof beforehand.

use std::sync::Arc;

use paxpay_client::{Amount, HeadStart, Result};
use paxpay_common::Payment;
use paxpay_protocol::{CheckedPolicy, SpendingKey, Witness};

use super::drafted::Drafted;
use super::orders::Orders;
use super::planner::Planner;
use super::sender::witness_of;
use crate::wallet::state::Wallet;

/// The witness of the first transfer that paying `amount` would take now. Its payee is random,
/// so that no real one makes the proof quicker than another.
fn guess(wallet: &Wallet, policy: &CheckedPolicy, amount: Amount) -> Result<Witness> {
    let nobody = SpendingKey::from_seed(
        &std::array::from_fn(|_| rand::random()),
        wallet.network().id(),
    );
    let payee = wallet
        .network()
        .address_of(nobody.viewing_key().public_keys());
    let payments = vec![Orders(wallet).payment(Payment::to(payee, amount))?];
    let planner = Planner::new(wallet, policy, None)?;
    let route = planner.route(&payments)?;
    let Drafted(intent, draft) = Drafted::first_of(&planner, &route, payments)?;
    let (mut witness, _) = witness_of(wallet, &intent, &draft, policy.header, policy)?;
    forget_payees_paths(&mut witness);
    Ok(witness)
}

/// Paths in the regulator's list share their upper levels. If those were guessed, the time of the
/// proof would show how close to the payer the payee stands. So random values take their place.
fn forget_payees_paths(witness: &mut Witness) {
    let noise = witness.secrets.seed;
    if let Some(compliance) = &mut witness.secrets.compliance {
        for path in compliance.paths.iter_mut().skip(1) {
            path.leaf = noise;
            path.siblings.fill(noise);
        }
    }
    if let Some(secrets) = &mut witness.period_secrets {
        for path in secrets.paths.iter_mut().skip(1) {
            path.leaf.bounds.fill(noise);
            path.children.as_flattened_mut().fill(noise);
        }
    }
}

/// Does the part of a proof that can be done before the payment is known.
///
/// This takes no turn and writes nothing, so it never holds up a payment. The guessed transfer is
/// never proved, and so cannot become a rival of a real one.
pub(crate) async fn prepare(wallet: &Wallet, amount: Amount) -> Result<Option<Arc<HeadStart>>> {
    wallet.identity().spending_key()?;
    wallet.network().expect_route().await?;
    let witness = wallet.offload(move |wallet| guess(wallet, &*wallet.known_policy()?, amount));
    wallet.network().head_start(witness.await?).await
}
