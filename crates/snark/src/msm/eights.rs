//! Affine additions and doublings, eight at a time and with one inversion for all, on AVX-512.
#![allow(unsafe_code)]

use ark_ec::short_weierstrass::Affine;
use ark_ff::{Field, serial_batch_inversion_and_mul};

use crate::curve::Group;
use crate::field::{Fq, Fq8, Ifma};

/// Additions that wait to be done together.
pub(super) struct Eights {
    _detected: Ifma,
    places: Vec<usize>,
    /// Per eight places, the product of the denominators before them.
    products: Vec<Fq8>,
}

impl Eights {
    /// `None` unless this process uses AVX-512.
    pub(super) fn new() -> Option<Self> {
        Some(Self {
            _detected: Ifma::get()?,
            places: Vec::new(),
            products: Vec::new(),
        })
    }

    /// Each place may be pushed once before the next [`Self::add`].
    pub(super) fn push(&mut self, place: usize) {
        self.places.push(place);
    }

    /// Adds to the point in each pushed place the one `stride` further on, which is not itself
    /// pushed. Their x must differ, and neither may be the identity. A stride of zero doubles,
    /// and y must not be zero.
    pub(super) fn add<G: Group>(&mut self, points: &mut [Affine<G>], stride: usize) {
        let Some(&last) = self.places.last() else {
            return;
        };
        // Spare lanes repeat the last addition, and write the same sum.
        self.places
            .resize(self.places.len().next_multiple_of(8), last);
        // SAFETY: `_detected` shows that the instructions exist.
        unsafe {
            add(
                points,
                self.places.as_chunks().0,
                stride,
                &mut self.products,
            )
        }
        self.places.clear();
        self.products.clear();
    }
}

#[target_feature(enable = "avx512f,avx512ifma")]
fn add<G: Group>(
    points: &mut [Affine<G>],
    places: &[[usize; 8]],
    stride: usize,
    products: &mut Vec<Fq8>,
) {
    let xs = |points: &[Affine<G>], at: &[usize; 8], on: usize| {
        Fq8::load(at.map(|at| &points[at + on].x))
    };
    let ys = |points: &[Affine<G>], at: &[usize; 8], on: usize| {
        Fq8::load(at.map(|at| &points[at + on].y))
    };

    let mut product = Fq8::load([&Fq::ONE; 8]);
    for at in places {
        products.push(product);
        let run = if stride == 0 {
            ys(points, at, 0)
        } else {
            xs(points, at, stride).gap::<0>(&xs(points, at, 0))
        };
        product = product.times(&run);
    }
    // Each product loses a factor of 2^12. These scales leave a slope 2^6 times too large, so that
    // its square is right. A tangent's has one more product to make up for, and its factor of
    // 3/2.
    let scale = Fq::from(if stride == 0 { 3u64 << 29 } else { 1 << 18 });
    let mut inverses = product.unload();
    serial_batch_inversion_and_mul(&mut inverses, &scale);
    let mut inverse = Fq8::load(inverses.each_ref());

    for (at, before) in places.iter().zip(products.iter()).rev() {
        let (x, y, other_x) = (xs(points, at, 0), ys(points, at, 0), xs(points, at, stride));
        let (rise, run) = match stride {
            0 => (x.times(&x), y),
            _ => (ys(points, at, stride).gap::<0>(&y), other_x.gap::<0>(&x)),
        };
        let slope = inverse.times(before).times(&rise);
        inverse = inverse.times(&run);
        let sum_x = slope.times(&slope).minus([&x, &other_x]);
        let sum_y = slope.times(&x.gap::<6>(&sum_x)).minus([&y]);
        let (sum_x, sum_y) = (sum_x.unload(), sum_y.unload());
        for (lane, at) in at.iter().enumerate() {
            points[*at] = Affine::new_unchecked(sum_x[lane], sum_y[lane]);
        }
    }
}
