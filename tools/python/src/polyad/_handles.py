"""What the library allocates, as objects that free it."""

import os
from collections.abc import Callable
from ctypes import c_size_t, c_void_p, create_string_buffer
from functools import cached_property
from typing import Any, TypeVar

from ._arguments import FilePath, c_path
from ._c_api import library
from ._calls import call

Model = TypeVar("Model", bound="ModelHandle")


class Handle:
    """Give `pointer` to the function that creates it. Others take the handle itself."""

    kind: str

    def __init__(self) -> None:
        self.pointer = self._as_parameter_ = c_void_p()
        self._free = self.function("free")  # The module may be gone before the last handle.

    def __del__(self) -> None:
        self._free(self.pointer)

    @classmethod
    def function(cls, name: str) -> Any:
        return getattr(library, f"polyad_{cls.kind}_{name}")

    def __reduce__(self) -> tuple[Callable[..., "Handle"], tuple[bytes]]:
        raise TypeError("a copy would free the same memory again")


class ModelHandle(Handle):
    """A pickle holds the model's file, and so opens in every later release."""

    info_type: type

    @cached_property
    def info(self) -> Any:
        info = self.info_type()
        call(self.function("get_info"), self, info)
        return info

    @classmethod
    def load(cls: type[Model], path: FilePath) -> Model:
        name, model = c_path(path), cls()
        open(os.fsdecode(name), "rb").close()  # This raises the usual OSError.
        call(cls.function("load"), name, model.pointer)
        return model

    @classmethod
    def from_bytes(cls: type[Model], file: bytes) -> Model:
        model = cls()
        call(cls.function("load_memory"), file, len(file), model.pointer)
        return model

    def save(self, path: FilePath) -> None:
        name = c_path(path)
        try:
            call(self.function("save"), self, name)
        except (ValueError, RuntimeError) as error:
            raise OSError(str(error)) from None

    def to_bytes(self) -> bytes:
        size = c_size_t()
        call(self.function("save_memory"), self, None, 0, size)
        file = create_string_buffer(size.value)
        call(self.function("save_memory"), self, file, len(file), size)
        return file.raw

    def __reduce__(self) -> tuple[Callable[..., Handle], tuple[bytes]]:
        return self.from_bytes, (self.to_bytes(),)
