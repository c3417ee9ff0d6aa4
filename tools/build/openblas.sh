#!/bin/sh
# Usage: openblas.sh --cflags | --libs | --static --libs
# Prints OpenBLAS's flags as pkg-config does, and fails if there is no OpenBLAS.
# shellcheck disable=SC2086 # CXX and PKG_CONFIG are meant to split into words.
set -eu

: "${CXX:=g++}" "${PKG_CONFIG:=pkg-config}"

! $PKG_CONFIG "$@" openblas 2>/dev/null || exit 0

# Fedora and its relatives ship no pkg-config file, and keep the headers in a folder of their own.
headers=$(echo '#include <openblas/cblas.h>' | $CXX -E -x c++ - 2>/dev/null |
  sed -n 's|^# 1 "\(.*/openblas\)/cblas\.h".*|\1|p' | head -n 1)
[ -n "$headers" ] || exit 1

trial=$(mktemp)
trap 'rm -f "$trial"' EXIT
# There, these are the OpenMP, the pthread and the serial build.
for name in openblaso openblasp openblas; do
  $CXX -shared -l$name -o "$trial" 2>/dev/null || continue
  case $1:$name in
    --cflags:*) echo "-I$headers" ;;
    --static:openblaso) echo "-l$name -lgfortran -lgomp -lpthread -lm" ;;
    --static:*) echo "-l$name -lgfortran -lpthread -lm" ;;
    *) echo "-l$name" ;;
  esac
  exit 0
done
exit 1
