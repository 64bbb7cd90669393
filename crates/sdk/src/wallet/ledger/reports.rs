//! What a wallet can say without the network: its balance, its limits, and its transfers.

use paxpay_client::{Amount, ErrorKind, Fault, Result, invalid, require};
use paxpay_common::{Month, Redemptions, Sent, Status, discreet_debug, null_if_unlimited};
use paxpay_protocol::armor::Armored;
use paxpay_protocol::{Destination, Draft, Id, Version, Voucher, WaiverRequest};
use serde::Serialize;

use super::history::{memo_of, recipient};
use crate::wallet::coins::holdings::Holdings;
use crate::wallet::escrow::reports::Escrows;
use crate::wallet::spend::rules::{Rules, choose_relation};
use crate::wallet::state::{Renewal, Transfer, Wallet, changes};
use crate::wallet::sync::promises::promised;

const LOCKED_ACCOUNT: &str = "the account is locked: two copies of this wallet spent at once, and \
                              split the validators. If a sync with all of them up does not end \
                              that, ask the regulator for the next generation";

/// A wallet's money, as of its last sync.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Balance {
    /// What can be spent now.
    pub available: Amount,
    /// What may become available: payments that lack a quorum, and the change of open transfers.
    pub pending: Amount,
    /// What open transfers are paying to others.
    pub outgoing: Amount,
    /// Money that two copies of this wallet, or both parties to a contract, have tried to spend at
    /// once, so that the validators are split. It is freed only if the validators that have signed
    /// neither request give one of the two a quorum.
    pub locked: Amount,
    /// The part of `available` that is known only from tokens, and that a restore might miss.
    pub unrecoverable: Amount,
    /// How many coins make up `available`.
    pub coins: usize,
    /// What this wallet has put into escrow, and nobody has claimed yet.
    pub in_escrow: Amount,
    /// What others have put into escrow for this wallet, under an arbiter whom it has accepted, and nobody
    /// has claimed yet.
    pub escrow_due: Amount,
}

/// What the policy lets an account send, as of the last sync.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Allowance {
    /// The policy's epoch.
    pub epoch: u64,
    /// The account's tier.
    pub tier: u8,
    /// The account's generation.
    pub generation: u32,
    /// The most that one transfer may send. In JSON it is null if it [is unlimited](Amount::is_unlimited).
    #[serde(serialize_with = "null_if_unlimited")]
    pub per_transfer: Amount,
    /// The most that the account may ever send. In JSON it is null if it is unlimited.
    #[serde(serialize_with = "null_if_unlimited")]
    pub lifetime: Amount,
    /// The total that counts against the lifetime limit so far.
    pub sent: Amount,
    /// What is left of the lifetime limit. That is unlimited if the limit is.
    #[serde(serialize_with = "null_if_unlimited")]
    pub remaining: Amount,
    /// The value of the coins that rival transfers have locked. See [`Balance::locked`].
    pub locked: Amount,
    /// The regulator's current period, once one is set.
    pub period: Option<Month>,
    /// The period in which the three limits below renew. It begins when the regulator opens it.
    pub renews: Option<Month>,
    /// The most that the account may send in a period, if there is such a limit.
    pub per_period: Option<Amount>,
    /// How much more the account may send in this period.
    pub per_period_left: Option<Amount>,
    /// The intake cap, if there is one: the most that the account may take in during a period. A
    /// received payment is taken in when it is spent or merged.
    pub intake: Option<Amount>,
    /// How much more the account may take in during this period.
    pub intake_left: Option<Amount>,
    /// The most transfers that the account may make in a period, if there is a quota.
    pub transfers: Option<u32>,
    /// How many more transfers the account may make in this period.
    pub transfers_left: Option<u32>,
    /// Whether the account's redemptions count as sent.
    pub redemptions: Redemptions,
    /// Why the account may send nothing at all, if it is sanctioned, retired or locked.
    pub blocked: Option<String>,
}

