# Sourced by ./x: installs what the build needs, and makes RocksDB a one-time cost.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/paxpay
rocksdb_version=11.8.1 # the one that the rocksdb crate in Cargo.lock binds

say() { printf '==> %s\n' "$*" >&2; }
fail() { printf 'error: %s\n' "$*" >&2; exit 1; }
have() { command -v "$1" >/dev/null; }

install_debian_package() {
  local package=$1 purpose=$2 as_root=()
  if ((EUID != 0)); then
    as_root=(sudo)
  fi
  have apt-get && have "${as_root[0]:-true}" || fail "please install $purpose (on Debian: $package), then run this again"
  say "Installing $package, for $purpose"
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "$package" >&2
}

have_libclang() {
  [[ -n ${LIBCLANG_PATH:-} || $(uname) == Darwin ]] ||
    compgen -G '/usr/lib/llvm-*/lib/libclang.so*' >/dev/null ||
    compgen -G '/usr/lib*/libclang.so*' >/dev/null
}

fetch_rocksdb() {
  have micromamba || return 1
  say "Fetching RocksDB $rocksdb_version from conda-forge into $1"
  rm -rf "$1"
  micromamba create -q -y -p "$1" -c conda-forge "rocksdb=$rocksdb_version" >&2 && touch "$1/complete"
}

compile_rocksdb() {
  say "Compiling RocksDB $rocksdb_version into $1. This takes about 40 CPU-minutes, once."
  cargo build --release --locked -p librocksdb-sys --target-dir "$1/build"
  cp "$(find "$1/build" -name librocksdb.a | head -n 1)" "$1/"
  rm -rf "$1/build"
  touch "$1/complete"
}

locate_rocksdb() {
  local fetched=$cache/rocksdb-$rocksdb_version compiled=$cache/rocksdb-$rocksdb_version-static
  if [[ ! -e $fetched/complete && ! -e $compiled/complete ]]; then
    mkdir -p "$cache"
    fetch_rocksdb "$fetched" || compile_rocksdb "$compiled"
  fi
  if [[ -e $fetched/complete ]]; then
    export ROCKSDB_LIB_DIR=$fetched/lib
  else
    export ROCKSDB_LIB_DIR=$compiled ROCKSDB_STATIC=1
  fi
}

setup_postgres() {
  [[ -n ${PAXPAY_POSTGRES_BIN:-} ]] || have initdb || compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null ||
    install_debian_package postgresql "PostgreSQL, against which the validator's store is tested"
  have pgbouncer || [[ -x /usr/sbin/pgbouncer ]] ||
    install_debian_package pgbouncer "PgBouncer, through which the validator's store is tested"
}

# Fails if SeaweedFS is missing, and there is no micromamba to fetch it with.
setup_seaweedfs() {
  export PATH=$PATH:$cache/seaweedfs/bin
  have weed && return
  have micromamba || return 1
  say "Fetching SeaweedFS from conda-forge into $cache/seaweedfs, to test archives in a bucket"
  rm -rf "$cache/seaweedfs"
  micromamba create -q -y -p "$cache/seaweedfs" -c conda-forge seaweedfs=4.18 >&2
}

from_conda() {
  local prefix=$1
  shift
  [[ ! -e $prefix/complete ]] || return 0
  have micromamba || fail "please install micromamba, which fetches $*, then run this again"
  say "Fetching $* from conda-forge into $prefix"
  rm -rf "$prefix"
  micromamba create -q -y -p "$prefix" -c conda-forge "$@" >&2
  touch "$prefix/complete"
}

# npm's own launchers for Foundry lose its exit status, so the programs themselves go on the PATH.
setup_foundry() {
  setup_node
  for folder in node_modules/@foundry-rs/*/bin; do PATH=$PWD/$folder:$PATH; done
}

setup_node() {
  have npm || install_debian_package npm "Node.js, which runs the example shop and drives the browser"
  [[ node_modules/.package-lock.json -nt package-lock.json ]] && return
  say "Installing the packages in package.json into node_modules"
  npm ci --silent --ignore-scripts --no-audit --no-fund >&2
}

setup_browser() {
  [[ -n ${PAXPAY_CHROMIUM:-} ]] || have chromium || install_debian_package chromium "Chromium, in which the checkout page is tested"
}

setup_maven() {
  have mvn || install_debian_package maven "Maven, which builds and lints the Kotlin example"
}

setup_actionlint() {
  export PATH=$PATH:$cache/actionlint/bin
  have actionlint || from_conda "$cache/actionlint" actionlint
}

setup_packaging() {
  have patchelf || install_debian_package patchelf "patchelf, which tells a binary where its libraries lie"
}

# Unpacked, not installed, since Debian's package would start a Prometheus server.
setup_promtool() {
  export PATH=$PATH:$cache/prometheus/usr/bin
  have promtool && return
  have apt-get || fail "please install promtool, which comes with Prometheus, then run this again"
  say "Unpacking Debian's promtool into $cache/prometheus, to check the alert rules"
  local package=prometheus as_root=()
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq >&2
  # From Debian 13 on it is a package of its own.
  ! apt-cache show promtool 2>/dev/null | grep -q '^Version' || package=promtool
  mkdir -p "$cache/prometheus"
  (cd "$cache/prometheus" && apt-get download -qq $package >&2 && dpkg-deb -x ./*.deb . && rm ./*.deb)
}

# Unpacked too, since Debian's package would start a Tor that joins the public network.
setup_tor() {
  export PATH=$PATH:$cache/tor/usr/bin
  have jq || install_debian_package jq "jq, which reads the commands' JSON"
  have tor && return
  install_debian_package libevent-2.1-7 "libevent, which Tor needs"
  say "Unpacking Debian's tor into $cache/tor, for a private Tor network"
  mkdir -p "$cache/tor"
  (cd "$cache/tor" && apt-get download -qq tor >&2 && dpkg-deb -x ./*.deb . && rm ./*.deb)
}

setup_namespaces() {
  have ip || install_debian_package iproute2 "ip, which sets up a test's own network"
}

setup_fuzzer() {
  export PATH=$PATH:$cache/tools/bin
  have cargo-fuzz && return
  say "Installing cargo-fuzz into $cache/tools"
  cargo install --quiet --locked --debug --root "$cache/tools" cargo-fuzz
}

setup() {
  have cargo || fail "please install Rust with rustup (https://rustup.rs), then run this again"
  have c++ || install_debian_package g++ "a C++ compiler"
  have_libclang || install_debian_package libclang-dev "libclang, which generates RocksDB's bindings"
  [[ -n ${ROCKSDB_LIB_DIR:-} ]] || locate_rocksdb
}
