"""A VAE that draws combinations of attributes which were missing from its pictures."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _c_api
from ._arguments import (
    FilePath,
    Seed,
    address,
    c_path,
    c_text,
    c_texts,
    not_negative,
    positive_or_auto,
    seed_of,
    whole,
    whole_or_auto,
)
from ._c_api import ANY_VALUE, library
from ._calls import Job, Progress, call, warn
from ._handles import ModelHandle
from ._pictures import LabelTable, PictureSet, Pixels, label_text

# Values for some of the attributes, as {"shape": "ring"} or "shape=ring,colour=orange".
Combination = Mapping[str, object] | str
Indices = NDArray[np.int32]

LOW_TRUST = 0.4
# Drawing fewer bytes than this is over before anyone could press Ctrl-C.
_SHORT_WORK = 2e5


class CombinationReport(NamedTuple):
    values: dict[str, str]
    pictures: int  # How many there were in training.
    trust: float  # From 0 to 1, or NaN if it is unknown.


class Filled(NamedTuple):
    pictures: Pixels
    labels: dict[str, list[str]]


def _as_text(combination: Combination) -> str:
    if isinstance(combination, str):
        return combination
    if not isinstance(combination, Mapping):
        raise TypeError(f"a combination is a dict such as {{'shape': 'ring'}}, not {combination!r}")
    return ",".join(f"{name}={label_text(value)}" for name, value in combination.items())


class VaeHandle(ModelHandle):
    kind = "vae"
    info_type = _c_api.VaeInfo

    @cached_property
    def attributes(self) -> dict[str, tuple[str, ...]]:
        return {
            each.name.decode(): tuple(value.decode() for value in each.values[: each.value_count])
            for each in self.info.attributes[: self.info.attribute_count]
        }

    @property
    def extents(self) -> list[int]:
        return [len(values) for values in self.attributes.values()]

    @cached_property
    def table(self) -> tuple[Indices, NDArray[np.int64], NDArray[np.float64]]:
        """Every combination [count, attributes], with its training pictures and its trust."""
        combinations = np.indices(self.extents, np.int32).reshape(len(self.extents), -1).T
        pictures, trust = np.empty(len(combinations), np.int64), np.empty(len(combinations))
        arrays = (address(pictures), address(trust))
        call(library.polyad_vae_get_combinations, self, *arrays, len(combinations))
        return combinations, pictures, trust


class Vae:
    """A trained model, from `Vae.train` or `Vae.load`. It never changes.

    Pictures are [count, height, width] or [count, height, width, channels], as bytes or as floats
    from 0 to 1. Those that it draws are bytes, and have all four axes. Labels are a data frame or
    a dict of columns, with one row for each picture, and None or NaN where a label is unknown.
    """

    def __init__(self, handle: VaeHandle) -> None:
        if not isinstance(handle, VaeHandle):
            raise TypeError("a Vae comes from Vae.train() or Vae.load()")
        self._handle = handle

    @classmethod
    def train(
        cls,
        pictures: ArrayLike,
        labels: LabelTable,
        *,
        attributes: Sequence[str] | None = None,
        hold_out: Combination | Sequence[Combination] | None = None,
        unlabelled: tuple[str, int] | None = None,
        size: int | tuple[int, int] | None = None,
        white_level: int | None = None,
        effort: str = "normal",
        prior: str = "tucker",
        epochs: int | None = None,
        batch: int | None = None,
        latent: int | None = None,
        width: int | None = None,
        rank: int | None = None,
        order: int | None = None,
        learning_rate: float | None = None,
        beta: float | None = None,
        seed: int = 0,
        path: FilePath | None = None,
        progress: Progress = False,
    ) -> Vae:
        """The settings are the flags of `polyad vae train`, and None leaves one to the data.

        `attributes` chooses columns of the labels. By default, all that look like one are used.
        `hold_out` leaves out the pictures of some combinations. `unlabelled` names an attribute to
        infer, with its number of values. `size` is the side, or (height, width), to scale to.
        `white_level` is the value that is white, if that is below 255. `path` gets checkpoints and
        then the model. If the run is cut short, the same call goes on from the checkpoint.
        """
        sides = np.array(size, object).ravel().tolist()
        if len(sides) not in (1, 2):
            raise ValueError(f"size must be a number or (height, width), not {size!r}")
        reading = _c_api.PictureOptions()
        reading.white_level = (
            0 if white_level is None else whole(white_level, "white_level", 1, 255)
        )
        reading.height = whole_or_auto(sides[0], "size")
        reading.width = whole_or_auto(sides[-1], "size")
        held = [hold_out] if isinstance(hold_out, str | Mapping) else hold_out or []
        counts = {"epochs": epochs, "batch": batch, "latent": latent, "width": width}
        counts |= {"rank": rank, "order": order}
        job = Job(progress)
        options = _c_api.TrainOptions(
            hold_out_count=len(held),
            hold_out=c_texts([_as_text(combination) for combination in held]),
            effort=c_text(effort),
            prior=c_text(prior),
            learning_rate=positive_or_auto(learning_rate, "learning_rate"),
            beta=positive_or_auto(beta, "beta"),
            seed=seed_of(seed),
            path=None if path is None else c_path(path),
            progress=job.callback,
            **{name: whole_or_auto(count, name) for name, count in counts.items()},
        )
        if unlabelled is not None:
            if isinstance(unlabelled, str) or len(unlabelled) != 2:
                raise ValueError(f"unlabelled must be as in ('colour', 2), not {unlabelled!r}")
            options.unlabelled = c_text(unlabelled[0])
            options.unlabelled_values = whole(unlabelled[1], "the count of unlabelled values")
        data, handle = PictureSet(pictures, labels, reading, attributes), VaeHandle()
        job.run(library.polyad_vae_train, data, options, handle.pointer)
        return cls(handle)

    @classmethod
    def load(cls, path: FilePath) -> Vae:
        """Opens a file that `polyad vae train` or `save` wrote."""
        handle = VaeHandle.load(path)
        if not handle.info.finished:
            warn(f"{path} is a checkpoint of an unfinished run")
        return cls(handle)

    def save(self, path: FilePath) -> None:
        """Writes the file that `polyad vae` reads."""
        self._handle.save(path)

    @property
    def attributes(self) -> dict[str, tuple[str, ...]]:
        """Each attribute's values."""
        return dict(self._handle.attributes)

    @property
    def picture_shape(self) -> tuple[int, int, int]:
        info = self._handle.info
        return info.height, info.width, info.channels

    def combinations(self) -> list[CombinationReport]:
        """Every combination, with the last attribute varying fastest."""
        return [
            CombinationReport(self._values(indices), int(pictures), float(trust))
            for indices, pictures, trust in zip(*self._handle.table, strict=True)
        ]

    def sample(
        self,
        combination: Combination = "",
        count: int = 1,
        *,
        seed: Seed = None,
        progress: Progress = False,
    ) -> Pixels:
        """New pictures. Attributes that are not named get random values."""
        pattern = self._pattern(combination)
        self._warn_of_low_trust(self._matches(pattern))
        return self._draw(np.tile(pattern, (whole(count, "count", 0), 1)), seed, progress)

    def fill(
        self,
        count: int | None = None,
        *,
        up_to: int | None = None,
        only: Combination = "",
        min_trust: float = 0,
        seed: Seed = None,
        progress: Progress = False,
    ) -> Filled:
        """Draws `count` pictures of each missing combination, by default as many as are usual.

        `up_to` also tops up the seen combinations. `only` keeps to those with these values, and
        `min_trust` leaves out those of lower or unknown trust.
        """
        combinations, pictures, trust = self._handle.table
        top = whole_or_auto(up_to, "up_to")
        each = whole_or_auto(count, "count") or top or self._handle.info.typical_pictures
        counts = np.where(pictures == 0, each, top - pictures)
        chosen = (counts > 0) & self._matches(self._pattern(only))
        if not_negative(min_trust, "min_trust") > 0:
            chosen &= trust >= min_trust
        self._warn_of_low_trust(chosen)
        wanted = np.repeat(combinations[chosen], counts[chosen], axis=0)
        return Filled(self._draw(wanted, seed, progress), self._columns(wanted))

    def transfer(
        self,
        pictures: ArrayLike,
        target: Combination,
        labels: LabelTable | None = None,
        *,
        progress: Progress = False,
    ) -> Pixels:
        """The pictures with the target's values. Labels that are not given are inferred."""
        pattern, data = self._pattern(target), self._read(pictures, labels)
        pixels = np.empty((len(data.pixels), *self.picture_shape), np.uint8)
        own = self._encode(data, progress, target=pattern, pixels=pixels)
        drawn = np.where(pattern == ANY_VALUE, own, pattern)
        numbers = np.ravel_multi_index(tuple(drawn.T), self._handle.extents)
        self._warn_of_low_trust(np.unique(numbers))
        return pixels

    def embed(
        self, pictures: ArrayLike, labels: LabelTable | None = None, *, progress: Progress = False
    ) -> NDArray[np.float32]:
        """The pictures' latent codes, [count, latent]."""
        data = self._read(pictures, labels)
        codes = np.empty((len(data.pixels), self._handle.info.latent), np.float32)
        self._encode(data, progress, codes=codes)
        return codes

    def label(
        self, pictures: ArrayLike, labels: LabelTable | None = None, *, progress: Progress = False
    ) -> dict[str, list[str]]:
        """The pictures' labels: those that are given, and the likeliest for the rest."""
        return self._columns(self._encode(self._read(pictures, labels), progress))

    def __repr__(self) -> str:
        return f"<Vae of pictures {self.picture_shape} with {', '.join(self._handle.attributes)}>"

    def _read(self, pictures: ArrayLike, labels: LabelTable | None) -> PictureSet:
        return PictureSet(pictures, labels, _c_api.PictureOptions(model=self._handle.pointer))

    def _encode(self, data: PictureSet, progress: Progress, **arrays: NDArray[Any]) -> Indices:
        labels = np.empty((len(data.pixels), self._handle.info.attribute_count), np.int32)
        job = Job(progress)
        addresses = {name: address(array) for name, array in arrays.items()}
        encoding = _c_api.Encoding(labels=address(labels), progress=job.callback, **addresses)
        job.run(library.polyad_vae_encode, self._handle, data, encoding)
        return labels

    def _draw(self, combinations: Indices, seed: Seed, progress: Progress) -> Pixels:
        wanted = np.ascontiguousarray(combinations)
        pixels = np.empty((len(wanted), *self.picture_shape), np.uint8)
        job = Job(progress)
        job.run(
            library.polyad_vae_sample_each,
            self._handle,
            address(wanted),
            len(wanted),
            seed_of(seed),
            address(pixels),
            pixels.size,
            job.callback,
            None,
            is_short=pixels.size < _SHORT_WORK,
        )
        return pixels

    def _pattern(self, combination: Combination) -> Indices:
        """For each attribute, the index of its value or ANY_VALUE."""
        attributes = self._handle.attributes
        pattern = np.empty(len(attributes), np.int32)
        exact: dict[str, str] = {}
        if isinstance(combination, Mapping):
            # The library's parser forgives case and finds a number's bin, but cannot take every
            # text. So it gets only what is not spelled as the model has it.
            texts = {name: label_text(value) for name, value in combination.items()}
            exact = {name: text for name, text in texts.items() if text in attributes.get(name, ())}
            combination = {name: text for name, text in texts.items() if name not in exact}
        text = c_text(_as_text(combination))
        parse = library.polyad_vae_parse_combination
        call(parse, self._handle, text, address(pattern), len(pattern))
        for index, (name, values) in enumerate(attributes.items()):
            if name in exact:
                pattern[index] = values.index(exact[name])
        return pattern

    def _matches(self, pattern: Indices) -> NDArray[np.bool_]:
        return np.asarray(((self._handle.table[0] == pattern) | (pattern == ANY_VALUE)).all(1))

    def _columns(self, combinations: Indices) -> dict[str, list[str]]:
        columns = zip(self._handle.attributes.items(), combinations.T.tolist(), strict=True)
        return {name: [values[i] for i in indices] for (name, values), indices in columns}

    def _values(self, combination: Indices) -> dict[str, str]:
        return {name: column[0] for name, column in self._columns(combination[None]).items()}

    def _warn_of_low_trust(self, drawn: NDArray[Any]) -> None:
        combinations, _, trust = (array[drawn] for array in self._handle.table)
        if (count := np.count_nonzero(trust < LOW_TRUST)) > 0:
            worst = np.nanargmin(trust)
            others = f", and that of {count - 1} more is low too" if count > 1 else ""
            warn(
                f"the pictures of {_as_text(self._values(combinations[worst]))} may be wrong: "
                f"its trust is {trust[worst]:.2f}{others}"
            )
