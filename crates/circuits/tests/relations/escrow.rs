//! Forced witnesses for funding a contract and for claiming it.

use ark_bls12_377::G1Affine;
use ark_ec::{AffineRepr, CurveGroup};
use ark_ff::UniformRand;
use paxpay_protocol::{
    ArbiterKey, Bytes, ClaimPlan, ClaimSecrets, Contract, EscrowSecrets, EscrowTerms, Field,
    Funding, Owner, Party, Rho, Rule, Secret, Serial, Shape, SpendingKey, Tree, Verdict,
    VerdictSecret, Version, Witness, hashes,
};

use crate::fixture::*;

under_later_relations!(
    a_funding_makes_the_contract_s_coin_and_either_side_wins_by_the_loser_or_the_arbiter,
    attack_25_a_second_claim_cannot_show_another_serial,
    attack_25_claiming_for_another_or_into_another_coin,
    attack_25_the_winner_s_own_verdict_a_stranger_s_or_one_for_the_other_side,
    attack_25_the_verdict_of_another_contract_or_of_an_earlier_funding,
    attack_25_a_key_that_was_swapped_or_has_small_order,
    attack_25_an_escrow_coin_spent_as_money_and_the_reverse,
    attack_25_a_contract_hides_no_payee_payer_or_amount_from_the_list_and_the_history,
    only_a_standard_transfer_of_a_later_relation_can_fund,
    a_sanction_stops_the_winner_and_not_the_loser,
    the_twins_agree_on_randomly_corrupted_claims
);

fn arbiter() -> VerdictSecret {
    ArbiterKey(Secret([9; 32])).signer()
}

fn key_of(party: Party) -> SpendingKey {
    match party {
        Party::Payer => alice(),
        Party::Payee => bob(),
    }
}

/// Alice puts 60 into escrow for Bob.
pub struct Deal {
    pub case: Case,
    contract: Contract,
    rho: Rho,
}

impl Deal {
    pub fn new(relation: Version, regulated: bool) -> Self {
        let terms = EscrowTerms {
            hash: NETWORK,
            payer_key: alice().verdict_secret().public(),
            payee_key: bob().verdict_secret().public(),
            arbiter_key: arbiter().public(),
        };
        let mut case = Case::new(relation, Shape::Standard, regulated, &[70, 30], &[60]);
        let payment = &mut case.plan.payments[0];
        (payment.escrow, payment.memo, case.plan.challenge) = (Some(terms), String::new(), None);
        let rho = rho_of(&case.witness(), 0);
        let contract = Contract::new(
            owner(&alice()),
            bob().viewing_key().public_keys(),
            60,
            terms,
            rho,
        );
        Self {
            case,
            contract,
            rho,
        }
    }

    fn verdict(&self, winner: Party, signer: &VerdictSecret) -> Verdict {
        Verdict::new(&self.contract, winner, signer, &NETWORK).unwrap()
    }

    fn claim(&self, verdict: Verdict) -> Witness {
        let (contract, rho, key) = (self.contract, self.rho, key_of(verdict.winner));
        let signature = Bytes(sign(contract.coin(rho, &NETWORK).unwrap().digest()).to_bytes());
        let plan = ClaimPlan {
            contract,
            funding: Funding {
                id: NETWORK,
                rho,
                signature,
            },
            verdict,
        };
        let (terms, tree) = (self.case.terms(), self.case.second_tree());
        let policy = self
            .case
            .plan
            .compliance
            .map(|_| (&terms, Tree::Second(&tree)));
        let draft = plan.draft(&key.viewing_key(), &NETWORK).unwrap();
        plan.witness(self.case.plan.relation, &draft, &key, policy, &NETWORK)
            .unwrap()
    }

    /// Bob's claim, on Alice's word.
    pub fn released(&self) -> Witness {
        self.claim(self.verdict(Party::Payee, &alice().verdict_secret()))
    }
}

fn secrets_of(witness: &mut Witness) -> &mut ClaimSecrets {
    match &mut witness.escrow {
        Some(EscrowSecrets::Claim(claim)) => claim,
        _ => unreachable!(),
    }
}

fn forged(witness: &Witness, change: impl FnOnce(&mut ClaimSecrets)) -> Witness {
    cheat(witness.clone(), |witness| change(secrets_of(witness)))
}

