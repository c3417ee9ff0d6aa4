#!/bin/sh
# Usage: check_neon.sh FOLDER
# The kernels are written with the compiler's vector types, which it is free to split into scalars.
# This checks that the hottest ones became NEON's fused multiply-adds on whole vectors.
set -eu

status=0
for wanted in product:4s product:2d convolution/winograd:4s map:4s map:2d \
  mixture/em:4s mixture/em:2d mixture/moments:4s mixture/products:4s \
  training:4s batch_norm:4s rows:2d; do
  object=$1/${wanted%:*}.neon.o
  aarch64-linux-gnu-objdump -d "$object" | grep -Eq "fml[as]\s+v[0-9]+\.${wanted#*:}" || {
    echo "$object has no fused multiply-add on vectors of the form ${wanted#*:}"
    status=1
  }
done
exit $status
