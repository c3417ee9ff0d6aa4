#!/bin/sh
# Usage: bundle.sh BUILD BUNDLE. Run by `make gpu-bundle`.
set -eu
build=$1
bundle=$2

[ ! -e "$bundle" ] || [ -d "$bundle/programs" ] || {
  echo "$bundle is in the way: it is not a bundle." >&2
  exit 1
}
rm -rf "$bundle"
mkdir -p "$bundle/programs" "$bundle/libraries"
for program in polyad polyad-tests; do
  strip -o "$bundle/programs/$program" "$build/$program"
  cp tools/gpu/launcher.sh "$bundle/$program"
done
cp tools/gpu/gpu_check.sh "$bundle/check"
cp tools/bench/torch_peer.py "$bundle"
cp --parents tests/main.cpp tests/nn/golden_steps.json tests/*/pytorch_*.safetensors \
  tests/decompose/tensorly.safetensors include/polyad/ops.hpp include/polyad/linalg.hpp "$bundle"

# The driver and cuBLAS also load glibc's smaller libraries, which must match its main one.
ldd "$bundle"/programs/* | grep -o '/[^ ]* (0x' | cut -d' ' -f1 | sort -u | while read -r library; do
  case $library in
    */ld-*) cp "$library" "$bundle/libraries/loader" ;;
    */libc.so.*) cp "$library" "${library%/*}"/libdl.so.? "${library%/*}"/libpthread.so.? \
      "${library%/*}"/librt.so.? "$bundle/libraries" ;;
    *) cp "$library" "$bundle/libraries" ;;
  esac
done

echo "$("$bundle/polyad" --version), $(git describe --always --dirty 2>/dev/null || echo 'outside git')," \
  "packed $(date -u '+%Y-%m-%d %H:%M') UTC" >"$bundle/version"
echo "  bundle  $bundle, $(du -sm "$bundle" | cut -f1) MiB. On the GPU's machine, run 'make gpu-check' or its ./check"
