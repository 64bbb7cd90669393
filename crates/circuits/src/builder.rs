//! The [`Builder`], with which gadgets allocate variables and state constraints, and the
//! [`Compiled`] circuit that results.
//!
//! The same gadget code serves the setup, which records constraints, and the prover, which needs
//! only the variables' values.
//!
//! Computing a variable's value never fails. Where no valid value exists, as for the inverse of
//! zero, a wrong one is assigned and a constraint breaks.

use std::collections::{BTreeMap, BTreeSet};

use ark_ff::{BigInteger, Field as _, PrimeField, Zero};
use ark_relations::gr1cs::{
    ConstraintSystem, ConstraintSystemRef, LinearCombination, SynthesisError, Variable,
};
use paxpay_protocol::hashes::power_of_two;
use paxpay_protocol::{Field, Rule};
use paxpay_snark::{Error, Matrices};
use zeroize::Zeroizing;

use crate::num::Num;

/// A circuit under construction. It always computes the variables' values, and records constraints
/// only if it has a constraint `system`.
pub(crate) struct Builder {
    system: Option<ConstraintSystemRef<Field>>,
    failure: Option<SynthesisError>,
    /// The value of each variable so far. Every circuit allocates all its public inputs before its
    /// first witness, so the values are in the order that the prover expects.
    assignment: Zeroizing<Vec<Field>>,
    rule: Rule,
    rules: Vec<Rule>,
    is_lean: bool,
}

impl Builder {
    /// A builder for the prover, which computes values and records no constraint.
    pub(crate) fn assigning() -> Self {
        // The buffer has room for the largest circuit, because growing it could leave a copy of the
        // witness in freed memory.
        let mut assignment = Zeroizing::new(Vec::with_capacity(1 << 18));
        assignment.push(Field::ONE);
        Self::continuing(assignment)
    }

    fn continuing(assignment: Zeroizing<Vec<Field>>) -> Self {
        Self {
            system: None,
            failure: None,
            assignment,
            rule: Rule::Commitment,
            rules: Vec::new(),
            is_lean: false,
        }
    }

    /// A builder for the setup, which records the constraints.
    pub(crate) fn recording() -> Self {
        Self::recording_into(ConstraintSystem::new_ref())
    }

    pub(crate) fn recording_into(system: ConstraintSystemRef<Field>) -> Self {
        Self {
            system: Some(system),
            ..Self::continuing(vec![Field::ONE].into())
        }
    }

    /// If `is_lean`, lays the circuit out for a quicker prover. The circuit then gets the smallest
    /// evaluation domain that fits, and its fifth powers cost the prover fewer curve points.
    /// Relation 1 must not use this, because networks already have keys for its layout.
    pub(crate) fn lean(self, is_lean: bool) -> Self {
        Self { is_lean, ..self }
    }

    /// Builds two independent parts of a circuit, with the variables of `first` before those of
    /// `second`. When only values are computed, the two run in parallel.
    ///
    /// `first` must allocate at most `room` variables. Otherwise its buffer would grow, and could
    /// leave a copy of their values in freed memory.
    pub(crate) fn both(
        &mut self,
        room: usize,
        first: impl FnOnce(&mut Self) + Send,
        second: impl FnOnce(&mut Self) + Send,
    ) {
        fn run(
            part: impl FnOnce(&mut Builder),
            assignment: Zeroizing<Vec<Field>>,
            is_lean: bool,
        ) -> Zeroizing<Vec<Field>> {
            let mut builder = Builder::continuing(assignment).lean(is_lean);
            part(&mut builder);
            builder.assignment
        }
        if self.system.is_some() {
            first(self);
            return second(self);
        }
        let (start, so_far) = (self.assignment.len(), std::mem::take(&mut self.assignment));
        let is_lean = self.is_lean;
        let between;
        (between, self.assignment) = rayon::join(
            || run(first, Vec::with_capacity(room).into(), is_lean),
            || run(second, so_far, is_lean),
        );
        self.assignment
            .splice(start..start, between.iter().copied());
    }

    pub(crate) fn into_assignment(self) -> Zeroizing<Vec<Field>> {
        self.assignment
    }

