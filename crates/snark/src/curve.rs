//! The curve BW6-761, defined again over `paxpay_field`'s field type, so that arkworks' generic
//! curve code runs on that crate's faster arithmetic. "Stock" refers to arkworks' own types.

use ark_bw6_761 as stock;
use ark_ec::CurveConfig;
use ark_ec::bw6::{BW6Config, TwistType};
use ark_ec::scalar_mul::glv::GLVConfig;
use ark_ec::short_weierstrass::{Affine, Projective, SWCurveConfig};
use ark_ff::fp6_2over3::{Fp6, Fp6Config};
use ark_ff::{AdditiveGroup, BigInt, Field, Fp3, Fp3Config};
use paxpay_field::{Fq761 as Fq, from_stock, to_stock};

use crate::Scalar;

pub(crate) type G1Affine = Affine<G1>;
pub(crate) type G2Affine = Affine<G2>;
pub(crate) type G1Projective = Projective<G1>;
pub(crate) type Fq3 = Fp3<Fq3Config>;
pub(crate) type Fq6 = Fp6<Fq6Config>;

/// G1 or G2, with conversions to and from the same group in stock arkworks. Both write the identity
/// as (0, 0).
pub(crate) trait Group:
    SWCurveConfig<BaseField = Fq, ScalarField = Scalar, ZeroFlag = ()>
{
    type Stock: GLVConfig<BaseField = stock::Fq, ScalarField = Scalar, ZeroFlag = ()>;

    /// The cube root of unity by which the endomorphism multiplies x.
    const ZETA: Fq = from_stock(<Self::Stock as GLVConfig>::ENDO_COEFFS[0]);

    fn from_stock(point: &Affine<Self::Stock>) -> Affine<Self> {
        Affine::new_unchecked(from_stock(point.x), from_stock(point.y))
    }

    fn to_stock(point: &Affine<Self>) -> Affine<Self::Stock> {
        Affine::new_unchecked(to_stock(point.x), to_stock(point.y))
    }
}

macro_rules! group {
    ($name:ident, $stock:ty) => {
        #[derive(Clone, PartialEq, Eq)]
        pub(crate) struct $name;

        impl CurveConfig for $name {
            type BaseField = Fq;
            type ScalarField = Scalar;
            const COFACTOR: &'static [u64] = <$stock>::COFACTOR;
            const COFACTOR_INV: Scalar = <$stock>::COFACTOR_INV;
        }

        impl SWCurveConfig for $name {
            const COEFF_A: Fq = Fq::ZERO;
            const COEFF_B: Fq = from_stock(<$stock>::COEFF_B);
            const GENERATOR: Affine<Self> = Affine::new_unchecked(
                from_stock(<$stock>::GENERATOR.x),
                from_stock(<$stock>::GENERATOR.y),
            );
            type ZeroFlag = ();
        }

        impl Group for $name {
            type Stock = $stock;
        }
    };
}
group!(G1, stock::g1::Config);
group!(G2, stock::g2::Config);

const fn table<const N: usize>(values: &[stock::Fq]) -> [Fq; N] {
    let mut table = [Fq::ZERO; N];
    let mut i = 0;
    while i < N {
        table[i] = from_stock(values[i]);
        i += 1;
    }
    table
}

pub(crate) struct Fq3Config;

impl Fp3Config for Fq3Config {
    type Fp = Fq;
    const NONRESIDUE: Fq = from_stock(stock::Fq3Config::NONRESIDUE);
    const TWO_ADICITY: u32 = stock::Fq3Config::TWO_ADICITY;
    const TRACE_MINUS_ONE_DIV_TWO: &'static [u64] = stock::Fq3Config::TRACE_MINUS_ONE_DIV_TWO;
    const QUADRATIC_NONRESIDUE_TO_T: Fq3 = Fq3::new(
        from_stock(stock::Fq3Config::QUADRATIC_NONRESIDUE_TO_T.c0),
        Fq::ZERO,
        Fq::ZERO,
    );
    const FROBENIUS_COEFF_FP3_C1: &'static [Fq] =
        &table::<3>(stock::Fq3Config::FROBENIUS_COEFF_FP3_C1);
    const FROBENIUS_COEFF_FP3_C2: &'static [Fq] =
        &table::<3>(stock::Fq3Config::FROBENIUS_COEFF_FP3_C2);

