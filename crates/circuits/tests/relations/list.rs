//! Paths in the regulator's list, which each relation keeps in a tree of its own.

use paxpay_protocol::hashes::power_of_two;
use paxpay_protocol::{Field, Owner, Restriction, Rule, Version, WholePath};

use crate::fixture::*;

under_later_relations!(
    attack_13_in_the_whole_tree_another_range_a_changed_leaf_or_an_old_list,
    attack_20_only_relation_1_takes_an_address_for_another_with_the_same_low_bits
);

under_each_relation!(a_neighbour_of_a_sanctioned_address_may_pay);

/// The address that lies `distance` above Alice's.
fn beside_alice(distance: impl Into<Field>) -> Owner {
    Owner::from_field(owner(&alice()).field() + distance.into())
}

fn with_sanctioned(relation: Version, listed: &[Owner]) -> Case {
    let mut case = Case::standard(relation);
    case.list
        .extend(listed.iter().map(|owner| (*owner, SANCTIONED)));
    case
}

fn a_neighbour_of_a_sanctioned_address_may_pay(relation: Version) {
    let case = with_sanctioned(relation, &[beside_alice(-1), beside_alice(1)]);
    assert_breaks(&case.witness(), &[]);
}

#[test]
fn attack_13_under_relation_1_a_neighbouring_gap_an_empty_leaf_or_an_old_list() {
    let [below, sender, above] = [-1, 0, 1].map(beside_alice);
    let before = Case::standard(Version::FIRST).first_tree().path(sender);
    let case = with_sanctioned(Version::FIRST, &[sender, above]);
    let tree = case.first_tree();
    let mut empty = tree.path(above);
    (empty.leaf, empty.siblings[0], empty.position) = (0.into(), empty.leaf, empty.position ^ 1);
    assert_eq!(empty.root(), tree.root().field());
    let mut cleared = tree.path(sender);
    cleared.leaf -= power_of_two(369);
    for path in [tree.path(below), tree.path(above), empty, cleared, before] {
        let forged = cheat(case.witness(), |witness| {
            witness.secrets.compliance.as_mut().unwrap().paths[0] = path
        });
        assert_breaks(&forged, &[Rule::ListPath]);
    }
}

fn attack_13_in_the_whole_tree_another_range_a_changed_leaf_or_an_old_list(relation: Version) {
    let [below, sender, above] = [-1, 0, 1].map(beside_alice);
    let before = Case::standard(relation).second_tree().path(sender);
    // With and without a neighbour below, the sender's range is a leaf's first or its second.
    for listed in [&[sender, above][..], &[below, sender, above]] {
        let case = with_sanctioned(relation, listed);
        let tree = case.second_tree();
        let changed = |change: fn(&mut WholePath)| {
            let mut path = tree.path(sender);
            change(&mut path);
            path
        };
        for path in [
            tree.path(below),
            tree.path(above),
            before.clone(),
            changed(|path| path.is_second ^= true),
            changed(|path| path.leaf.statuses = 0.into()),
            changed(|path| path.leaf.bounds[usize::from(path.is_second)] -= Field::from(1)),
            WholePath::default(),
        ] {
            let forged = cheat(case.witness(), |witness| {
                witness.period_secrets.as_mut().unwrap().paths[0] = path
            });
            assert!(
                verdicts(&forged)
                    .iter()
                    .all(|broken| broken.contains(&Rule::ListPath))
            );
        }
    }
}

fn attack_20_only_relation_1_takes_an_address_for_another_with_the_same_low_bits(
    relation: Version,
) {
    let twin = beside_alice(power_of_two(200));
    assert_breaks(
        &with_sanctioned(Version::FIRST, &[twin]).witness(),
        &[Rule::Sanction],
    );
    let mut case = with_sanctioned(relation, &[twin]);
    assert_breaks(&case.witness(), &[]);
    case.list.insert(
        twin,
        Restriction {
            sanctioned: false,
            lowest_generation: 1,
        },
    );
    assert_breaks(&case.witness(), &[]);
}
