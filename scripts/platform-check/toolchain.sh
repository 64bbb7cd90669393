# Sourced by run.sh: compilers for other systems, and the means to run what they build.

cross=${CARGO_TARGET_DIR:-$PWD/target}/platforms
rust=$cache/rust-with-source

# Runs cargo's command $2 for the target $1. The standard library is built from its source, so that one
# toolchain serves every target. Only the arithmetic is optimised, which halves the build.
cross_cargo() {
  local target=$1 command=$2 version
  shift 2
  version=$(sed -nE 's/channel = "(.*)"/\1/p' rust-toolchain.toml)
  from_conda "$rust" "rust=$version" "rust-src=$version"
  PATH=$rust/bin:$PATH RUSTC_BOOTSTRAP=1 CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER=cc \
    "$rust/bin/cargo" "$command" -Zbuild-std --release --locked --target "$target" --target-dir "$cross" \
    --config scripts/install-check/quick.toml "$@"
}

setup_arm64() {
  have aarch64-linux-gnu-g++ || install_debian_package g++-aarch64-linux-gnu "a compiler for ARM64"
  have qemu-aarch64 || install_debian_package qemu-user "qemu, which runs programs for ARM64"
  export QEMU_LD_PREFIX=/usr/aarch64-linux-gnu
  export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
  export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER=qemu-aarch64
}

setup_windows() {
  have x86_64-w64-mingw32-gcc || install_debian_package gcc-mingw-w64-x86-64 "a compiler for Windows"
  have wine || install_debian_package wine "Wine, which runs programs for Windows"
  export WINEPREFIX=$cross/wine WINEDEBUG=-all WINEDLLOVERRIDES='mscoree,mshtml=' LC_ALL=C.UTF-8
  # The linker wants two start-up objects that building the standard library leaves out. They are empty on
  # x86-64.
  mkdir -p "$cross/start-up"
  for object in rsbegin rsend; do
    x86_64-w64-mingw32-gcc -x c -c /dev/null -o "$cross/start-up/$object.o"
  done
  export CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUSTFLAGS="-Lnative=$cross/start-up"
  # Rust's standard library takes random bytes from a library that Wine has only from version 9 on.
  export WINEPATH=$cross/start-up
  x86_64-w64-mingw32-gcc -shared -x c - -o "$WINEPATH/bcryptprimitives.dll" <<'C'
unsigned char SystemFunction036(void *bytes, unsigned long count);
__declspec(dllexport) int ProcessPrng(void *bytes, unsigned long long count) { return SystemFunction036(bytes, count); }
C
}

setup_bindgen() {
  local version
  version=$(cargo pkgid uniffi | sed 's/.*@//')
  export PATH=$cache/uniffi-$version/bin:$PATH
  [[ ! -x $cache/uniffi-$version/bin/uniffi-bindgen ]] || return 0
  say "Installing uniffi-bindgen into $cache/uniffi-$version"
  cargo install --quiet --locked --debug --root "$cache/uniffi-$version" --features cli "uniffi@$version"
}
