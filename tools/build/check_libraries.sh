#!/bin/sh
# Run by `make check-libraries`. It builds against mocks of other systems' libraries.
set -eu
# shellcheck source=tools/build/check_support.sh
. tools/build/check_support.sh

make_there() { $MAKE --silent --no-print-directory BUILD="$scratch/build" "$@"; }
refused() { ! make_there "$@"; }
# shellcheck disable=SC2086 # The flags are meant to split into words.
real_headers=$(echo '#include <cblas.h>' | $CXX $BLAS_CFLAGS -E -x c++ - |
  sed -n 's|^# 1 "\(.*\)/cblas\.h".*|\1|p' | head -n 1)
real_library=$(ldd "$BUILD/polyad" | awk '/libopenblas/ { print $3 }')
unset BLAS_CFLAGS
copy_objects "$scratch/build"

step "a C++ library without from_chars for doubles"
mkdir "$scratch/libc++"
echo '#define _LIBCPP_VERSION 190107' >"$scratch/libc++/version"
expect 'libc++ 20 or later' refused CPPFLAGS="-I$scratch/libc++"
echo '#define _LIBCPP_VERSION 200100' >"$scratch/libc++/version"
CXX="$CXX -I$scratch/libc++" tools/build/packages.sh check compiler || fail "libc++ 20 was refused"

step "an OpenBLAS with 64-bit integers"
expect ILP64 refused "$scratch/build/src/backend/cpu/blas.o" \
  BLAS_CFLAGS="-isystem $real_headers -DOPENBLAS_USE64BITINT"
expect ILP64 refused BLAS_LIBS=-lopenblaso64

step "Fedora's OpenBLAS"
usr=$scratch/fedora
mkdir -p "$usr/include/openblas" "$usr/lib64"
echo ID=fedora >"$usr/os-release"
# This machine's own OpenBLAS must not be found.
export OS_RELEASE="$usr/os-release" PKG_CONFIG_LIBDIR="$usr/lib64" PKG_CONFIG_PATH=
export CPLUS_INCLUDE_PATH="$usr/include" LIBRARY_PATH="$usr/lib64"
[ -d /usr/include/openblas ] || expect 'dnf install openblas-devel' refused
cp "$real_headers/cblas.h" "$real_headers"/openblas_config*.h "$usr/include/openblas"
for name in openblas openblaso openblasp; do ln -s "$real_library" "$usr/lib64/lib$name.so"; done
make_there install PREFIX="$scratch/prefix" >/dev/null
expect "-isystem $usr/include/openblas" cat "$scratch/build/options/blas"
expect -lopenblaso cat "$scratch/build/runtime-libs"
expect -lopenblaso cat "$scratch/prefix/lib/cmake/polyad/polyad-config.cmake"
expect '-lopenblaso -lgfortran' pkg-config --static --libs "$scratch/prefix/lib/pkgconfig/polyad.pc"
expect "$VERSION" "$scratch/prefix/bin/polyad" --version