/// The state of one request that the wallet has made, such as a transfer or a registration.
#[derive(Clone, Serialize)]
#[non_exhaustive]
pub struct TransferReport {
    /// The request's id.
    pub id: Id,
    /// The request's status.
    pub status: Status,
    /// Why the request is not confirmed. A confirmed request has a reason only while a later
    /// committee has yet to sign it too.
    pub reason: Option<String>,
    /// The request's payments or redemption. A merge, a checkpoint and a registration have none.
    pub payments: Vec<Sent>,
}
discreet_debug!(TransferReport, status);

/// The evidence for one payment of a transfer, if that is confirmed and goes to a wallet.
fn voucher(transfer: &Transfer, draft: &Draft, output: u8) -> Result<Option<Voucher>> {
    let payment = transfer.payments().get(usize::from(output));
    let payment = payment.ok_or_else(|| invalid("that transfer has no such payment"))?;
    let (Destination::Wallet(payee), None, Some(confirmation)) =
        (payment.to, payment.escrow, transfer.confirmation())
    else {
        return Ok(None);
    };
    let signature = confirmation.signatures[usize::from(output)];
    let certificate = confirmation.certificate.clone();
    Ok(Some(Voucher::new(
        draft,
        output,
        payee,
        signature,
        certificate,
    )?))
}

/// Reports on a wallet's balance, limits and transfers. Every method may read the vault, and so
/// blocks.
pub(crate) struct Reports<'a>(pub(crate) &'a Wallet);

