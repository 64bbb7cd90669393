# Sourced by ./x: the Python package's tools, tests and linters.

# The native module is built for Python's stable ABI, so cargo need not look for an interpreter.
export PYO3_NO_PYTHON=1

venv=${CARGO_TARGET_DIR:-$PWD/target}/venv
python_tools=bindings/python/tools.txt

setup_python() {
  cmp -s "$python_tools" "$venv/tools.txt" && "$venv/bin/python" -c '' 2>/dev/null && return
  have python3 && python3 -c 'import ensurepip' 2>/dev/null ||
    install_debian_package python3-venv "Python with venv and pip"
  python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' || fail "python3 must be 3.11 or later"
  say "Installing the tools in $python_tools into $venv"
  python3 -m venv --clear "$venv"
  "$venv/bin/python" -m pip install -q -r "$python_tools"
  cp "$python_tools" "$venv/tools.txt"
}

# Python with the package of this checkout, and the native module and binaries of the last build.
checkout_python() {
  setup_python
  ln -sf "$bin/libpaxpay_native.so" bindings/python/paxpay/_native.abi3.so
  PATH=$bin:$PATH PYTHONPATH=$PWD/bindings/python "$venv/bin/python" "$@"
}

# Zig links against the symbols of an old glibc, whichever one this machine has.
build_wheel() {
  local tools=$cache/wheel-tools
  setup_python
  [[ -x $tools/bin/pip ]] || python3 -m venv "$tools"
  "$tools/bin/pip" install -q 'maturin[zig]==1.17.0'
  PATH=$tools/bin:$PATH maturin build --release --zig --compatibility manylinux2014 "$@"
}

test_python() {
  checkout_python -m mypy.stubtest --mypy-config-file pyproject.toml paxpay._native
  checkout_python -m pytest "$@"
}

lint_python() {
  setup_python
  "$venv/bin/ruff" format --check
  "$venv/bin/ruff" check
  "$venv/bin/mypy"
}
