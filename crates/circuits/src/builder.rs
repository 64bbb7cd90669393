//! Allocates variables and states constraints. One piece of gadget code serves both the setup,
//! which records constraints, and the prover, which wants only values.
//!
//! A hint never fails: where none exists, a wrong one is assigned and a constraint breaks.
//!
//! A circuit whose constraints have been recorded.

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

pub(crate) struct Builder {
    system: Option<ConstraintSystemRef<Field>>,
    failure: Option<SynthesisError>,
    /// Public inputs are all allocated before the first witness, so this is in the prover's order.
    assignment: Zeroizing<Vec<Field>>,
    rule: Rule,
    rules: Vec<Rule>,
    is_lean: bool,
}

impl Builder {
    pub(crate) fn assigning() -> Self {
        // Room for the largest circuit, so that growing leaves no copy of the witness behind.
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

    pub(crate) fn recording() -> Self {
        Self::recording_into(ConstraintSystem::new_ref())
    }

    pub(crate) fn recording_into(system: ConstraintSystemRef<Field>) -> Self {
        Self {
            system: Some(system),
            ..Self::continuing(vec![Field::ONE].into())
        }
    }

    /// Lays the circuit out for a quicker prover, if `is_lean`: it gets the smallest domain, and its
    /// fifth powers take fewer points. The circuits of relation 1 are frozen without that.
    pub(crate) fn lean(self, is_lean: bool) -> Self {
        Self { is_lean, ..self }
    }

    /// `first` and then `second`, which for the prover run at once. `first` allocates at most `room`
    /// variables, so that its buffer never grows and leaves a copy of them behind.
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

    /// Files the constraints that follow under `rule`.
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

    /// `a·b = c`. Each variable of `b` costs the prover a point more, so put the simpler factor
    /// there.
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
    /// A variable costs the prover a point for each side of a product that it stands on. The square and
    /// the fourth power have three such places between them, and the square and the cube only two.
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

    /// The option at the place that two bits name, the lower bit first.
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

    /// The low `count` bits of an integer, tied to nothing else.
    pub(crate) fn bits_of(&mut self, integer: &impl BigInteger, count: usize) -> Vec<Num> {
        (0..count)
            .map(|position| self.bit(integer.get_bit(position)))
            .collect()
    }

    /// The bits of `value`, lowest first, which shows that it is below `2^count`.
    pub(crate) fn decompose(&mut self, value: &Num, count: usize) -> Vec<Num> {
        let bits = self.bits_of(&value.value.into_bigint(), count);
        self.enforce_equal(&Num::from_bits(&bits), value);
        bits
    }

    /// A new variable below `2^bits`.
    pub(crate) fn bounded(&mut self, value: Field, bits: usize) -> Num {
        let variable = self.witness(value);
        self.decompose(&variable, bits);
        variable
    }

    /// If `condition` is one, `larger ≥ smaller`. `larger` is below `2^bits`, and `smaller` is far
    /// below the modulus.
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

    /// The bit that says whether `left ≥ right`. `left` is below `2^bits`, and `right` at most that.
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
        // Pins the inverse of zero, so that no variable is free.
        self.enforce(&inverse, &nonzero, &inverse);
        nonzero
    }

    /// Whether what has been recorded holds, and leaves no variable free.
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
    /// What the setup and the prover need.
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
