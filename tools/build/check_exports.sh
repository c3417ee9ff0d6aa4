#!/bin/sh
# Usage: check_exports.sh SHARED_LIBRARY STATIC_LIBRARY PROGRAM_OBJECT...
# The shared library must export nothing that the public headers do not name, and everything that
# the program's own objects call.
set -eu
# shellcheck source=tools/build/check_support.sh
. tools/build/check_support.sh
export LC_ALL=C

shared=$1 static=$2
shift 2
symbols() { nm --demangle --format=just-symbols "$@" | sort -u; }
words() { grep -oE '[A-Za-z_][A-Za-z_0-9]*' | sort -u; }

step "the shared library's exports"
symbols --dynamic --defined-only "$shared" >"$scratch/exported"
grep -q '^polyad::fit_mixture(' "$scratch/exported" || fail "$shared does not export fit_mixture"
sed 's|//.*||' include/polyad/* | words >"$scratch/public"
# Every name of Polyad's in a symbol counts, those of its parameters' types too.
strays=$(grep -oE 'polyad(_|::)[A-Za-z_0-9:]+' "$scratch/exported" | words | comm -23 - "$scratch/public")
[ -z "$strays" ] || fail "$shared exports names that no public header has: $strays"
! grep -E 'polyad::[a-z0-9_]+::' "$scratch/exported" | grep -v 'polyad::detail::' ||
  fail "$shared exports from an internal namespace"

symbols --defined-only --extern-only "$static" | comm -23 - "$scratch/exported" >"$scratch/hidden"
strays=$(symbols --undefined-only "$@" | comm -12 - "$scratch/hidden")
[ -z "$strays" ] || fail "the program calls what $shared does not export: $strays"
