use std::collections::BTreeMap;

use ark_ff::{Field as _, UniformRand};
use rand::rngs::StdRng;
use rand::seq::{IteratorRandom, SliceRandom};
use rand::{Rng, SeedableRng};

use super::list::hash_of;
use super::*;
use crate::regulation::whole_tree::cuts;
use crate::{
    Bytes, Error, Field, LIST_PAGE_LEAVES, Limits, List, ListRoot, Owner, Policy, PolicyHeader,
    PolicyTerms, Restriction, SecondTerms, SentList, TIERS, Version, WholePaths, WholeTree, decode,
    encode,
};

const SANCTIONED: Restriction = Restriction {
    sanctioned: true,
    lowest_generation: 0,
};

fn at(number: u64) -> Owner {
    Owner::from_field(number.into())
}

/// Sanctions on the addresses 10, 20, 30 and so on.
fn tens(count: u64) -> List {
    (1..=count).map(|ten| (at(10 * ten), SANCTIONED)).collect()
}

fn header_of(list: &PlacedList) -> PolicyHeader {
    let terms = PolicyTerms {
        epoch: 1,
        limits: [Limits::WIDEST; TIERS],
        root: ListRoot::default(),
        list_hash: list.hash(),
        entries: list.len() as u32,
        waiver_for: None,
        second: Some(SecondTerms {
            lowest_relation: Version::THIRD,
            ..SecondTerms::unset(list.root())
        }),
    };
    let signature = Bytes([0; 64]);
    PolicyHeader { terms, signature }
}

fn difference(base: &PlacedList, list: &PlacedList) -> PolicyDifference {
    let places = list.places_changed_since(base).unwrap();
    PolicyDifference::new(header_of(list), base.hash(), list, places)
}

fn refusal<T>(outcome: Result<T, Error>) -> String {
    outcome.err().unwrap().to_string()
}

/// What a difference and a whole list are refused for, if they have these `leaves` in place of
/// those of `base`, and the regulator has signed their hash.
fn refusals(base: &PlacedList, leaves: BTreeMap<u32, PlacedLeaf>) -> [String; 2] {
    let (pages, mut header) = (base.pages_with(&leaves).unwrap(), header_of(base));
    header.terms.list_hash = hash_of(pages.iter().map(|page| page.digest()));
    let all: Vec<_> = pages
        .iter()
        .flat_map(|page| page.leaves())
        .copied()
        .collect();
    let difference = PolicyDifference {
        header,
        base: base.hash(),
        leaves,
    };
    [
        difference.applied_to(base),
        PlacedList::checked(&all, &header.terms),
    ]
    .map(refusal)
}

#[test]
fn a_packed_list_has_the_root_of_the_sorted_tree() {
    for count in [0, 1, 2, 507, 508, 509, 2100] {
        let list = tens(count);
        let root = PlacedList::packed(&list).unwrap().root();
        assert_eq!(root, WholeTree::new(&list).unwrap().root(), "{count}");
    }
}

#[test]
fn seeded_edits_of_a_placed_list_agree_with_a_rebuilt_tree() {
    for seed in 0..6 {
        let rng = &mut StdRng::seed_from_u64(seed);
        // The pool has neighbours, the cuts and both ends of the field.
        let mut pool: Vec<_> = (0..30).map(|_| Field::rand(rng)).collect();
        pool.extend(cuts().map(Owner::field));
        let around = |value: &Field| [*value - Field::ONE, *value, *value + Field::ONE];
        let pool: Vec<_> = pool
            .iter()
            .flat_map(around)
            .map(Owner::from_field)
            .collect();
        let mut model: List = (0..[0, 3, 500][seed as usize % 3])
            .map(|_| (Owner::from_field(Field::rand(rng)), SANCTIONED))
            .collect();
        let first = PlacedList::packed(&model).unwrap();
        let mut list = first.clone();
        for _ in 0..40 {
            let mut changes = List::new();
            for _ in 0..rng.gen_range(0..12) {
                let listed = model.keys().choose(rng).filter(|_| rng.gen_bool(0.3));
                let owner = *listed.or(pool.choose(rng)).unwrap();
                let restriction = Restriction {
                    sanctioned: rng.gen_bool(0.3),
                    lowest_generation: *[0, 0, 0, u32::MAX].choose(rng).unwrap(),
                };
                changes.insert(owner, restriction);
            }
            model.extend(&changes);
            model.retain(|_, restriction| *restriction != Restriction::default());
            let edited = list.edited(&changes).unwrap();
            let step = difference(&list, &edited);
            assert!(step.leaves.len() <= 2 * changes.len());
            list = step.applied_to(&list).unwrap();

            let leaves: Vec<_> = list.leaves().copied().collect();
            let rebuilt = PlacedList::checked(&leaves, &step.header.terms).unwrap();
            assert_eq!((rebuilt.root(), rebuilt.sorted()), (list.root(), &model));
            for owner in changes.keys().chain(pool.choose_multiple(rng, 3)) {
                let (path, wanted) = (list.path(*owner), model.get(owner).copied());
                assert!(path.leads_to(list.root()));
                assert_eq!(
                    path.restriction(owner.field()),
                    Some(wanted.unwrap_or_default())
                );
                assert_eq!(list.restriction(*owner), wanted.unwrap_or_default());
                let is_named = leaves.iter().any(|leaf| leaf.bounds.contains(owner));
                assert_eq!(is_named, wanted.is_some() || cuts().contains(owner));
            }
        }
        for page in list.pages() {
            let reread: LeafPage = decode(&encode(&**page), "page").unwrap();
            assert_eq!(reread.leaves(), page.leaves());
        }
        let at_once = difference(&first, &list).applied_to(&first).unwrap();
        assert_eq!(at_once.root(), list.root());
    }
}

