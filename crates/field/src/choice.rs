//! The choice of a pack, at run time.

/// Evaluates an expression with the type `$pack` standing for the fastest [`Pack`](crate::Pack) of
/// `Fq761` or `Fq377`, for a job with this many elements side by side.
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
