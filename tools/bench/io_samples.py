"""Writes the small files that tests/io reads, using Pillow, NumPy, gzip and safetensors.

Usage: io_samples.py FOLDER [PUBLIC_DATA]

pillow.npz holds what Pillow decodes each picture to. With the public data, the script also records
checksums of what Pillow and NumPy read from the format collections there.
"""

import gzip
import sys
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image, ImageOps
from safetensors.torch import save_file

ORIENTATION_TAG = 0x0112
PNG_DEPTH_OFFSET = 24


def scene(width: int, height: int) -> Any:
    """A smooth RGBA picture that differs from each of its mirror images."""
    y, x = np.mgrid[0:height, 0:width]
    planes = [x * 255 // width, y * 255 // height, (x + 2 * y) * 255 // (width + 2 * height)]
    return Image.fromarray(np.dstack([*planes, 255 - planes[0]]).astype(np.uint8))


def as_pillow_sees(path: Path) -> Any:
    """Upright RGBA, keeping the high byte of 16-bit grey, which Pillow would clip."""
    picture = ImageOps.exif_transpose(Image.open(path))
    if picture.mode.startswith("I"):
        deep = np.asarray(picture)
        grey = (deep >> 8).astype(np.uint8)
        alpha = np.where(deep == picture.info.get("transparency", -1), 0, 255).astype(np.uint8)
        return Image.fromarray(np.dstack([grey, grey, grey, alpha]))
    if picture.mode == "L" and "transparency" in picture.info:
        # Pillow stretches 2-bit and 4-bit grey to 8 bits, but not the transparent value.
        picture.info["transparency"] *= 255 // (2 ** path.read_bytes()[PNG_DEPTH_OFFSET] - 1)
    return picture.convert("RGBA")


def write_pictures(folder: Path) -> None:
    """Each colour type of each format, and each EXIF orientation."""
    rgba = scene(13, 9)
    rgb = rgba.convert("RGB")
    kinds = {
        "png": ["1", "L", "LA", "P", "RGB", "RGBA"],
        "bmp": ["1", "L", "P", "RGB"],
        "jpg": ["L", "RGB", "CMYK"],
    }
    for extension, modes in kinds.items():
        for mode in modes:
            picture = (rgba if "A" in mode else rgb).convert(mode)
            picture.save(folder / f"mode_{mode.lower()}.{extension}", quality=95, subsampling=0)
    deep = np.asarray(rgb.convert("L")).astype(np.uint16) * 256 + 77
    Image.fromarray(deep).save(folder / "deep.png")
    rgb.save(folder / "progressive.jpg", progressive=True, quality=95)
    for orientation in range(2, 9):
        exif = Image.Exif()
        exif[ORIENTATION_TAG] = orientation
        exif.endian = "<" if orientation % 2 else ">"
        rgb.save(folder / f"turned_{orientation}.jpg", exif=exif, optimize=True, subsampling=0)
    rgb.save(folder / "turned_8.png", exif=exif)


def write_expected_pixels(folder: Path) -> None:
    """One array for each picture, and for the scaling of one."""
    pictures = sorted((folder / "pictures").iterdir())
    expected = {path.name: np.asarray(as_pillow_sees(path)) for path in pictures}
    noise = np.random.default_rng(0).integers(64, 192, (1, 24, 36, 3), dtype=np.uint8)
    middle = Image.fromarray(noise[0, :, 6:30]).resize((8, 8), Image.Resampling.BICUBIC)
    arrays: dict[str, Any] = {"noise": noise, "noise_scaled": np.asarray(middle), **expected}
    np.savez_compressed(folder / "pillow.npz", **arrays)


def write_arrays(folder: Path) -> None:
    """The matrix [[1, 2, 3], [4, 5, 100]] in many types, and files that hold several arrays."""
    matrix = np.array([[1, 2, 3], [4, 5, 100]])
    codes = ["i1", "u1", "<i2", ">u2", ">i4", "<u4", "<i8", ">u8", "<f2", ">f2", ">f4", ">f8"]
    arrays: dict[str, Any] = {
        f"{code.replace('<', 'little_').replace('>', 'big_')}_{order}": np.array(
            matrix, dtype=code, order=order
        )
        for code in codes
        for order in ("C", "F")
    }
    np.savez_compressed(folder / "types.npz", **arrays)
    np.savez(folder / "stored.npz", X=matrix, y=[0, 1], kind=["a", "é"], scale=2.5)
    np.save(folder / "matrix.npy", matrix.astype(np.float32))
    rows = "".join(f"{i % 7},{i % 11}.5\n" for i in range(40000)).encode()
    members = [b"a,b\n", rows]
    (folder / "members.csv.gz").write_bytes(b"".join(gzip.compress(m, mtime=0) for m in members))
    (folder / "zeros.gz").write_bytes(gzip.compress(bytes(1 << 22), mtime=0))


def write_model(folder: Path) -> None:
    """The values [0, 1, 1, 0] as booleans, and [1, -2, 3, 96] in each signed type."""
    values = torch.tensor([[1, -2], [3, 96]])
    names = ["float64", "float32", "float16", "bfloat16", "int64", "int32", "int16", "int8"]
    tensors = {name: values.to(getattr(torch, name)).clone() for name in names}
    tensors |= {"bool": values % 5 == 3, "scalar": torch.tensor(2.5), "empty": torch.zeros(0, 3)}
    save_file(tensors, folder / "python.safetensors", metadata={"note": 'é "quoted"\n'})


def write_checksums(folder: Path, data: Path) -> None:
    """CRC-32 of each picture as RGBA, and of each numeric array as f64 in its stored order."""
    lines = ["file,checksum"]
    for path in sorted(data.glob("formats/*/**/*")):
        if path.suffix == ".png":
            content = as_pillow_sees(path).tobytes()
        elif path.suffix == ".npy" and np.load(path).dtype.kind in "biuf":
            content = np.load(path).astype("<f8").tobytes(order="A")
        else:
            continue
        lines.append(f"{path.relative_to(data)},{zlib.crc32(content)}")
    (folder / "public_checksums.csv").write_text("\n".join(lines) + "\n")


def main() -> None:
    """Writes everything."""
    folder = Path(sys.argv[1])
    (folder / "pictures").mkdir(parents=True, exist_ok=True)
    write_pictures(folder / "pictures")
    write_expected_pixels(folder)
    write_arrays(folder)
    write_model(folder)
    for data in sys.argv[2:]:
        write_checksums(folder, Path(data))


if __name__ == "__main__":
    main()
