#!/bin/sh
# Run by `make check-cortex-m`.
# shellcheck disable=SC2086 # Flags are meant to split into words.
set -eu
# shellcheck source=tools/build/check_support.sh
. tools/build/check_support.sh

for tool in arm-none-eabi-gcc qemu-system-arm; do
  command -v $tool >/dev/null ||
    fail "$tool is missing: apt-get install gcc-arm-none-eabi libnewlib-arm-none-eabi qemu-system-arm"
done
iris=${POLYAD_DATA:+$POLYAD_DATA/tables/iris.csv}

# Usage: check NAME BOARD FLAGS
check() {
  step "the export's tests on a $1"
  cc="arm-none-eabi-gcc -mthumb $3"
  $cc -Os -c tools/export/cortex_m/start.c -o "$scratch/start.o"
  link="--specs=rdimon.specs $scratch/start.o -Wl,--section-start=.vectors=0"
  run="timeout 600 qemu-system-arm -M $2 -display none -serial none -monitor none -semihosting -kernel"
  POLYAD_EXPORT_CC=$cc POLYAD_EXPORT_LINK=$link POLYAD_EXPORT_RUNNER=$run \
    $MAKE --no-print-directory test TEST_ARGUMENTS='"[export]"'

  [ -n "$iris" ] || return 0
  "$BUILD/polyad" gmm fit "$iris" -k 3 --covariance full --out "$scratch/iris" --quiet >/dev/null
  for type in float double; do
    "$BUILD/polyad" gmm export "$scratch/iris" --type $type --out "$scratch/mixture.c" >/dev/null
    $cc -Os -c "$scratch/mixture.c" -o "$scratch/own.o"
    $cc -nostartfiles -Wl,--gc-sections,-e,mixture_score --specs=nano.specs "$scratch/own.o" -lm \
      -o "$scratch/linked"
    $cc -Os -I"$scratch" tools/export/cortex_m/stack.c "$scratch/own.o" $link -lm -o "$scratch/stack"
    stack=$($run "$scratch/stack")
    arm-none-eabi-size "$scratch/own.o" "$scratch/linked" | awk -v type=$type -v stack="$stack" '
      NR > 1 { bytes[NR] = $4 }
      END { printf "  Iris in %s: %d bytes, %d with libm, and %d of stack.\n", type, bytes[2], bytes[3], stack }'
  done
}

check "Cortex-M4 with an FPU" mps2-an386 "-mcpu=cortex-m4 -mfloat-abi=hard -mfpu=fpv4-sp-d16"
check "Cortex-M3" mps2-an385 "-mcpu=cortex-m3"