#[test]
fn a_placed_list_whose_ranges_overlap_leave_a_gap_or_run_backwards_is_refused() {
    let base = PlacedList::packed(&tens(9)).unwrap();
    assert_eq!(base.leaf(1).unwrap().bounds, [20, 30, 40].map(at));
    let past_cut = Owner::from_field(cuts()[1].field() + Field::ONE);
    for (place, bounds, cause) in [
        (1, [20, 30, 41].map(at), "cover one address"),
        (1, [19, 30, 40].map(at), "cover one address"),
        (7, [20, 30, 40].map(at), "cover one address"),
        (1, [20, 30, 39].map(at), "leave out an address"),
        (1, [21, 30, 40].map(at), "leave out an address"),
        (1, [0, 0, 0].map(at), "leave out an address"),
        (1, [40, 20, 20].map(at), "runs backwards"),
        (5, [cuts()[0], past_cut, cuts()[3]], "across a multiple"),
    ] {
        let leaf = PlacedLeaf {
            bounds,
            ..PlacedLeaf::default()
        };
        for said in refusals(&base, [(place, leaf)].into()) {
            assert!(said.contains(cause), "{said}");
        }
    }
}

#[test]
fn a_difference_of_a_placed_list_must_fit_its_base_and_its_header() {
    let base = PlacedList::packed(&tens(9)).unwrap();
    let list = base.edited(&[(at(25), SANCTIONED)].into()).unwrap();
    let good = difference(&base, &list);
    assert!(refusal(good.applied_to(&list)).contains("against another list"));

    let spoiled = |cause: &str, spoil: &dyn Fn(&mut PolicyDifference)| {
        let mut bad = good.clone();
        spoil(&mut bad);
        let said = refusal(bad.applied_to(&base));
        assert!(said.contains(cause), "{said}");
    };
    let vacant = PlacedLeaf::default();
    spoiled("its root is not", &|bad| {
        bad.header.terms.second.as_mut().unwrap().root = base.root()
    });
    spoiled("not the one", &|bad| bad.header.terms.entries += 1);
    spoiled("not the one", &|bad| {
        bad.leaves.retain(|place, _| *place == 1)
    });
    spoiled("keep their places", &|bad| bad.header.terms.second = None);
    spoiled("skips a place", &|bad| {
        bad.leaves.extend([(u32::MAX, vacant)])
    });
    spoiled("the limit is 2048", &|bad| {
        bad.leaves.extend((8..2056).map(|place| (place, vacant)))
    });
}

#[test]
fn a_placed_list_is_repacked_before_it_has_too_many_spare_leaves() {
    let mut list = PlacedList::packed(&tens(10_000)).unwrap();
    let mut repacked = 0;
    for round in 0..10 {
        let lifted = (1..=1000).map(|ten| (at(10_000 * round + 10 * ten), Restriction::default()));
        let edited = list.edited(&lifted.collect()).unwrap();
        repacked += usize::from(edited.places_changed_since(&list).is_none());
        list = edited;
        assert!(list.leaf_count() <= most_leaves(list.len()));
    }
    assert_eq!((repacked, list.len()), (1, 0));

    let mut padded: Vec<_> = list.leaves().copied().collect();
    padded.resize(most_leaves(0) + 1, PlacedLeaf::default());
    let said = refusal(PlacedList::checked(&padded, &header_of(&list).terms));
    assert!(said.contains("its 0 entries may take 4098"), "{said}");
}

#[test]
fn a_placed_list_travels_in_pages_and_is_stored_in_others() {
    // The second list fills its first page exactly, so an empty page must end it.
    for (count, pages) in [(3, 1), (2 * LIST_PAGE_LEAVES as u64 - 4, 2), (5000, 2)] {
        let list = PlacedList::packed(&tens(count)).unwrap();
        let policy = Policy {
            header: header_of(&list),
            list: SentList::Placed(list.leaves().copied().collect()),
        };
        let mut sent = policy.pages().into_iter();
        let (mut received, mut number) = (sent.next().unwrap(), 1);
        while received.lacks_page(number) {
            received.add_page(sent.next().unwrap()).unwrap();
            number += 1;
        }
        assert_eq!((&received, number, sent.len()), (&policy, pages, 0));

        let reread = |page: &std::sync::Arc<LeafPage>| decode(&encode(&**page), "page").unwrap();
        let mut stored: Vec<LeafPage> = list.pages().iter().map(reread).collect();
        let terms = &policy.header.terms;
        assert_eq!(
            PlacedList::from_stored(stored.clone(), terms)
                .unwrap()
                .root(),
            list.root()
        );
        assert!(stored.iter().flat_map(LeafPage::leaves).eq(list.leaves()));
        stored.pop();
        assert!(refusal(PlacedList::from_stored(stored, terms)).contains("not the one"));
    }
}
