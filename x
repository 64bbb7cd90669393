#!/usr/bin/env bash
# PaxPay's task runner. `./x help` lists the tasks.
set -euo pipefail
cd "$(dirname "$0")"
source scripts/setup.sh
source scripts/python.sh

bin=${CARGO_TARGET_DIR:-$PWD/target}/release

build() {
  cargo build --release --locked --workspace "$@"
}

setup_test_tools() {
  setup_postgres; setup_promtool; setup_namespaces; setup_foundry; setup_browser
}

task=${1:-help}
shift || true
case $task in
  setup)
    setup
    [[ ${1:-} != --all ]] || { setup_test_tools; setup_seaweedfs || true; setup_python; setup_maven; setup_actionlint; }
    ;;
  build) setup; build ;;
  cargo) setup; cargo "$@" ;;
  demo) setup; build --bin paxpay --bin paxpay-validator --bin paxpay-double-spend; PATH=$bin:$PATH scripts/demo.sh ;;
  test)
    setup; setup_test_tools
    skip=() markers= is_fast= lacks_bucket= needs_all=
    case ${1:-} in
      --fast) shift; skip=(--skip real_proofs) markers='not real_proofs' is_fast=1 ;;
      --all) shift; needs_all=1 ;;
    esac
    setup_seaweedfs || lacks_bucket=1 skip+=(--skip seaweedfs)
    [[ -z $lacks_bucket || -z $needs_all ]] || fail "--all needs SeaweedFS; install micromamba, or put \`weed\` on the PATH"
    build
    forge build --quiet
    (($#)) || forge test
    # Many tests wait for timeouts or for other processes, so more of them run than there are cores.
    RUST_TEST_THREADS=${RUST_TEST_THREADS:-$((2 * $(nproc)))} cargo test --release --locked --workspace -- "${skip[@]}" "$@"
    for kernel in PAXPAY_NO_AVX512 PAXPAY_NO_AVX2 PAXPAY_PORTABLE; do
      env $kernel=1 cargo test --release --locked --workspace --tests -- with_stock_arkworks pairing:: in_any_lane
    done
    # Further arguments pick among the Rust tests.
    (($#)) || test_python -m "$markers"
    (($#)) || [[ $is_fast ]] || PATH=$bin:$PATH scripts/tutorial-check.sh
    if [[ $lacks_bucket ]]; then
      say "These tests were left out. They need SeaweedFS: install micromamba, or put \`weed\` on the PATH."
      cargo test --quiet --release --locked --workspace --tests -- --list seaweedfs | sed -n 's/: test$//p'
    fi
    ;;
  lint)
    setup
    cargo fmt --all --check
    cargo fmt --manifest-path benches/peers/Cargo.toml --check
    lint_python
    setup_foundry; scripts/contracts.sh
    npx --no-install biome ci --error-on-warnings
    setup_maven; mvn -B -q -f bindings/mobile/example ktlint:check
    setup_actionlint; actionlint
    cargo clippy --release --locked --workspace --all-targets --features paxpay-fuzz/libfuzzer -- -D warnings
    ;;
  check-all) scripts/check-all.sh "$@" ;;
  doc-check) setup; RUSTDOCFLAGS='-D warnings' cargo doc --release --locked --workspace --no-deps --exclude paxpay-python ;;
  package) setup; setup_packaging; build; scripts/package.sh ;;
  package-check) setup; setup_packaging; setup_promtool; build; scripts/package-check.sh "$(scripts/package.sh)" ;;
  wheel) setup; build_wheel "$@" ;;
  fuzz) setup; setup_fuzzer; scripts/fuzz.sh "$@" ;;
  interop-check) setup; build; PATH=$bin:$PATH scripts/interop-check.sh ;;
  simulate)
    setup
    PAXPAY_FIRST_SEED=${1:-1} PAXPAY_LAST_SEED=${2:-500} \
      cargo test --release --locked --workspace --tests -- --nocapture simulation_finds_no_violation
    ;;
  bench) setup; build; PATH=$bin:$PATH scripts/compare.sh "$@" ;;
  bench-parts) setup; cargo bench --locked --workspace --bench primitives -- "$@" ;;
  ceremony-check)
    setup
    env time --version &>/dev/null || install_debian_package time "GNU time, which measures each step's memory"
    build; PATH=$bin:$PATH scripts/ceremony-check.sh
    ;;
  tor-check) setup; setup_namespaces; setup_tor; build; PATH=$bin:$PATH scripts/tor-check.sh "$@" ;;
  committee-check)
    setup; setup_postgres; setup_promtool; build
    cargo test --release --locked --workspace --tests -- committee_check
    ;;
  pool-check)
    setup; setup_foundry; build; forge build --quiet
    PAXPAY_POOL_CHECK=whole cargo test --release --locked --workspace --tests -- --nocapture pool_check
    ;;
  recovery-check)
    setup; build
    export PAXPAY_CHECK_TRANSFERS=10000
    cargo test --release --locked --workspace --tests -- recovery_check
    [[ -z ${1:-} ]] || PAXPAY_EARLIER_VALIDATOR=$(realpath "$1") cargo test --release --locked --workspace --tests -- recovery_check
    ;;
  platform-check) setup; build; scripts/platform-check/run.sh "$@" ;;
  python) setup; build; checkout_python "$@" ;;
  bench-python) setup; build; checkout_python bindings/python/benches/overhead.py "$@" ;;
  install-check) setup; setup_python; scripts/install-check/run.sh "$(realpath -m "$bin/../install-check")" "$@" ;;
  *)
    cat <<'USAGE'
./x demo           a narrated payment through four validator processes
./x test [--fast | --all] [NAME]  every test that this machine can run; --fast leaves out real proofs, --all nothing
./x lint           formatters and linters
./x check-all [NAME]  every long check below, with one line for each
./x doc-check      rustdoc, which must not warn
./x bench [ROUNDS] PaxPay against the gnark baseline, orchard and zakura-orchard, on one core (needs Go)
./x bench-parts [NAME]  the criterion benchmarks of kernels, circuits and single operations
./x simulate A B   the fault simulation, for the seeds from A to B
./x fuzz [SECONDS] each fuzz target, by default for 300 seconds
./x package        an archive of the binaries, the systemd unit and the alert rules, into target/package
./x package-check  that archive through a payment and a recovery; the alert rules; cargo package
./x wheel          a manylinux wheel for glibc 2.17 and later, into target/wheels
./x interop-check  grpcurl and a generated Python client against a validator, refusals included
./x ceremony-check a network with no dealer, and a payment on it (takes minutes)
./x tor-check [MS] payments through a private Tor network, whose hops each add MS milliseconds (50)
./x committee-check  validator processes that hand over three times, under a load of payments
./x pool-check     a pooled network against anvil: deposits, withdrawals, a change of committee, a lost wallet; prints the gas
./x recovery-check [PROGRAM]  catching up, and every store lost in turn, under 10,000 transfers; again from those of an earlier paxpay-validator
./x platform-check [NAME]  builds for ARM64, Windows, macOS, iOS and Android, and runs what can be emulated
./x bench-python   a payment from Python against one from Rust
./x install-check  installs the last commit with pip and cargo, as users do, and pays; --quick optimises less
./x python ARGS    Python with this checkout's package, as in ./x python -m pytest -k fork
./x build          the binaries, into target/release
./x cargo ARGS     cargo, linking the cached RocksDB
./x setup [--all]  only install what the build needs; --all adds what the tests and linters need
USAGE
    [[ $task == help ]]
    ;;
esac
