#!/bin/sh
# Run by `make check-minimal`. It links this build's objects again without OpenBLAS and OpenMP, runs
# the tests, and holds a static C program to its limits on size and memory.
# shellcheck disable=SC2046,SC2086 # Flags are meant to split into words.
set -eu
# shellcheck source=tools/build/check_support.sh
. tools/build/check_support.sh

minimal=$BUILD/minimal
make_minimal() { $MAKE --no-print-directory BUILD="$minimal" BLAS=none OPENMP=0 "$@"; }
copy_objects "$minimal"

step "the tests, with BLAS=none OPENMP=0"
make_minimal shared program test
needed=$(readelf -d "$minimal/polyad" "$minimal/libpolyad.so" | grep NEEDED)
! echo "$needed" | grep -Ev '\[(libstdc\+\+|libgcc_s|libm|libc|ld-linux.*)\.so' ||
  fail "it needs more than the C++ runtime"

step "a static C program"
[ "$CPU" != x86_64 ] || make_minimal static KERNELS=avx2
[ "$CPU" = x86_64 ] || make_minimal static
draw=$minimal/draw
$CC -std=c99 -O2 -Iinclude docs/examples/embedding.c "$minimal/libpolyad.a" \
  $(cat "$minimal/runtime-libs") -static -s -o "$draw"
# With enough pictures for the mixtures that a real model carries.
"$BUILD/polyad" demo --shapes 9000 --epochs 1 --out "$scratch" --quiet >/dev/null
model=$scratch/vae.safetensors
combination=shape=ring,colour=green,size=large
env time -f %M -o "$scratch/peak" "$draw" "$model" $combination >"$scratch/drawn.ppm"
bytes=$(wc -c <"$draw")
peak=$(cat "$scratch/peak")
echo "  It has $bytes bytes, and peaks at $peak KiB."
[ "$bytes" -le 1500000 ] || fail "that is more than 1.5 MB"
[ "$peak" -lt 8192 ] || fail "that is 8 MiB or more"

"$BUILD/polyad" vae sample "$model" --set $combination --count 1 --out "$scratch/drawn.npy" --quiet >/dev/null
same_pixels "$scratch/drawn.ppm" "$scratch/drawn.npy" $((32 * 32 * 3))