    fn mul_fp_by_nonresidue_in_place(value: &mut Fq) -> &mut Fq {
        value.double_in_place().double_in_place().neg_in_place()
    }
}

pub(crate) struct Fq6Config;

impl Fp6Config for Fq6Config {
    type Fp3Config = Fq3Config;
    const NONRESIDUE: Fq3 = Fq3::new(Fq::ZERO, Fq::ONE, Fq::ZERO);
    const FROBENIUS_COEFF_FP6_C1: &'static [Fq] =
        &table::<6>(stock::Fq6Config::FROBENIUS_COEFF_FP6_C1);
}

#[derive(PartialEq, Eq)]
pub(crate) struct Bw6;

impl BW6Config for Bw6 {
    const X: BigInt<12> = stock::Config::X;
    const X_IS_NEGATIVE: bool = stock::Config::X_IS_NEGATIVE;
    const X_MINUS_1_DIV_3: BigInt<12> = stock::Config::X_MINUS_1_DIV_3;
    const ATE_LOOP_COUNT_1: &'static [u64] = stock::Config::ATE_LOOP_COUNT_1;
    const ATE_LOOP_COUNT_1_IS_NEGATIVE: bool = stock::Config::ATE_LOOP_COUNT_1_IS_NEGATIVE;
    const ATE_LOOP_COUNT_2: &'static [i8] = stock::Config::ATE_LOOP_COUNT_2;
    const ATE_LOOP_COUNT_2_IS_NEGATIVE: bool = stock::Config::ATE_LOOP_COUNT_2_IS_NEGATIVE;
    const TWIST_TYPE: TwistType = stock::Config::TWIST_TYPE;
    const H_T: i64 = stock::Config::H_T;
    const H_Y: i64 = stock::Config::H_Y;
    const T_MOD_R_IS_ZERO: bool = stock::Config::T_MOD_R_IS_ZERO;
    type Fp = Fq;
    type Fp3Config = Fq3Config;
    type Fp6Config = Fq6Config;
    type G1Config = G1;
    type G2Config = G2;
}

/// Converts points to affine form like arkworks' `normalize_batch`, but on the calling thread. On
/// rayon's pool, a verification would have to wait for any proof that is being made.
pub(crate) fn normalize<G: Group>(points: &[Projective<G>]) -> Vec<Affine<G>> {
    let mut inverses: Vec<_> = points.iter().map(|point| point.z).collect();
    ark_ff::serial_batch_inversion_and_mul(&mut inverses, &Fq::ONE);
    let scale = |(point, inverse): (&Projective<G>, Fq)| {
        let square = inverse.square();
        match inverse == Fq::ZERO {
            true => Affine::identity(),
            false => Affine::new_unchecked(point.x * square, point.y * square * inverse),
        }
    };
    points.iter().zip(inverses).map(scale).collect()
}

/// Points of small order, for the tests of everything that may meet one.
#[cfg(test)]
pub(crate) mod small_order {
    use super::*;

    pub(crate) fn in_g1() -> G1Affine {
        G1Affine::new_unchecked(Fq::ONE, Fq::ZERO)
    }

    pub(crate) fn in_g2() -> G2Affine {
        G2Affine::new_unchecked(Fq::ZERO, Fq::from(2u8))
    }

    /// A point of the curve whose order divides the cofactor.
    pub(crate) fn cofactor_point<G: Group>(rng: &mut impl rand::Rng) -> Affine<G> {
        use ark_ec::AffineRepr;
        use ark_ff::{PrimeField, UniformRand};
        let point =
            std::iter::repeat_with(|| Affine::<G>::get_point_from_x_unchecked(Fq::rand(rng), true));
        point
            .flatten()
            .next()
            .unwrap()
            .mul_bigint(Scalar::MODULUS)
            .into()
    }
}
