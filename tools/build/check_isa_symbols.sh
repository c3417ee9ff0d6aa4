#!/bin/sh
# Usage: check_isa_symbols.sh NAME.ISA.o...
# The linker keeps one copy of each inline function. If that copy came from an AVX object, a CPU
# without AVX would crash in it. So such objects may define shared code only in polyad::<isa>.
set -eu

status=0
for object in "$@"; do
  isa=${object%.o}
  isa=${isa##*.}
  symbols=$(nm --defined-only --demangle "$object")
  # A template that is instantiated with one of the namespace's types is unique to it as well.
  shared=$(echo "$symbols" | awk -v own="polyad::$isa::" '$2 == "W" && !index($0, own)')
  if [ -n "$shared" ]; then
    printf '%s defines weak code outside polyad::%s:\n%s\n' "$object" "$isa" "$shared"
    status=1
  fi
done
exit $status
