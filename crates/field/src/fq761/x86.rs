//! Twelve-limb Montgomery arithmetic for x86-64.
#![allow(unsafe_code)]

use std::arch::{asm, naked_asm};

use ark_ff::MontConfig;

use super::limbs::{Limbs, MODULUS};

/// What the assembly reads: the modulus, then `-1/p mod 2^64`, then a word of ones, then zeros.
#[repr(C, align(64))]
struct Constants(Limbs, u64, u64, Limbs);

static CONSTANTS: Constants = Constants(MODULUS, ark_bw6_761::FqConfig::INV, u64::MAX, [0; 12]);

/// Proof that this processor has the instructions that [`Adx::mul`] needs.
#[derive(Clone, Copy)]
pub(super) struct Adx(());

impl Adx {
    pub(super) fn detect() -> Option<Self> {
        (is_x86_feature_detected!("adx") && is_x86_feature_detected!("bmi2")).then_some(Self(()))
    }

    /// `a = a·b / 2^768`, left below twice the modulus.
    #[inline(always)]
    pub(super) fn mul(self, a: &mut Limbs, b: &Limbs) {
        // SAFETY: `self` shows that the instructions exist, and both pointers cover twelve limbs.
        unsafe { montgomery_mul(a, b) }
    }

    /// `a = a·a / 2^768`, left below twice the modulus. This takes 66 fewer word products than the
    /// 300 of [`Adx::mul`].
    #[inline(always)]
    pub(super) fn square(self, a: &mut Limbs) {
        // SAFETY: `self` shows that the instructions exist, and the pointer covers twelve limbs.
        unsafe { montgomery_square(a) }
    }
}

/// Adds `rdx` times the limbs at `$source` to the listed registers, the low halves on the overflow
/// chain and the high halves on the carry chain. Limbs below number `$first` are left out. The last
/// high half stays in `$high`.
macro_rules! multiply_add {
    ($source:expr, $offset:expr, $first:expr, $low:tt $high:tt; $last:tt) => {
        concat!("mulx ", $high, ",", $low, ",[", $source, "+", $offset, "]\n", "adox ", $last, ",", $low, "\n")
    };
    ($source:expr, $offset:expr, $first:expr, $low:tt $high:tt; $this:tt $next:tt $($rest:tt)*) => {
        concat!(
            ".if ", $offset, ">=8*", $first, "\n",
            "mulx ", $high, ",", $low, ",[", $source, "+", $offset, "]\n",
            "adox ", $this, ",", $low, "\n",
            "adcx ", $next, ",", $high, "\n",
            ".endif\n",
            multiply_add!($source, concat!($offset, "+8"), $first, $low $high; $next $($rest)*)
        )
    };
}

/// Row `i` of a product, which adds `a·b[i]` to the running sum.
macro_rules! product_row {
    ($row:tt, $low:tt $top:tt; $($t:tt)*) => {
        concat!("xor ", $low, ",", $low, "\n", multiply_add!("rsp", "0", "0", $low $top; $($t)*))
    };
}

/// Row `i` of a square, which adds `a[i]` times itself, and `a[i]` times twice the limbs above it.
/// The stack frame holds `2a`, so the bit that doubling carried out of `a[i]` must first be cleared
/// from the next limb.
macro_rules! square_row {
    ($row:tt, $low:tt $top:tt; $($t:tt)*) => {
        concat!(
            "mov [rsp+8*", $row, "],rdx\n",
            ".if ", $row, "<11\n", "and qword ptr [rsp+8*", $row, "+8],-2\n", ".endif\n",
            "xor ", $low, ",", $low, "\n", multiply_add!("rsp", "0", $row, $low $top; $($t)*)
        )
    };
}

/// The body of a Montgomery multiplication: one row per limb of `b`, each followed by the multiple
/// of the modulus that clears the lowest limb. The registers rotate by one place per row, so
/// nothing is moved or spilled. The modulus has seven spare bits, so the thirteenth limb never
/// overflows.
macro_rules! rows {
    ($add:ident []; $low:tt $top:tt; $($t:tt)*) => {
        concat!("mov rdx,[rsp+96]\n", store!("0"; $($t)*))
    };
    ($add:ident [$row:tt $($rows:tt)*]; $low:tt $top:tt; $t0:tt $t1:tt $($t:tt)*) => {
        concat!(
            "mov rdx,[rsp+104]\n", "mov rdx,[rdx+8*", $row, "]\n",
            $add!($row, $low $top; $t0 $t1 $($t)*),
            "mov ", $low, ",0\n", "adcx ", $top, ",", $low, "\n", "adox ", $top, ",", $low, "\n",
            "mov rdx,[rip+{k}+96]\n", "imul rdx,", $t0, "\n", "xor ", $low, ",", $low, "\n",
            "mulx ", $low, ",", $low, ",[rip+{k}]\n",
            // The cleared limb carries exactly when it was not zero.
            "adox ", $t0, ",[rip+{k}+104]\n", "adcx ", $t1, ",", $low, "\n",
            multiply_add!("rip+{k}", "8", "0", $low $t0; $t1 $($t)*),
            "adcx ", $top, ",", $t0, "\n", "adox ", $top, ",[rip+{k}+112]\n",
            rows!($add [$($rows)*]; $low $t0; $t1 $($t)* $top)
        )
    };
}

