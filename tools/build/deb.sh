#!/bin/sh
# Usage: deb.sh WORK/debian/polyad FOLDER
# Turns an installation that is staged under /usr into a Debian package in FOLDER.
set -eu
umask 022

if ! command -v dpkg-shlibdeps >/dev/null; then
  echo "make deb needs Debian's tools. To install them: sudo apt-get install dpkg-dev" >&2
  exit 1
fi
architecture=$(dpkg-architecture --host-type "$TRIPLE" --query DEB_HOST_ARCH 2>/dev/null)
package=$(cd "$2" && pwd)/polyad_${VERSION}_$architecture.deb
cd "$1"

"$STRIP" --strip-unneeded --remove-section=.comment usr/bin/polyad usr/lib/*/libpolyad.so."$VERSION"
"$STRIP" --strip-debug --remove-section=.comment --enable-deterministic-archives usr/lib/*/libpolyad.a
gzip -9n usr/share/man/man1/polyad.1
mv usr/share/zsh/site-functions usr/share/zsh/vendor-completions

mkdir DEBIAN
echo "libpolyad ${VERSION%%.*} polyad (>= $VERSION)" >DEBIAN/shlibs
echo 'activate-noawait ldconfig' >DEBIAN/triggers
find usr -type f -print0 | LC_ALL=C sort -z | xargs -0 md5sum >DEBIAN/md5sums

# dpkg-shlibdeps expects to be run in a source package.
printf 'Source: polyad\n\nPackage: polyad\nArchitecture: any\n' >../control
depends=$(cd ../.. && dpkg-architecture --host-arch "$architecture" --command dpkg-shlibdeps -O \
  debian/polyad/usr/bin/polyad debian/polyad/usr/lib/*/libpolyad.so."$VERSION")

cat >DEBIAN/control <<END
Package: polyad
Version: $VERSION
Architecture: $architecture
Maintainer: ${DEBFULLNAME:-Polyad}${DEBEMAIL:+ <$DEBEMAIL>}
Installed-Size: $(du -sk --apparent-size usr | cut -f 1)
Depends: ${depends#shlibs:Depends=}
Suggests: dataset-fashion-mnist${WITH_BLAS:+, libopenblas-openmp-dev}
Section: science
Priority: optional
Description: tensor engine with a multilinear VAE and Gaussian mixtures
 Polyad learns from labelled pictures and draws combinations of attributes that
 were missing from them. It also fits Gaussian mixtures to tables.
 .
 This package holds the program, and the libraries and headers for C and C++.
END
dpkg-deb --root-owner-group -z3 --build . "$package" >/dev/null
echo "  packed $2/${package##*/}"
