#!/bin/sh
# Usage: RUNNER=EMULATOR check_same_samples.sh NATIVE_BUILD FOREIGN_BUILD
# A model that is trained here must draw the same pictures on another kind of CPU. It leaves
# FOREIGN_BUILD/polyad-emulated, a script that runs the program there.
set -eu
# shellcheck source=tools/build/check_support.sh
. tools/build/check_support.sh

native=$1/polyad
foreign=$2/polyad-emulated
printf '#!/bin/sh\nexec %s "%s/polyad" "$@"\n' "$RUNNER" "$(cd "$2" && pwd)" >"$foreign"
chmod +x "$foreign"

step "the same samples under $RUNNER"
"$native" demo --shapes 1500 --epochs 5 --out "$scratch" --quiet >/dev/null
draw() { "$1" vae sample "$scratch/vae.safetensors" --set shape=ring,colour=green --count 64 --out "$2" --quiet >/dev/null; }
draw "$native" "$scratch/native.npy"
draw "$foreign" "$scratch/foreign.npy"
same_pixels "$scratch/native.npy" "$scratch/foreign.npy" $((64 * 32 * 32 * 3))