macro_rules! store {
    ($offset:expr;) => { "" };
    ($offset:expr; $this:tt $($rest:tt)*) => {
        concat!("mov [rdx+", $offset, "],", $this, "\n", store!(concat!($offset, "+8"); $($rest)*))
    };
}

/// A whole multiplication or squaring routine. Its stack frame holds a copy of `a` with
/// `$each_limb` applied to each limb, both pointers, and the callee-saved registers.
macro_rules! montgomery {
    ($row:ident, $b:literal, $each_limb:literal) => {
        naked_asm!(
            "sub rsp,168",
            concat!("mov [rsp+96],rdi; mov [rsp+104],", $b),
            "mov [rsp+112],rbx; mov [rsp+120],rbp; mov [rsp+128],r12; mov [rsp+136],r13; mov [rsp+144],r14; mov [rsp+152],r15",
            "xor eax,eax",
            concat!(".irp i,0,8,16,24,32,40,48,56,64,72,80,88; mov rax,[rdi+\\i];", $each_limb, "mov [rsp+\\i],rax; .endr"),
            ".irp r,ecx,ebp,esi,edi,r8d,r9d,r10d,r11d,r12d,r13d,r14d,r15d; xor \\r,\\r; .endr",
            rows!($row ["0" "1" "2" "3" "4" "5" "6" "7" "8" "9" "10" "11"]; "rax" "rbx";
                "rcx" "rbp" "rsi" "rdi" "r8" "r9" "r10" "r11" "r12" "r13" "r14" "r15"),
            "mov rbx,[rsp+112]; mov rbp,[rsp+120]; mov r12,[rsp+128]; mov r13,[rsp+136]; mov r14,[rsp+144]; mov r15,[rsp+152]",
            "add rsp,168",
            "ret",
            k = sym CONSTANTS,
        )
    };
}

#[unsafe(naked)]
unsafe extern "sysv64" fn montgomery_mul(a: *mut Limbs, b: *const Limbs) {
    montgomery!(product_row, "rsi", "")
}

#[unsafe(naked)]
unsafe extern "sysv64" fn montgomery_square(a: *mut Limbs) {
    montgomery!(square_row, "rdi", "adc rax,rax;")
}

/// Adds `b` to `a`, or subtracts it, over twelve limbs, and leaves the last carry in the flag.
/// `$first` is the instruction for the lowest limb, and `$rest` is its form with a carry.
macro_rules! chain {
    ($first:literal, $rest:literal, $b:literal) => {
        concat!(
            "mov {t},[{a}];",
            $first,
            " {t},[",
            $b,
            "]; mov [{a}],{t}\n",
            ".irp i,8,16,24,32,40,48,56,64,72,80,88; mov {t},[{a}+\\i];",
            $rest,
            " {t},[",
            $b,
            "+\\i]; mov [{a}+\\i],{t}; .endr"
        )
    };
}

/// Modular subtraction. It has no branch, since one would be mispredicted half the time.
#[inline(always)]
pub(super) fn sub(a: &mut Limbs, b: &Limbs) {
    // SAFETY: every pointer covers twelve limbs, and only `a` is written.
    unsafe {
        asm!(
            chain!("sub", "sbb", "{b}"),
            "cmovc {fix},{modulus}",
            chain!("add", "adc", "{fix}"),
            a = in(reg) a, b = in(reg) b, t = out(reg) _,
            fix = inout(reg) &raw const CONSTANTS.3 => _, modulus = in(reg) &raw const CONSTANTS.0,
            options(nostack),
        );
    }
}

/// Modular addition. The top limb alone decides whether to reduce, unless it equals the modulus's;
/// the sum is then left unreduced, and the caller must reduce it.
#[inline(always)]
pub(super) fn add(a: &mut Limbs, b: &Limbs) {
    // SAFETY: every pointer covers twelve limbs, and only `a` is written.
    unsafe {
        asm!(
            chain!("add", "adc", "{b}"),
            "cmp {t},[{modulus}+88]",
            "cmova {fix},{modulus}",
            chain!("sub", "sbb", "{fix}"),
            a = in(reg) a, b = in(reg) b, t = out(reg) _,
            fix = inout(reg) &raw const CONSTANTS.3 => _, modulus = in(reg) &raw const CONSTANTS.0,
            options(nostack),
        );
    }
}
