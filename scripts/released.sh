# Sourced by the checks of compatibility: the commit that counts as released, and a copy of its source.

released_commit=$(<api/released.txt)
released=$cache/released-${released_commit:0:7}

# Puts the released source into the folder $1, unless it is there already.
export_released() {
  [[ -e $1/Cargo.toml ]] && return
  git cat-file -e "$released_commit^{commit}" 2>/dev/null ||
    fail "this clone lacks the released commit $released_commit; run: git fetch --unshallow"
  rm -rf "$1.part"
  mkdir -p "$1.part"
  git archive "$released_commit" | tar -x -C "$1.part"
  mv "$1.part" "$1"
}

# Cargo on the released source. It has a target folder of its own, since its packages have the names and
# versions of today's.
released_cargo() {
  export_released "$released/source"
  (cd "$released/source" && CARGO_TARGET_DIR=$released/target cargo "$@")
}
