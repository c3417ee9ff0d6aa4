#!/bin/sh
# Usage: packages.sh check|install NEED...
# Names the packages that provide the missing needs. `install` also installs them, on Debian and its
# relatives. Fails if any is still missing, except the demo's optional data set.
# shellcheck disable=SC2086 # CXX and the lists of names are meant to split into words.
set -eu

: "${CXX:=g++}" "${PKG_CONFIG:=pkg-config}" "${OS_RELEASE:=/etc/os-release}"

has_header() {
  printf '#if !__has_include(<%s>)\n#error\n#endif\n' "$1" | $CXX -E -x c++ - >/dev/null 2>&1 ||
    [ -f "/usr/include/$1" ]
}

is_present() {
  case $1 in
    compiler) $CXX --version >/dev/null 2>&1 ;;
    pkg-config) $PKG_CONFIG --version >/dev/null 2>&1 ;;
    openblas) "$(dirname "$0")/openblas.sh" --libs >/dev/null ;;
    mpi) $PKG_CONFIG --exists mpi-c 2>/dev/null || $PKG_CONFIG --exists ompi-c 2>/dev/null ;;
    mpirun) command -v mpirun >/dev/null ;;
    stb) has_header stb/stb_image.h ;;
    catch2) $PKG_CONFIG --exists catch2 2>/dev/null || has_header catch2/catch.hpp ;;
    fashion-mnist) [ "$system" != debian ] || [ -d /usr/share/datasets/fashion-mnist ] ;;
  esac
}

# No package mends this, and the compiler's own message would come minutes later.
check_standard_library() {
  $CXX -E -x c++ - 2>/dev/null <<END | grep -q polyad_lacks_from_chars || return 0
#include <version>
#if (_LIBCPP_VERSION && _LIBCPP_VERSION < 200000) || (_GLIBCXX_RELEASE && _GLIBCXX_RELEASE < 11)
polyad_lacks_from_chars
#endif
END
  echo "This compiler's C++ library has no std::from_chars for doubles. Polyad needs libstdc++ 12 or"
  echo "later (with clang: CXXFLAGS='-O2 -stdlib=libstdc++'), or libc++ 20 or later."
  exit 1
}

missing_of() {
  for need in "$@"; do
    is_present "$need" || printf ' %s' "$need"
  done
}

system_family() {
  case $(grep -E '^ID(_LIKE)?=' "$OS_RELEASE" 2>/dev/null || uname) in
    *debian* | *ubuntu*) echo debian ;;
    *fedora* | *rhel*) echo fedora ;;
    *suse*) echo suse ;;
    *arch*) echo arch ;;
    *alpine*) echo alpine ;;
    *) echo other ;;
  esac
}

package_for() {
  case $system:$1 in
    debian:compiler | alpine:compiler) echo g++ ;;
    fedora:compiler | suse:compiler) echo gcc-c++ ;;
    arch:compiler) echo gcc ;;
    fedora:pkg-config | suse:pkg-config) echo pkgconf-pkg-config ;;
    *:pkg-config) echo pkgconf ;;
    debian:openblas) echo libopenblas-openmp-dev ;;
    fedora:openblas | suse:openblas) echo openblas-devel ;;
    alpine:openblas) echo openblas-dev ;;
    debian:mpi) echo libopenmpi-dev ;;
    debian:mpirun) echo openmpi-bin ;;
    fedora:mpi | suse:mpi) echo openmpi-devel ;;
    alpine:mpi) echo openmpi-dev ;;
    *:mpi | *:mpirun) echo openmpi ;;
    debian:stb) echo libstb-dev ;;
    fedora:stb | suse:stb) echo stb-devel ;;
    debian:catch2) apt-cache show libcatch2-dev 2>/dev/null | grep -q . && echo libcatch2-dev || echo catch2 ;;
    fedora:catch2) echo catch-devel ;;
    suse:catch2) echo Catch2-devel ;;
    debian:fashion-mnist) echo dataset-fashion-mnist ;;
    *) echo "$1" ;;
  esac
}

install_command() {
  case $system in
    debian) printf '%sapt-get install -y --no-install-recommends' "$sudo" ;;
    fedora) printf '%sdnf install' "$sudo" ;;
    suse) printf '%szypper install' "$sudo" ;;
    arch) printf '%spacman -S' "$sudo" ;;
    alpine) printf '%sapk add' "$sudo" ;;
    *) printf "(with this system's package manager)" ;;
  esac
  for need in "$@"; do printf ' %s' "$(package_for "$need")"; done
}

install() {
  [ $# -gt 0 ] || return 0
  echo "Running: $(install_command "$@")"
  DEBIAN_FRONTEND=noninteractive sh -c "$(install_command "$@")"
}

mode=$1
shift
system=$(system_family)
sudo='sudo '
[ "$(id -u)" != 0 ] || sudo=

check_standard_library
missing=$(missing_of "$@")
[ -n "$missing" ] || exit 0
required=$(echo "$missing" | sed 's/ fashion-mnist//')

if [ "$mode" = install ] && [ "$system" = debian ] && { [ -z "$sudo" ] || command -v sudo >/dev/null; }; then
  echo "Missing:$missing. Polyad will now install them with ${sudo}apt-get."
  $sudo apt-get update -qq || true
  install $required || true
  # Separately, so that a release without the data set still gets the rest.
  [ "$required" = "$missing" ] || install fashion-mnist || echo "The demo will use its built-in shapes."
  required=$(missing_of $required)
fi

[ -n "$required" ] || exit 0
echo "Polyad needs:$required. To install them:"
echo "  $(install_command $required)"
case $required in
  *openblas*) echo "Or name an OpenBLAS in BLAS_CFLAGS and BLAS_LIBS, or do without: make BLAS=none" ;;
esac
case $system:$required in
  fedora:*mpi* | suse:*mpi*) echo "Here, Open MPI is found only once its module is loaded: see 'module avail'." ;;
esac
exit 1