impl Reports<'_> {
    pub(crate) fn balance(&self) -> Result<Balance> {
        let (holdings, promised, escrows) = self.0.vault().read(|store| {
            let escrows = Escrows(self.0).totals(store)?;
            Ok((
                Holdings::read(store)?,
                promised(store, &escrows.own_claims)?,
                escrows,
            ))
        })?;
        let may_finish = |transfer: &&Transfer| !transfer.is_held_by_rival();
        let reserved = holdings.reserved_by(may_finish);
        let plans = holdings
            .open
            .iter()
            .filter(may_finish)
            .filter_map(Transfer::plan);
        // Rival transfers reserve the same coins, and at most one of them will pay.
        let outgoing = reserved.min(plans.map(|plan| plan.sent()).sum());
        let currency = self.0.network().currency();
        Ok(Balance {
            available: currency.amount(holdings.available.value),
            pending: currency.amount(promised + reserved - outgoing),
            outgoing: currency.amount(outgoing),
            locked: currency.amount(holdings.locked() + escrows.frozen),
            unrecoverable: currency.amount(holdings.available.unrecoverable),
            coins: holdings.available.coins as usize,
            in_escrow: currency.amount(escrows.funded_by_us),
            escrow_due: currency.amount(escrows.due),
        })
    }

    pub(crate) fn allowance(&self) -> Result<Allowance> {
        self.0.network().expect_regulated()?;
        let holdings = self.0.vault().read(Holdings::read)?;
        let Some(account) = holdings.account() else {
            return Err(ErrorKind::NotRegistered.because("this wallet is not registered"));
        };
        let (policy, currency) = (self.0.known_policy()?, self.0.network().currency());
        let relation = choose_relation(self.0.network(), &policy, Some(account));
        let version = relation
            .as_ref()
            .map_or(Version::FIRST, |relation| relation.version());
        let rules = Rules::new(&policy, Some(account), currency, version);
        let (limits, left) = (rules.period_limits(), rules.left_in_period());
        let if_set = |limit: u64, units: u64| (limit != u64::MAX).then(|| currency.amount(units));
        let has_quota = limits.transfers != u32::MAX;
        let locks_account =
            |transfer: &Transfer| transfer.is_held_by_rival() && transfer.spends(account.rho);
        let blocked = match rules.check_standing().and(relation) {
            Err(barred) => Some(barred.to_string()),
            Ok(_) => holdings
                .open
                .iter()
                .any(locks_account)
                .then(|| LOCKED_ACCOUNT.into()),
        };
        Ok(Allowance {
            epoch: policy.header.terms.epoch,
            tier: account.tier,
            generation: account.generation,
            per_transfer: currency.amount(rules.limits().per_transfer),
            lifetime: currency.amount(rules.limits().lifetime),
            sent: currency.amount(account.total),
            remaining: currency.amount(rules.remaining_after(0).unwrap_or(u64::MAX)),
            locked: currency.amount(holdings.locked()),
            period: Month::of(left.period),
            renews: Month::of(left.period).and_then(Month::next),
            per_period: if_set(limits.sending, limits.sending),
            per_period_left: if_set(limits.sending, left.sent),
            intake: if_set(limits.intake, limits.intake),
            intake_left: if_set(limits.intake, left.intake),
            transfers: has_quota.then_some(limits.transfers),
            transfers_left: has_quota.then_some(left.transfers),
            redemptions: Redemptions::of(&limits),
            blocked,
        })
    }

    fn draft_of(&self, transfer: &Transfer) -> Result<Draft> {
        self.0.redraft(&transfer.intent, &transfer.request.body)
    }

    fn renewal_of(&self, transfer: &Transfer) -> Result<Option<Renewal>> {
        if !transfer.is_of_former_era(self.0.network().file()) {
            return Ok(None);
        }
        self.0.vault().read(|store| store.get(&transfer.id))
    }

    pub(crate) fn transfer(&self, transfer: &Transfer) -> Result<TransferReport> {
        let (network, draft) = (self.0.network(), self.draft_of(transfer)?);
        let (id, status) = (transfer.id, transfer.status());
        let renewal = self.renewal_of(transfer)?;
        let reason = renewal
            .map(|renewal| renewal.reason())
            .or(transfer.reason());
        let mut payments = Vec::new();
        for (output, payment) in (0..).zip(transfer.payments()) {
            let token = match voucher(transfer, &draft, output)? {
                Some(voucher) => Some(voucher.to_token(network.id())?.to_text(network.id())),
                None => None,
            };
            payments.push(Sent {
                id,
                status,
                reason: reason.clone(),
                to: recipient(network, payment),
                amount: network.currency().amount(payment.amount),
                memo: memo_of(network, transfer, payment),
                token,
                faults: Vec::new(),
                replay: false,
            });
        }
        Ok(TransferReport {
            id,
            status,
            reason,
            payments,
        })
    }

    /// One payment of a transfer, with the faults that were met in making it.
    pub(crate) fn payment(
        &self,
        transfer: &Transfer,
        output: u8,
        faults: Vec<Fault>,
    ) -> Result<Sent> {
        let sent = self.transfer(transfer)?.payments.swap_remove(output.into());
        Ok(Sent { faults, ..sent })
    }

    fn stored(&self, id: Id) -> Result<Transfer> {
        self.0.vault().read(|store| changes::transfer(store, &id))
    }

    pub(crate) fn status(&self, id: Id) -> Result<TransferReport> {
        self.transfer(&self.stored(id)?)
    }

    pub(crate) fn proof_of_payment(&self, id: Id, output: u8) -> Result<String> {
        let transfer = self.stored(id)?;
        let voucher = voucher(&transfer, &self.draft_of(&transfer)?, output)?
            .ok_or_else(|| invalid("only a confirmed payment to a wallet has a proof"))?;
        Ok(voucher.to_text(self.0.network().id()))
    }

    pub(crate) fn waiver_request(&self, id: Id) -> Result<String> {
        self.0.network().expect_regulated()?;
        let transfer = self.stored(id)?;
        require(
            !transfer.is_claim(),
            "a claim takes no waiver; it holds up nothing but its own coin",
        )?;
        let status = transfer.status();
        require(
            status == Status::Held || self.renewal_of(&transfer)?.is_some(),
            format!("that transfer is {status}, and only a held one needs a waiver"),
        )?;
        Ok(WaiverRequest::new(&self.draft_of(&transfer)?).to_text(self.0.network().id()))
    }
}
