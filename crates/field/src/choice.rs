//! Choosing, at run time, which [`Kernel`] does the arithmetic, and the pack type that goes with
//! it.

use std::sync::LazyLock;

use crate::kernel::Kernel;
#[cfg(target_arch = "x86_64")]
use crate::kernel::offered;

/// Whether `kernel` passes the self-test in the `trial` module. Nothing that this calls may call
/// [`kernel()`], which is waiting for the result and would deadlock.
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

/// The fastest kernel, up to `offered`, that passes its self-test.
///
/// Both vector kernels leave single elements to the assembly, so neither is used if the assembly
/// fails. The two vector kernels do not depend on each other.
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

/// The kernel that this process uses. The first call chooses it, which on x86-64 includes a short
/// self-test.
#[inline]
pub fn kernel() -> Kernel {
    static KERNEL: LazyLock<Kernel> = LazyLock::new(choose);
    *KERNEL
}

/// Evaluates an expression with the type `$pack` standing for the fastest [`Pack`](crate::Pack) of
/// `Fq761` or `Fq377`, for a job that has `$count` elements to work on side by side.
///
/// ```
/// use paxpay_field::{Fq377, Pack, with_best_pack};
///
/// let three = Fq377::from(3u8);
/// let nine = with_best_pack!(P: Fq377, 100 => P::splat(&three).squared().lane(0));
/// assert_eq!(nine, Fq377::from(9u8));
/// ```
#[macro_export]
macro_rules! with_best_pack {
    ($pack:ident: Fq761, $count:expr => $body:expr) => {
        $crate::with_best_pack!($pack: $crate::Fq761 [16], $count => $body)
    };
    ($pack:ident: Fq377, $count:expr => $body:expr) => {
        $crate::with_best_pack!($pack: $crate::Fq377 [8], $count => $body)
    };
    ($pack:ident: $element:ty [$limbs:literal], $count:expr => $body:expr) => {
        match $crate::kernel().for_count($count) {
            #[cfg(target_arch = "x86_64")]
            $crate::Kernel::Avx512 => {
                type $pack = $crate::Lanes<$crate::Integers<$crate::Ifma>, $limbs>;
                $body
            }
            #[cfg(target_arch = "x86_64")]
            $crate::Kernel::Avx2 => {
                type $pack = $crate::Lanes<$crate::Floats, $limbs>;
                $body
            }
            _ => {
                type $pack = $element;
                $body
            }
        }
    };
}
