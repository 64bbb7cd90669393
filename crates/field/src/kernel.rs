//! The implementations of the arithmetic, called kernels, and which of them this processor can run.

#[cfg(target_arch = "x86_64")]
use std::sync::LazyLock;

/// An implementation of the field arithmetic. Each variant needs the instructions of those before
/// it.
///
/// A process uses the last variant that its processor supports and that passes a self-test against
/// arkworks. Setting one of the environment variables below to 1 holds the process back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kernel {
    /// arkworks' own code. `PAXPAY_PORTABLE` selects it.
    Portable,
    /// x86-64 assembly with ADX and BMI2, for one element at a time. `PAXPAY_NO_AVX2` allows
    /// nothing beyond this.
    Assembly,
    /// Eight elements at a time as floating-point limbs, with AVX2 and FMA. `PAXPAY_NO_AVX512`
    /// allows nothing beyond this.
    Avx2,
    /// Eight elements at a time as integer limbs, with AVX-512 IFMA.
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

/// The fastest kernel that the processor supports and the environment allows, whether or not it
/// passes its self-test.
#[cfg(target_arch = "x86_64")]
#[inline]
pub(crate) fn offered() -> Kernel {
    static OFFERED: LazyLock<Kernel> = LazyLock::new(detect);
    *OFFERED
}

impl Kernel {
    /// The kernel to use for a job with `count` elements side by side. Lanes that would be mostly
    /// empty are slower than single elements.
    pub fn for_count(self, count: usize) -> Self {
        match (self, count) {
            (Self::Avx512, ..3) | (Self::Avx2, ..5) => Self::Assembly,
            _ => self,
        }
    }

    /// Panics unless this kernel is [`offered`]. Call this before executing the kernel's
    /// instructions, which the processor may lack.
    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    pub(crate) fn require(self) {
        assert!(
            offered() >= self,
            "a pack was used without `with_best_pack`"
        );
    }
}
