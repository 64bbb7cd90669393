use ark_ff::{AdditiveGroup, BigInt, Field, Fp, MontBackend, MontConfig, UniformRand, Zero};
use rand::{Rng, SeedableRng, seq::SliceRandom};
use rand_chacha::ChaCha8Rng;

use super::integers::Emulated;
use super::*;
use crate::kernel::offered;
use crate::{Fq377, Fq761, Kernel};

type Element<C, const WORDS: usize> = Fp<MontBackend<C, WORDS>, WORDS>;

/// Random elements, and those whose limbs are all at their extremes in one backend or the other.
fn samples<C: MontConfig<WORDS>, const WORDS: usize>(
    rng: &mut ChaCha8Rng,
) -> Vec<Element<C, WORDS>> {
    let from_limbs = |bits: usize, limb: &mut dyn FnMut(usize) -> i64| {
        let count = (Element::<C, WORDS>::MODULUS_BIT_SIZE as usize - 1) / bits;
        let number = (0..count)
            .rev()
            .fold(Element::<C, WORDS>::ZERO, |sum, index| {
                sum * Fp::from(1u64 << bits) + Fp::from(limb(index))
            });
        Fp::new_unchecked(number.into_bigint())
    };
    let raw = |number: BigInt<WORDS>| Fp::new_unchecked(number);
    let half = raw(Element::<C, WORDS>::MODULUS_MINUS_ONE_DIV_TWO);
    let mut values = vec![Fp::ZERO, Fp::ONE, raw(BigInt::one()), half];
    let (most, least) = ((1 << 47) - 1, -(1 << 47));
    values.extend([
        from_limbs(48, &mut |_| most),
        from_limbs(48, &mut |_| least),
        // These make the differences in Karatsuba's product as large as they can be.
        from_limbs(48, &mut |index| if index < 8 { least } else { most }),
        from_limbs(48, &mut |index| if index < 8 { most } else { least }),
        from_limbs(52, &mut |_| (1 << 52) - 1),
    ]);
    for _ in 0..12 {
        values.push(from_limbs(48, &mut |_| {
            [most, least, 0, 1][rng.gen_range(0..4)]
        }));
        values.push(from_limbs(52, &mut |_| {
            [(1 << 52) - 1, 0][rng.gen_range(0..2)]
        }));
        values.push(Fp::rand(rng));
    }
    values.iter().flat_map(|value| [*value, -*value]).collect()
}

/// Single elements are the reference: `Fq377` is stock arkworks, and `Fq761` is tested against it.
fn agrees<P: Pack<Element = Element<C, WORDS>>, C: MontConfig<WORDS>, const WORDS: usize>() {
    let rng = &mut ChaCha8Rng::seed_from_u64(1);
    let values = samples::<C, WORDS>(rng);
    let expect = |pack: &P, element: &dyn Fn(usize) -> P::Element| {
        for lane in 0..P::WIDTH {
            assert_eq!(pack.lane(lane), element(lane));
            assert_eq!(pack.zeros() >> lane & 1 == 1, element(lane).is_zero());
        }
    };
    let mut packs = Vec::new();
    for start in 0..values.len() {
        let value = |lane| values[(start + lane) % values.len()];
        packs.push(P::from_fn(value));
        expect(&packs[start], &value);
    }
    let mut check = |x: &P, y: &P| {
        let (a, b): (Vec<_>, Vec<_>) = (x.elements().collect(), y.elements().collect());
        let (lanes, first): (LaneSet, i8) = (rng.r#gen(), rng.gen_range(-30..=30));
        let second = (30 - first.abs()) * [1, -1][rng.gen_range(0..2)];
        let results = [
            x.times(y),
            x.squared(),
            x.minus(y),
            P::combination([(first, x), (second, y)]),
            x.negated_in(lanes),
            P::pick([x, y], lanes & 1),
            P::sum_of_products([[x, y], [y, y]]),
            P::sum_of_products([[x, y], [y, x], [x, y]]),
        ];
        expect(&results[0], &|lane| a[lane] * b[lane]);
        expect(&results[1], &|lane| a[lane].square());
        expect(&results[2], &|lane| a[lane] - b[lane]);
        expect(&results[3], &|lane| {
            a[lane] * Fp::from(first) + b[lane] * Fp::from(second)
        });
        expect(&results[4], &|lane| {
            if lanes >> lane & 1 == 1 {
                -a[lane]
            } else {
                a[lane]
            }
        });
        expect(&results[5], &|lane| {
            if lanes & 1 == 1 { b[lane] } else { a[lane] }
        });
        expect(&results[6], &|lane| (a[lane] + b[lane]) * b[lane]);
        expect(&results[7], &|lane| a[lane] * b[lane] * Fp::from(3));
        *results.choose(rng).unwrap()
    };
    // Results are fed back, since they can hold an element in limbs that no conversion gives.
    for x in &packs {
        for y in &packs {
            let result = check(x, y);
            check(&result, x);
        }
    }
    for pack in &packs {
        expect(&pack.inverted(), &|lane| {
            pack.lane(lane).inverse().unwrap_or_default()
        });
        for count in 0..=P::WIDTH + 1 {
            let mut places = vec![P::store(&Fp::ONE); count];
            pack.scatter(&mut places);
            for (lane, place) in places.iter().enumerate() {
                assert_eq!(
                    P::restore(place),
                    if lane < P::WIDTH {
                        pack.lane(lane)
                    } else {
                        Fp::ONE
                    }
                );
            }
        }
    }
}

/// Says so, straight to the terminal, since the harness hides what a passing test prints.
fn is_missing(needed: Kernel) -> bool {
    if offered() < needed {
        let notice =
            format!("\nNOT TESTED: the {needed:?} instructions, which this process does not use\n");
        std::io::Write::write_all(&mut std::io::stderr(), notice.as_bytes()).unwrap();
    }
    offered() < needed
}

#[test]
fn single_elements_agree_with_stock_arkworks() {
    agrees::<Fq761, _, _>();
    agrees::<Fq377, _, _>();
}

#[test]
fn floats_agree_with_stock_arkworks() {
    if !is_missing(Kernel::Avx2) {
        agrees::<Lanes<Floats, 16>, _, _>();
        agrees::<Lanes<Floats, 8>, _, _>();
    }
}

#[test]
fn integers_agree_with_stock_arkworks_on_emulated_instructions() {
    if !is_missing(Kernel::Avx2) {
        agrees::<Lanes<Integers<Emulated>, 16>, _, _>();
        agrees::<Lanes<Integers<Emulated>, 8>, _, _>();
    }
}

#[test]
fn integers_agree_with_stock_arkworks() {
    if !is_missing(Kernel::Avx512) {
        agrees::<Lanes<Integers<Ifma>, 16>, _, _>();
        agrees::<Lanes<Integers<Ifma>, 8>, _, _>();
    }
}
