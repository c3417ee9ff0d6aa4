#!/bin/sh
# Installs into a scratch folder, builds a user's program from the pkg-config file alone, runs it and
# the installed polyad there, and checks that uninstalling leaves no file behind.
set -eu

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
make --silent install PREFIX="$scratch/prefix"

cat >"$scratch/user.cpp" <<'END'
#include <polyad/polyad.hpp>

int main() {
  const polyad::Tensor x = polyad::ones({2, 2}).set_requires_grad();
  sum(matmul(x, x)).backward();
  return x.grad().at({0, 0}) == 4 ? 0 : 1;
}
END
(
  cd "$scratch"
  flags=$(PKG_CONFIG_PATH=prefix/lib/pkgconfig pkg-config --cflags --libs polyad)
  # shellcheck disable=SC2086 # The flags are meant to split into words.
  ${CXX:-g++} -std=c++20 user.cpp $flags -o user
  ./user
  prefix/bin/polyad reproduce >/dev/null
)

make --silent uninstall PREFIX="$scratch/prefix"
if find "$scratch/prefix" -type f | grep .; then
  echo "make uninstall left those files behind"
  exit 1
fi
