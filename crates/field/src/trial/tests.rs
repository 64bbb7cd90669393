use std::cell::Cell;

use super::*;
use crate::choice::fastest_correct;
use crate::kernel::offered;
use crate::{Kernel, kernel, with_best_pack};

thread_local! {
    /// The operation that [`Faulty`] gets wrong.
    static FAULT: Cell<&'static str> = const { Cell::new("") };
}

/// A real pack, but for the last lane of the results of one operation.
#[derive(Clone, Copy)]
struct Faulty<P>(P);

impl<P: Pack> Faulty<P> {
    fn result_of(operation: &str, pack: P) -> Self {
        if FAULT.get() != operation {
            return Self(pack);
        }
        Self(P::from_fn(|lane| {
            pack.lane(lane) + P::Element::from(lane == P::WIDTH - 1)
        }))
    }
}

impl<P: Pack> Pack for Faulty<P> {
    type Element = P::Element;
    type Stored = P::Stored;
    const WIDTH: usize = P::WIDTH;

    fn store(element: &P::Element) -> P::Stored {
        P::store(&(*element + P::Element::from(FAULT.get() == "store")))
    }

    fn restore(stored: &P::Stored) -> P::Element {
        P::restore(stored) + P::Element::from(FAULT.get() == "restore")
    }

    fn gather<'a>(stored: impl Fn(usize) -> &'a P::Stored) -> Self {
        Self::result_of("gather", P::gather(stored))
    }

    fn scatter(&self, places: &mut [P::Stored]) {
        Self::result_of("scatter", self.0).0.scatter(places);
    }

    fn from_fn(element: impl FnMut(usize) -> P::Element) -> Self {
        Self::result_of("from_fn", P::from_fn(element))
    }

    fn lane(&self, lane: usize) -> P::Element {
        Self::result_of("lane", self.0).0.lane(lane)
    }

    fn times(&self, other: &Self) -> Self {
        assert_ne!(FAULT.get(), "panic");
        Self::result_of("times", self.0.times(&other.0))
    }

    fn squared(&self) -> Self {
        Self::result_of("squared", self.0.squared())
    }

    fn combination<const TERMS: usize>(terms: [(i8, &Self); TERMS]) -> Self {
        let sum = P::combination(terms.map(|(factor, term)| (factor, &term.0)));
        Self::result_of(&format!("{TERMS} terms"), sum)
    }

    fn negated_in(&self, lanes: LaneSet) -> Self {
        Self::result_of("negated_in", self.0.negated_in(lanes))
    }

    fn pick<const COUNT: usize>(table: [&Self; COUNT], index: u8) -> Self {
        let entry = P::pick(table.map(|entry| &entry.0), index);
        Self::result_of(&format!("pick {index}"), entry)
    }

    fn zeros(&self) -> LaneSet {
        Self::result_of("zeros", self.0).0.zeros()
    }
}

/// The kernel of a process on a processor with AVX-512, whose packs get this operation wrong.
fn kernels_despite(fault: &'static str) -> [Kernel; 2] {
    FAULT.set(fault);
    let trials: [fn() -> bool; 2] = [
        || with_best_pack!(P: Fq761, 8 => pack_agrees::<Faulty<P>, _, _>()),
        || with_best_pack!(P: Fq377, 8 => pack_agrees::<Faulty<P>, _, _>()),
    ];
    trials.map(|trial| {
        fastest_correct(Kernel::Avx512, |kernel| {
            kernel != Kernel::Avx512 || passes(trial)
        })
    })
}

#[test]
fn v31_a_kernel_with_a_fault_in_any_operation_is_passed_over() {
    assert_eq!(kernels_despite("nothing"), [Kernel::Avx512; 2]);
    let moves = ["store", "restore", "gather", "scatter", "from_fn", "lane"];
    let sums = ["1 terms", "2 terms", "3 terms", "4 terms", "negated_in"];
    let others = ["times", "squared", "pick 0", "pick 15", "zeros", "panic"];
    for fault in [&moves[..], &sums, &others].concat() {
        assert_eq!(kernels_despite(fault), [Kernel::Avx2; 2], "{fault}");
    }
}

#[test]
fn v31_faulty_assembly_rules_out_every_kernel_that_includes_it() {
    let kernel_despite = |fault: usize| {
        let arithmetic = |a: Stock761, b: Stock761| {
            let right = [a * b, a.square(), a + b, a - b];
            from_fn(|place| right[place] + Stock761::from(place == fault && a == -Stock761::ONE))
        };
        fastest_correct(Kernel::Avx512, |kernel| {
            kernel != Kernel::Assembly || elements_agree(arithmetic)
        })
    };
    assert_eq!(from_fn(kernel_despite), [Kernel::Portable; 4]);
    assert_eq!(kernel_despite(usize::MAX), Kernel::Avx512);
}

#[test]
fn v31_a_kernel_that_the_processor_lacks_is_never_tried() {
    let chosen = fastest_correct(Kernel::Avx2, |kernel| {
        assert!(kernel <= Kernel::Avx2);
        kernel == Kernel::Assembly
    });
    assert_eq!(chosen, Kernel::Assembly);
}

/// Without this test, a mistake in a kernel or in its trial would only make everything slower.
#[test]
fn v31_this_processors_best_kernel_agrees_with_stock_arkworks() {
    assert_eq!(kernel(), offered());
}