/// The same, with a coin that the committee has really signed, as a cheating payer could get one.
fn funded_as(witness: &Witness, change: impl FnOnce(&mut ClaimSecrets)) -> Witness {
    forged(witness, |claim| {
        change(claim);
        let coin = hashes::escrow_coin(claim.contract(), claim.rho, claim.amount);
        claim.signature = sign(coin).points().into();
    })
}

fn a_funding_makes_the_contract_s_coin_and_either_side_wins_by_the_loser_or_the_arbiter(
    relation: Version,
) {
    for regulated in [false, true] {
        let deal = Deal::new(relation, regulated);
        let funding = deal.case.witness();
        let coin = deal.contract.coin(deal.rho, &NETWORK).unwrap();
        assert_breaks(&funding, &[]);
        assert_eq!(output_digests(&funding)[0], coin.digest());
        for winner in [Party::Payer, Party::Payee] {
            for signer in [key_of(winner.other()).verdict_secret(), arbiter()] {
                let claim = deal.claim(deal.verdict(winner, &signer));
                assert_breaks(&claim, &[]);
                assert_eq!(
                    claim.statement.serials,
                    [deal.contract.serial(deal.rho, &NETWORK)]
                );
            }
        }
    }
}

fn attack_25_a_second_claim_cannot_show_another_serial(relation: Version) {
    let honest = Deal::new(relation, false).released();
    let mut twice = honest.clone();
    twice.statement.serials = vec![Serial::from_field(1.into())];
    let digests = output_digests(&twice);
    claim_outputs(&mut twice, &digests);
    assert_breaks(&twice, &[Rule::Serial]);
    assert_breaks(
        &forged(&honest, |claim| claim.rho += Field::from(1)),
        &[Rule::Signature],
    );
    assert_breaks(
        &forged(&honest, |claim| claim.contract_id += Field::from(1)),
        &[Rule::Signature, Rule::Verdict],
    );
}

fn attack_25_claiming_for_another_or_into_another_coin(relation: Version) {
    let honest = Deal::new(relation, false).released();
    let by_the_loser = cheat(honest.clone(), |witness| {
        witness.secrets.ask = *alice().ask()
    });
    assert_breaks(&by_the_loser, &[Rule::Owner]);

    let [alice, bob] = [alice(), bob()].map(|key| owner(&key).field());
    for (owner, value, is_change) in [(alice, 60, false), (bob, 61, false), (bob, 60, true)] {
        let other = with_output(honest.clone(), 0, |rho| {
            hashes::coin(owner, rho, value.into(), is_change)
        });
        assert_breaks(&other, WRONG_OUTPUT);
    }
    let chosen_rho = with_output(honest.clone(), 0, |_| {
        hashes::coin(bob, 5.into(), 60.into(), false)
    });
    assert_breaks(&chosen_rho, WRONG_OUTPUT);
    let inflated = forged(&honest, |claim| claim.amount += Field::from(1));
    assert_breaks(&inflated, &[Rule::Signature, Rule::Verdict]);
    // With this amount, the coin that the claim makes would pass for change.
    let too_wide = funded_as(&honest, |claim| claim.amount += hashes::power_of_two(64));
    assert_breaks(&too_wide, &[Rule::Range, Rule::Verdict]);
}

fn attack_25_the_winner_s_own_verdict_a_stranger_s_or_one_for_the_other_side(relation: Version) {
    let deal = Deal::new(relation, false);
    let stranger = ArbiterKey(Secret([8; 32])).signer();
    for winner in [Party::Payer, Party::Payee] {
        for signer in [key_of(winner).verdict_secret(), stranger.clone()] {
            for by_arbiter in [false, true] {
                let verdict = Verdict {
                    by_arbiter,
                    ..deal.verdict(winner, &signer)
                };
                assert!(verdict.verify(&deal.contract, &NETWORK).is_err());
                assert_breaks(&deal.claim(verdict), &[Rule::Verdict]);
            }
        }
        let turned = Verdict {
            winner,
            ..deal.verdict(winner.other(), &arbiter())
        };
        assert_breaks(&deal.claim(turned), &[Rule::Verdict]);
    }
}

