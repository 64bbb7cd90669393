//! The kinds of instructions, and which of them this processor has.

#[cfg(target_arch = "x86_64")]
use std::sync::LazyLock;

/// The kinds of arithmetic, of which each includes those before it. A process uses the last that its
/// processor has and that passes a trial against arkworks, unless a variable of the environment is
/// set to 1 to hold it back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kernel {
    /// arkworks' own code. `PAXPAY_PORTABLE` selects it.
    Portable,
    /// x86-64 assembly with ADX and BMI2, for one element at a time. `PAXPAY_NO_AVX2` stops here.
    Assembly,
    /// Lanes of doubles, with AVX2 and FMA. `PAXPAY_NO_AVX512` stops here.
    Avx2,
    /// Lanes of integers, with AVX-512 IFMA.
    Avx512,
}

#[cfg(target_arch = "x86_64")]
fn detect() -> Kernel {
    use std::arch::is_x86_feature_detected as has;
    let is_set = |variable| std::env::var_os(variable).is_some_and(|value| value == "1");
    if is_set("PAXPAY_PORTABLE") || !(has!("adx") && has!("bmi2")) {
        Kernel::Portable
    } else if is_set("PAXPAY_NO_AVX2") || !(has!("avx2") && has!("fma")) {
        Kernel::Assembly
    } else if is_set("PAXPAY_NO_AVX512") || !(has!("avx512dq") && has!("avx512ifma")) {
        Kernel::Avx2
    } else {
        Kernel::Avx512
    }
}

/// The last kind that the processor has and the environment allows, whether or not it is correct.
#[cfg(target_arch = "x86_64")]
#[inline]
pub(crate) fn offered() -> Kernel {
    static OFFERED: LazyLock<Kernel> = LazyLock::new(detect);
    *OFFERED
}

impl Kernel {
    /// What to use for a job with `count` elements side by side. Lanes that would be mostly empty
    /// are slower than single elements.
    pub fn for_count(self, count: usize) -> Self {
        match (self, count) {
            (Self::Avx512, ..3) | (Self::Avx2, ..5) => Self::Assembly,
            _ => self,
        }
    }

    /// Stands before the instructions of this kind, which the processor may lack.
    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    pub(crate) fn require(self) {
        assert!(
            offered() >= self,
            "a pack was used without `with_best_pack`"
        );
    }
}