    pub(crate) fn failure(&self) -> Option<SynthesisError> {
        self.failure
    }

    pub(crate) fn into_compiled(self) -> Result<Compiled, Error> {
        let system = self
            .system
            .filter(|_| self.failure.is_none())
            .ok_or(Error::Mismatch("a constraint"))?;
        let matrices = Matrices::from_system(&system)?;
        Ok(Compiled {
            matrices: if self.is_lean {
                matrices.with_tight_domain()
            } else {
                matrices
            },
            rules: self.rules,
        })
    }

    /// Attributes the constraints that follow to `rule`, until the next call.
    pub(crate) fn under(&mut self, rule: Rule) -> &mut Self {
        self.rule = rule;
        self
    }

    fn allocate(
        &mut self,
        value: Field,
        new: impl FnOnce(&ConstraintSystemRef<Field>) -> Result<Variable, SynthesisError>,
    ) -> Num {
        self.assignment.push(value);
        let variable = self
            .system
            .as_ref()
            .and_then(|system| new(system).map_err(|error| self.failure = Some(error)).ok());
        Num {
            value,
            terms: variable.map(LinearCombination::from),
        }
    }

    pub(crate) fn input(&mut self, value: Field) -> Num {
        self.allocate(value, |system| system.new_input_variable(|| Ok(value)))
    }

    /// A variable that nothing constrains yet.
    pub(crate) fn witness(&mut self, value: Field) -> Num {
        self.allocate(value, |system| system.new_witness_variable(|| Ok(value)))
    }

    /// Enforces `a·b = c`. Each variable in `b` costs the prover one more curve point, so put the
    /// simpler factor there.
    pub(crate) fn enforce(&mut self, a: &Num, b: &Num, c: &Num) {
        if let Some(system) = &self.system {
            let [a, b, c] = [a, b, c].map(|side| move || side.terms.clone().unwrap_or_default());
            self.failure = self
                .failure
                .or(system.enforce_r1cs_constraint(a, b, c).err());
            self.rules.push(self.rule);
        }
    }

    pub(crate) fn enforce_equal(&mut self, a: &Num, b: &Num) {
        self.enforce(&(a - b), &Num::constant(1), &Num::constant(0));
    }

    pub(crate) fn enforce_nonzero(&mut self, value: &Num) {
        self.div(&Num::constant(1), value);
    }

    pub(crate) fn mul(&mut self, a: &Num, b: &Num) -> Num {
        let product = self.witness(a.value * b.value);
        self.enforce(a, b, &product);
        product
    }

    /// `a·b + c` as one variable, which keeps later linear combinations short.
    pub(crate) fn mul_add(&mut self, a: &Num, b: &Num, c: &Num) -> Num {
        let result = self.witness(a.value * b.value + c.value);
        self.enforce(a, b, &(&result - c));
        result
    }

    /// Two factors of `base⁵`, at the cost of two constraints.
    ///
    /// A variable costs the prover one curve point for each side of a product, left or right, that
    /// it appears on. Going through the square and the fourth power takes three such places. A lean
    /// circuit goes through the square and the cube, which take only two.
    pub(crate) fn factors_of_fifth_power(&mut self, base: &Num) -> [Num; 2] {
        let square = self.mul(base, base);
        if self.is_lean {
            [self.mul(base, &square), square]
        } else {
            [self.mul(&square, &square), base.clone()]
        }
    }

    /// `a / b`. The result is unconstrained if both are zero, which the caller must rule out.
    pub(crate) fn div(&mut self, a: &Num, b: &Num) -> Num {
        let quotient = self.witness(a.value * paxpay_snark::inverse(&b.value).unwrap_or_default());
        self.enforce(b, &quotient, a);
        quotient
    }

    pub(crate) fn select(&mut self, bit: &Num, if_one: &Num, if_zero: &Num) -> Num {
        self.mul_add(&(if_one - if_zero), bit, if_zero)
    }

