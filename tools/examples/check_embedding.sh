#!/bin/sh
# Trains a small model in this folder, and checks that the C example draws what the program does.
# Usage: check_embedding.sh POLYAD EXAMPLE
set -eu

wanted=shape=ring,colour=orange,size=large
"$1" data shapes --count 600 --size 16 --out shapes --quiet >/dev/null
"$1" vae train shapes/images.npy --labels shapes/labels.csv --epochs 10 --no-previews --quiet \
  --out shapes.safetensors >/dev/null
"$1" vae sample shapes.safetensors --set $wanted --count 1 --out ring.npy >/dev/null
"$2" shapes.safetensors $wanted >ring.ppm

{
  printf 'P6\n16 16\n255\n'
  tail -c $((16 * 16 * 3)) ring.npy
} | cmp - ring.ppm
echo "ring.ppm is the picture that polyad vae sample draws"
