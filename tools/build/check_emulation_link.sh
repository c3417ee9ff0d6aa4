#!/bin/sh
# Checks that a static program links the emulated device only if it may ask for it.
# It needs CXX, and a BUILD folder with libpolyad.a and runtime-libs, built with or without CUDA.
# shellcheck disable=SC2086 # The compiler and the flags are meant to split into words.
set -eu
# shellcheck source=tools/build/check_support.sh
. tools/build/check_support.sh

# Without --gc-sections, which a user's link may lack too.
libraries=$(sed 's/-Wl,--gc-sections//' "$BUILD/runtime-libs")

# Usage: build BODY LINKER_FLAGS...
build() {
  printf '#include "polyad/runtime.hpp"\nint main(int, char** arguments) { %s }\n' "$1" >"$scratch/main.cpp"
  shift
  $CXX -std=c++20 -Os -Iinclude "$scratch/main.cpp" "$@" "$BUILD/libpolyad.a" $libraries -o "$scratch/program"
}
has_emulation() { nm -C "$scratch/program" | grep -q 'polyad::emulated::'; }

step "a program that calls all the rest of the library does not link the emulated device"
# Each -u makes the linker take a function as if the program called it.
readelf -sW "$BUILD/libpolyad.a" |
  awk '$4 == "FUNC" && $5 == "GLOBAL" && $6 == "DEFAULT" && $8 ~ /polyad/ && $8 !~ /emulated/ { print "-u", $8 }' \
    >"$scratch/everything"
grep -q polyad_mixture_fit "$scratch/everything" || fail "the library's functions were not found"
build 'polyad::use_device("cpu"); polyad::use_device("cuda");' "-Wl,@$scratch/everything"
! has_emulation || fail "it links the emulated device"

step "a program that takes the device's name at run time can use it"
build 'polyad::use_device(arguments[1]); return polyad::active_device() != "emulated";'
has_emulation || fail "the emulated device's symbols were not found"
"$scratch/program" emulated || fail "it could not choose the emulated device"