    /// Selects one of four `options` by the index that two `bits` make, the lower bit first.
    pub(crate) fn one_of_four(&mut self, bits: &[Num], options: &[Num]) -> Num {
        let low = self.select(&bits[0], &options[1], &options[0]);
        let high = self.select(&bits[0], &options[3], &options[2]);
        self.select(&bits[1], &high, &low)
    }

    pub(crate) fn bit(&mut self, value: bool) -> Num {
        let bit = self.witness(value.into());
        self.enforce(&bit, &bit, &bit);
        bit
    }

    /// Allocates the low `count` bits of an integer. Each is constrained to be a bit, and the
    /// caller must tie them to anything else.
    pub(crate) fn bits_of(&mut self, integer: &impl BigInteger, count: usize) -> Vec<Num> {
        (0..count)
            .map(|position| self.bit(integer.get_bit(position)))
            .collect()
    }

    /// Splits `value` into `count` bits, lowest first, which enforces that it is below `2^count`.
    pub(crate) fn decompose(&mut self, value: &Num, count: usize) -> Vec<Num> {
        let bits = self.bits_of(&value.value.into_bigint(), count);
        self.enforce_equal(&Num::from_bits(&bits), value);
        bits
    }

    /// Allocates a variable, and enforces that it is below `2^bits`.
    pub(crate) fn bounded(&mut self, value: Field, bits: usize) -> Num {
        let variable = self.witness(value);
        self.decompose(&variable, bits);
        variable
    }

    /// Enforces `larger ≥ smaller` if the bit `condition` is one. The caller must ensure that
    /// `larger` is below `2^bits`, and that `smaller` is far below the modulus.
    pub(crate) fn enforce_at_least_if(
        &mut self,
        condition: &Num,
        larger: &Num,
        smaller: &Num,
        bits: usize,
    ) {
        let margin = self.mul(&(larger - smaller), condition);
        self.decompose(&margin, bits);
    }

    /// The bit that says whether `left ≥ right`. The caller must ensure that `left` is below
    /// `2^bits`, and that `right` is at most `2^bits`.
    pub(crate) fn is_at_least(&mut self, left: &Num, right: &Num, bits: usize) -> Num {
        let shifted = left - right + power_of_two(bits);
        self.decompose(&shifted, bits + 1).swap_remove(bits)
    }

    /// The bit that says whether `value` is not zero.
    pub(crate) fn is_nonzero(&mut self, value: &Num) -> Num {
        let inverse = self.witness(paxpay_snark::inverse(&value.value).unwrap_or_default());
        let nonzero = self.witness((!value.value.is_zero()).into());
        self.enforce(value, &inverse, &nonzero);
        self.enforce(value, &nonzero, value);
        // This forces `inverse` to zero when `value` is zero, so that the prover has no free
        // variable.
        self.enforce(&inverse, &nonzero, &inverse);
        nonzero
    }

    /// Whether the recorded constraints hold, and whether they leave no variable free.
    #[cfg(test)]
    pub(crate) fn satisfied_and_rigid(self) -> (bool, bool) {
        let assignment = self.assignment.clone();
        let matrices = self.into_compiled().unwrap().matrices;
        let free = matrices.free_variables(&assignment, Field::ONE).unwrap();
        (
            matrices.broken_constraints(&assignment).unwrap().is_empty(),
            free.is_empty(),
        )
    }
}

/// A circuit's matrices, and the rule that each constraint belongs to.
pub struct Compiled {
    /// The constraints, in the form that the setup and the prover take.
    pub matrices: Matrices,
    pub(crate) rules: Vec<Rule>,
}

impl Compiled {
    /// The rules with a constraint that `assignment` breaks.
    pub fn broken_rules(&self, assignment: &[Field]) -> Result<BTreeSet<Rule>, Error> {
        Ok(self
            .matrices
            .broken_constraints(assignment)?
            .into_iter()
            .map(|constraint| self.rules[constraint])
            .collect())
    }

    /// How many constraints each rule takes.
    pub fn constraints_by_rule(&self) -> BTreeMap<Rule, usize> {
        let mut counts = BTreeMap::new();
        self.rules
            .iter()
            .for_each(|rule| *counts.entry(*rule).or_default() += 1);
        counts
    }
}
