#!/usr/bin/env bash
# Packs the binaries, the libraries that they load from the build's cache, the systemd units, the alert rules,
# the man pages and the completions into an archive that works wherever it is unpacked. Prints the archive's path. Run it with ./x package.
set -euo pipefail
source scripts/setup.sh

target=${CARGO_TARGET_DIR:-$PWD/target}
name=paxpay-$("$target/release/paxpay" --version | cut -d' ' -f2)-linux-$(uname -m)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/$name
mkdir -p "$root"/{bin,lib,licenses,share} "$target/package"

install -s "$target"/release/{paxpay,paxpay-validator} "$root/bin/"
install -m 644 deploy/* "$root/share/"
# The unit for a machine with one validator is the template with no name.
sed -E '/%i\.environment/d; s|[/ ]%i||' deploy/paxpay-validator@.service >"$root/share/paxpay-validator.service"
"$root/bin/paxpay" man --out "$root/share/man/man1" >/dev/null
mkdir "$root/share/completions"
for shell in bash fish zsh; do
  "$root/bin/paxpay" completions $shell >"$root/share/completions/paxpay.$shell"
done
install -m 644 LICENSE-* "$root/licenses/"
cp -r docs "$root/"

# RocksDB and what it loads in turn. The C library stays the system's.
for library in $(ldd "$root/bin/paxpay-validator" | awk -v from="$ROCKSDB_LIB_DIR/" 'index($3, from) == 1 { print $3 }'); do
  install -m 644 "$library" "$root/lib/"
  patchelf --set-rpath '$ORIGIN' "$root/lib/${library##*/}"
done
patchelf --set-rpath '$ORIGIN/../lib' "$root/bin/paxpay-validator"

# Libraries from conda-forge go with the name, the source and the licence texts of their packages.
for record in "$ROCKSDB_LIB_DIR"/../conda-meta/*.json; do
  [[ -e $record ]] || continue
  package=$(basename "$record" .json)
  mkdir "$root/licenses/$package"
  printf 'The conda-forge package %s\n%s\n' "$package" "$(grep -m1 '"license"' "$record")" >"$root/licenses/$package/NOTICE"
  texts=$(sed -nE 's/.*"extracted_package_dir": "(.*)".*/\1/p' "$record")/info/licenses
  [[ ! -d $texts ]] || cp -r "$texts/." "$root/licenses/$package/"
done

chmod -R u=rwX,go=rX "$root"
tar -C "$work" --owner=0 --group=0 -czf "$target/package/$name.tar.gz" "$name"
echo "$target/package/$name.tar.gz"
