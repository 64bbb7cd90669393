//! Which instructions this process computes with.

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

/// Puts a kernel on trial. Nothing that this calls may ask for [`kernel`], which waits for it.
#[cfg(target_arch = "x86_64")]
fn is_correct(kernel: Kernel) -> bool {
    use crate::trial::{pack_agrees, passes};
    use crate::{Floats, Ifma, Integers, Lanes};
    passes(|| match kernel {
        Kernel::Portable => true,
        Kernel::Assembly => crate::fq761::uses_assembly(),
        Kernel::Avx2 => {
            pack_agrees::<Lanes<Floats, 16>, _, _>() && pack_agrees::<Lanes<Floats, 8>, _, _>()
        }
        Kernel::Avx512 => {
            pack_agrees::<Lanes<Integers<Ifma>, 16>, _, _>()
                && pack_agrees::<Lanes<Integers<Ifma>, 8>, _, _>()
        }
    })
}

/// The last kernel up to `offered` that is correct. Both kinds of lanes leave single elements to the
/// assembly, so they fall with it. Neither uses the other.
#[cfg(target_arch = "x86_64")]
pub(crate) fn fastest_correct(offered: Kernel, is_correct: impl Fn(Kernel) -> bool) -> Kernel {
    let is_usable = |kernel: &Kernel| *kernel <= offered && is_correct(*kernel);
    if !is_usable(&Kernel::Assembly) {
        return Kernel::Portable;
    }
    let lanes = [Kernel::Avx512, Kernel::Avx2].into_iter().find(is_usable);
    lanes.unwrap_or(Kernel::Assembly)
}

#[cfg(target_arch = "x86_64")]
fn choose() -> Kernel {
    let (offered, chosen) = (offered(), fastest_correct(offered(), is_correct));
    if chosen != offered {
        tracing::warn!(
            "the {offered:?} arithmetic gives wrong answers on this machine, so {chosen:?} is used"
        );
    }
    chosen
}

#[cfg(not(target_arch = "x86_64"))]
fn choose() -> Kernel {
    Kernel::Portable
}

/// What this process uses.
#[inline]
pub fn kernel() -> Kernel {
    static KERNEL: LazyLock<Kernel> = LazyLock::new(choose);
    *KERNEL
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