fn attack_25_the_verdict_of_another_contract_or_of_an_earlier_funding(relation: Version) {
    let deal = Deal::new(relation, false);
    let Contract {
        payer,
        payee,
        amount,
        terms,
        ..
    } = deal.contract;
    let other_terms = EscrowTerms {
        hash: Bytes([1; 32]),
        ..terms
    };
    for other in [
        Contract::new(payer, payee, amount, other_terms, deal.rho),
        Contract::new(payer, payee, amount, terms, Rho::default()),
    ] {
        let verdict = Verdict::new(&other, Party::Payer, &arbiter(), &NETWORK).unwrap();
        assert_breaks(&deal.claim(verdict), &[Rule::Verdict]);
    }
    // No wallet takes a second coin for one contract.
    assert!(deal.contract.coin(Rho::default(), &NETWORK).is_err());
}

fn attack_25_a_key_that_was_swapped_or_has_small_order(relation: Version) {
    let deal = Deal::new(relation, false);
    let own_key = bob().verdict_secret();
    let terms = EscrowTerms {
        arbiter_key: own_key.public(),
        ..deal.contract.terms
    };
    let contract = Contract::new(
        deal.contract.payer,
        deal.contract.payee,
        60,
        terms,
        deal.rho,
    );
    let swapped = Deal {
        contract,
        ..Deal::new(relation, false)
    };
    let real_signature = deal.released().claim().unwrap().signature;
    let own_arbiter = swapped.claim(swapped.verdict(Party::Payee, &own_key));
    assert_breaks(
        &forged(&own_arbiter, |claim| claim.signature = real_signature),
        &[Rule::Signature],
    );

    // Under a key of order 2 or 3, one of these signatures would hold.
    for (x, y) in [(-1, 0), (0, 1)] {
        for response in 1..7u8 {
            let weak = funded_as(&deal.released(), |claim| {
                claim.keys[0] = G1Affine::new_unchecked(x.into(), y.into());
                claim.verdict = (
                    G1Affine::generator()
                        .mul_bigint([response.into()])
                        .into_affine(),
                    response.into(),
                );
            });
            assert_breaks(&weak, &[Rule::Verdict]);
        }
    }
}

fn attack_25_an_escrow_coin_spent_as_money_and_the_reverse(relation: Version) {
    // Even one whose contract had its spender's `apk` for a hash would keep its kind.
    let plain = Case::new(relation, Shape::Standard, false, &[70], &[60]).witness();
    let coin = hashes::escrow_coin(
        owner(&alice()).field(),
        plain.secrets.inputs[0].rho,
        70.into(),
    );
    for (kind, broken) in [
        (0.into(), Rule::Signature),
        (hashes::power_of_two(65), Rule::Range),
    ] {
        let spent = cheat(plain.clone(), |witness| {
            witness
                .secrets
                .inputs
                .iter_mut()
                .for_each(|input| input.signature = sign(coin).points().into());
            witness.secrets.inputs[0].value += kind;
            witness.secrets.change += kind;
        });
        assert_breaks(&spent, &[broken]);
    }

    // A payment to a contract's hash, which the list and the history would take for the payee.
    let paid_to_the_hash = forged(&Deal::new(relation, false).released(), |claim| {
        let coin = hashes::coin(claim.contract(), claim.rho, claim.amount, false);
        claim.signature = sign(coin).points().into();
    });
    assert_breaks(&paid_to_the_hash, &[Rule::Signature]);
}

fn attack_25_a_contract_hides_no_payee_payer_or_amount_from_the_list_and_the_history(
    relation: Version,
) {
    let (deal, carol) = (Deal::new(relation, true), Owner::from_field(12345.into()));
    let funding = deal.case.witness();
    let coin = deal.contract.coin(deal.rho, &NETWORK).unwrap();
    let mut others = [coin; 3];
    (others[0].payee, others[1].payer, others[2].value) = (carol, carol, 600);
    for other in others {
        assert_breaks(
            &with_output(funding.clone(), 0, |_| other.digest()),
            WRONG_OUTPUT,
        );
    }

    let as_payment = Witness {
        escrow: None,
        ..funding.clone()
    };
    // Only the mark of relation 3 tells the two apart in the history.
    let is_marked = output_digests(&funding)[2] != output_digests(&as_payment)[2];
    assert_eq!(is_marked, relation >= Version::THIRD);
    let mut case = deal.case;
    case.limits[0].per_transfer = 59;
    case.list.insert(owner(&bob()), SANCTIONED);
    assert_breaks(&case.witness(), &[Rule::Sanction, Rule::TransferLimit]);
}

