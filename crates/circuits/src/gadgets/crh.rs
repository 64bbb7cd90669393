//! The MiMC gadget under ark-crypto-primitives' traits, for use in other people's circuits.

use ark_crypto_primitives::crh::{CRHSchemeGadget, TwoToOneCRHSchemeGadget};
use ark_r1cs_std::GR1CSVar;
use ark_r1cs_std::fields::fp::{AllocatedFp, FpVar};
use ark_relations::gr1cs::SynthesisError;
use paxpay_mimc::{Mimc, MimcCompression};
use paxpay_protocol::Field;

use super::hashes::compress;
use crate::builder::Builder;
use crate::num::Num;

fn compress_variables(
    state: &FpVar<Field>,
    input: &FpVar<Field>,
) -> Result<FpVar<Field>, SynthesisError> {
    let system = state.cs().or(input.cs());
    if system.is_none() {
        return Ok(FpVar::Constant(paxpay_mimc::compress(
            state.value()?,
            input.value()?,
        )));
    }
    let [state, input] = [state, input].map(|operand| match operand {
        FpVar::Constant(value) => Num::constant(*value),
        FpVar::Var(variable) => Num {
            value: variable.value().unwrap_or_default(),
            terms: Some(variable.variable.into()),
        },
    });
    let mut builder = Builder::recording_into(system.clone());
    let digest = compress(&mut builder, &state, &input);
    builder.failure().map_or(Ok(()), Err)?;
    let variable = system.new_lc(|| digest.terms.unwrap_or_default())?;
    Ok(AllocatedFp::new(
        (!system.is_in_setup_mode()).then_some(digest.value),
        variable,
        system,
    )
    .into())
}

/// The gadget of [`Mimc`].
#[derive(Clone, Copy, Debug)]
pub struct MimcGadget;

impl CRHSchemeGadget<Mimc, Field> for MimcGadget {
    type InputVar = [FpVar<Field>];
    type OutputVar = FpVar<Field>;
    type ParametersVar = ();

    fn evaluate(_: &(), inputs: &[FpVar<Field>]) -> Result<FpVar<Field>, SynthesisError> {
        inputs
            .iter()
            .try_fold(FpVar::Constant(Field::default()), |state, input| {
                compress_variables(&state, input)
            })
    }
}

/// The gadget of [`MimcCompression`].
#[derive(Clone, Copy, Debug)]
pub struct MimcCompressionGadget;

impl TwoToOneCRHSchemeGadget<MimcCompression, Field> for MimcCompressionGadget {
    type InputVar = FpVar<Field>;
    type OutputVar = FpVar<Field>;
    type ParametersVar = ();

    fn evaluate(
        _: &(),
        left: &FpVar<Field>,
        right: &FpVar<Field>,
    ) -> Result<FpVar<Field>, SynthesisError> {
        compress_variables(left, right)
    }

    fn compress(
        _: &(),
        left: &FpVar<Field>,
        right: &FpVar<Field>,
    ) -> Result<FpVar<Field>, SynthesisError> {
        compress_variables(left, right)
    }
}

#[cfg(test)]
mod tests {
    use ark_r1cs_std::{alloc::AllocVar, eq::EqGadget};
    use ark_relations::gr1cs::ConstraintSystem;

    use super::*;

    #[test]
    fn the_gadget_accepts_the_native_digest_and_no_other() {
        let inputs = [3u8, 5, 8].map(Field::from);
        for error in [0u8, 1] {
            let system = ConstraintSystem::new_ref();
            let mut variables =
                inputs.map(|input| FpVar::new_witness(system.clone(), || Ok(input)).unwrap());
            variables[0] = FpVar::Constant(inputs[0]);
            let claimed = FpVar::Constant(paxpay_mimc::hash(&inputs) + Field::from(error));
            MimcGadget::evaluate(&(), &variables)
                .unwrap()
                .enforce_equal(&claimed)
                .unwrap();
            assert_eq!(system.is_satisfied().unwrap(), error == 0);
        }
    }
}
