#!/usr/bin/env bash
# Stands in for rustdoc. Its JSON output is unstable, and allowing that for all of cargo would rebuild everything.
RUSTC_BOOTSTRAP=1 exec rustdoc -Z unstable-options --output-format json -D warnings "$@"