fn only_a_standard_transfer_of_a_later_relation_can_fund(relation: Version) {
    let funding = Deal::new(relation, false).case.witness().escrow;
    for (relation, shape) in [(Version::FIRST, Shape::Standard), (relation, Shape::Wide)] {
        let mut witness = Case::new(relation, shape, false, &[70], &[60]).witness();
        witness.escrow = funding.clone();
        assert!(circuit_of(&witness).assign(&witness).is_err());
    }
}

fn a_sanction_stops_the_winner_and_not_the_loser(relation: Version) {
    let mut deal = Deal::new(relation, true);
    let before = deal.case.second_tree().path(owner(&bob()));
    deal.case.list.insert(owner(&bob()), SANCTIONED);
    assert_breaks(&deal.released(), &[Rule::Sanction]);
    assert_breaks(&deal.claim(deal.verdict(Party::Payer, &arbiter())), &[]);
    for path in [before, deal.case.second_tree().path(owner(&alice()))] {
        assert_breaks(
            &forged(&deal.released(), |claim| claim.path = Some(path)),
            &[Rule::ListPath],
        );
    }
}

fn fields_of(witness: &mut Witness) -> Vec<&mut Field> {
    let Some(EscrowSecrets::Claim(claim)) = &mut witness.escrow else {
        unreachable!()
    };
    let (claim, secrets) = (&mut **claim, &mut witness.secrets);
    let mut fields = vec![&mut secrets.ask, &mut secrets.seed, &mut secrets.salt];
    fields.extend([&mut claim.amount, &mut claim.contract_id, &mut claim.rho]);
    fields.extend(&mut claim.parties);
    for point in claim.keys.iter_mut().chain([&mut claim.verdict.0]) {
        fields.extend([&mut point.x, &mut point.y]);
    }
    fields.extend(
        claim
            .path
            .iter_mut()
            .chain(&mut claim.payers_path)
            .flat_map(|path| &mut path.leaf.bounds),
    );
    fields
}

fn the_twins_agree_on_randomly_corrupted_claims(relation: Version) {
    let (rng, honest) = (&mut rng(3), Deal::new(relation, true).released());
    for target in 0..fields_of(&mut honest.clone()).len() {
        let error = Field::rand(rng);
        let corrupt = |witness: &mut Witness| *fields_of(witness).remove(target) += error;
        let mut careless = honest.clone();
        corrupt(&mut careless);
        assert!(
            verdicts(&careless).iter().all(|broken| !broken.is_empty()),
            "target {target}"
        );
        let [native, circuit] = verdicts(&cheat(honest.clone(), corrupt));
        assert_eq!(native.is_empty(), circuit.is_empty(), "target {target}");
    }
}

#[test]
fn attack_30_a_sanctioned_buyer_releases_nothing_under_relation_3() {
    let with_alice_sanctioned = |relation| {
        let mut deal = Deal::new(relation, true);
        deal.case.list.insert(owner(&alice()), SANCTIONED);
        deal
    };
    assert_breaks(&with_alice_sanctioned(Version::SECOND).released(), &[]);
    let deal = with_alice_sanctioned(Version::THIRD);
    assert_breaks(&deal.released(), &[Rule::Sanction]);
    assert_breaks(
        &deal.claim(deal.verdict(Party::Payee, &arbiter())),
        &[Rule::Sanction],
    );
    let before = Deal::new(Version::THIRD, true)
        .case
        .second_tree()
        .path(owner(&alice()));
    for path in [before, deal.case.second_tree().path(owner(&bob()))] {
        let forged = forged(&deal.released(), |claim| claim.payers_path = Some(path));
        assert_breaks(&forged, &[Rule::ListPath]);
    }
    let without_path = forged(&deal.released(), |claim| claim.payers_path = None);
    assert!(circuit_of(&without_path).assign(&without_path).is_err());
}

#[test]
fn a_closed_address_claims_and_releases_only_under_relation_3() {
    for (relation, broken) in [
        (Version::SECOND, &[Rule::Sanction][..]),
        (Version::THIRD, &[]),
    ] {
        let mut deal = Deal::new(relation, true);
        deal.case
            .list
            .extend([alice(), bob()].map(|key| (owner(&key), closed(false))));
        assert_breaks(&deal.released(), broken);
        deal.case.list.insert(owner(&bob()), closed(true));
        assert_breaks(&deal.released(), &[Rule::Sanction]);
    }
}
