"""A value that another interpreter can rebuild by importing what it refers to."""

import importlib.util
import io
import pickle
import sys
from collections.abc import Iterator
from types import FunctionType, ModuleType
from typing import Any

import attrs


@attrs.frozen
class Importable:
    pickled: bytes
    #: The modules that it names, each with its file.
    files: dict[str, str | None]

    @classmethod
    def of(cls, value: Any) -> "Importable | None":
        """None if it holds a lambda, a local class, a connection or the like."""
        files: dict[str, str | None] = {}

        class Pickler(pickle.Pickler):
            def reducer_override(self, part: Any) -> Any:
                if isinstance(part, type | FunctionType):
                    files[part.__module__] = _file_of(sys.modules.get(part.__module__))
                return NotImplemented

        buffer = io.BytesIO()
        try:
            Pickler(buffer).dump(value)
        except Exception:  # what a value raises on being pickled is its own affair
            return None
        return None if "__main__" in files else cls(buffer.getvalue(), files)

    def load(self) -> Any:
        for name, file in self.files.items():
            # pytest and the command both import files under names that no path leads to.
            if file and name not in sys.modules and _found_at(name) != file:
                spec = importlib.util.spec_from_file_location(name, file)
                if spec and spec.loader:
                    sys.modules[name] = importlib.util.module_from_spec(spec)
                    spec.loader.exec_module(sys.modules[name])
        return _Unpickler(io.BytesIO(self.pickled)).load()

    def libraries(self) -> list[str]:
        """The installed modules that it uses, itself or by way of the user's own."""
        reached, installed = list(self.files), []
        for name in reached:
            module = sys.modules.get(name)
            package = name.partition(".")[0]
            if module is None or package in sys.stdlib_module_names:
                continue
            if package == "sessioncheck" or is_installed(_file_of(module)):
                installed.append(name)
            else:
                reached += [used for used in dict.fromkeys(_used_by(module)) if used not in reached]
        return installed


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        """The usual way would also import the packages above a module that is already there."""
        found: Any = sys.modules.get(module) or importlib.import_module(module)
        for part in name.split("."):
            found = getattr(found, part)
        return found


def is_installed(file: str | None) -> bool:
    """Whether the module in that file is a library, as against the user's own."""
    return "-packages" in (file or "")


def _used_by(module: ModuleType) -> Iterator[str]:
    for value in list(vars(module).values()):
        if issubclass(type(value), ModuleType):
            yield value.__name__
        elif issubclass(type(value), type | FunctionType):
            yield value.__module__


def _file_of(module: ModuleType | None) -> str | None:
    return getattr(module, "__file__", None)


def _found_at(name: str) -> str | None:
    try:
        spec = importlib.util.find_spec(name)
    except (ImportError, ValueError):
        return None
    return spec.origin if spec else None
