"""A user's own function: finding it by name, and sending it to a worker."""

import importlib.util
import pickle
import random
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from dataclasses import dataclass
from functools import cache, partial, reduce
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import cloudpickle
import numpy as np

from exactml.errors import InputError
from exactml.parallel.workers import forks_end_here

MAX_MESSAGE = 300  # characters of an error in the user's code


@dataclass(frozen=True)
class UserFunction:
    """It travels as bytes, so that a worker loads it once, and before any clock starts."""

    name: str
    recipe: bytes  # a pickled call that gives the function

    @classmethod
    def of(cls, given: str | Callable[..., Any]) -> "UserFunction":
        """`given` is a callable, "module:function" or "file.py:function"."""
        if callable(given):
            inner = given.func if isinstance(given, partial) else given
            with blaming_the_user(f"{given!r} cannot be sent to a worker process: "):
                recipe = pickled(partial(_housed, given, inner), [inner])
            return cls(getattr(inner, "__name__", type(inner).__name__), recipe)
        place, _, name = given.rpartition(":")
        try:
            source = Path(place).read_bytes() if place.endswith(".py") else None
        except OSError as error:
            raise InputError(f"cannot read {place}: {error.strerror}") from error
        home = Path(place).resolve() if source is not None else Path.cwd() / place
        found = cls(name, pickle.dumps(partial(_imported, home, source, name)))
        found.load()
        return found

    def load(self) -> Callable[..., Any]:
        return _loaded(self.name, self.recipe)

    def call(self, seed: int, /, *args: Any, **keywords: Any) -> Any:
        """Call it with the global random generators seeded, so that a run can be repeated."""
        function = self.load()
        random.seed(seed)
        np.random.seed(seed % 2**32)  # noqa: NPY002
        try:
            with forks_end_here():
                return function(*args, **keywords)
        except Exception:
            raise
        except BaseException as error:  # such as pytest.fail's. Ctrl-C never reaches a worker
            raise InputError(described(error)) from error


@contextmanager
def blaming_the_user(preamble: str = "") -> Iterator[None]:
    """An exception in the user's code is bad input."""
    try:
        yield
    except (InputError, KeyboardInterrupt):
        raise
    except BaseException as error:
        raise InputError(preamble + described(error)) from error


def described(error: BaseException) -> str:
    """An exception in one line, with the place where it was raised."""
    text = ": ".join(filter(None, [type(error).__name__, " ".join(str(error).split())[:MAX_MESSAGE]]))
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if Path(__file__).parent not in Path(frame.filename).parents]
    if not own or own[-1].filename.startswith("<frozen"):
        return text
    place = own[-1].name if own[-1].filename.startswith("<") else Path(own[-1].filename).name
    return f"{text} ({place}, line {own[-1].lineno})"


@cache
def _loaded(name: str, recipe: bytes) -> Callable[..., Any]:
    try:
        # What a module prints must not end up among the JSON.
        with redirect_stdout(sys.stderr), forks_end_here():
            function = pickle.loads(recipe)()
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        raise InputError(f"cannot load {name}: {described(error)}") from error
    if not callable(function):
        raise InputError(f"{name} is not a function")
    return function


def _imported(home: Path, source: bytes | None, name: str) -> Any:
    """A file's text comes along, so that every worker runs the same version, on any machine."""
    if str(home.parent) not in sys.path:
        sys.path.append(str(home.parent))
    module = importlib.import_module(home.name) if source is None else _executed(home, source)
    return reduce(getattr, name.split("."), module)


@cache
def _executed(home: Path, source: bytes) -> ModuleType:
    """Under the file's own name if that is free, so that the processes which it starts can import it."""
    importlib.invalidate_caches()
    free = "." not in home.stem and home.stem not in sys.modules
    spec = importlib.util.find_spec(home.stem) if free else None
    own = spec is not None and spec.origin is not None and Path(spec.origin).resolve() == home
    module = ModuleType(home.stem if own else f"_exactml_user_{home.stem}")
    module.__file__, module.__spec__, sys.modules[module.__name__] = str(home), spec if own else None, module
    if not own:
        cloudpickle.register_pickle_by_value(module)  # for joblib
    try:
        exec(compile(source, home, "exec"), vars(module))
    except BaseException:
        del sys.modules[module.__name__]
        raise
    return module


def pickled(value: object, code: Iterable[object]) -> bytes:
    """These functions and classes go by value where a worker could not import them, as from a test module."""
    names = {getattr(each, "__module__", "") for each in code} & sys.modules.keys()
    with ExitStack() as stack:
        for name in names - cloudpickle.list_registry_pickle_by_value():
            if not _importable(module := sys.modules[name]):
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
        return cloudpickle.dumps(value)


def _housed(function: Callable[..., Any], inner: Callable[..., Any]) -> Callable[..., Any]:
    """Put what came by value in a module of its old name, where multiprocessing's pickle will look for it."""
    if isinstance(inner, FunctionType) and (name := inner.__globals__.get("__name__")):
        if name not in sys.modules:
            sys.modules[name] = ModuleType(name)
            cloudpickle.register_pickle_by_value(sys.modules[name])  # for joblib
        vars(sys.modules[name]).update(inner.__globals__ | vars(sys.modules[name]))
    return function


def _importable(module: ModuleType) -> bool:
    file, name = getattr(module, "__file__", None), module.__name__
    if file is None or name.partition(".")[0] in ("__main__", "exactml"):  # cloudpickle is right about these
        return True
    roots = Path(file).absolute().parents[name.count(".") + (Path(file).stem == "__init__") :]
    return bool(roots) and roots[0].resolve() in {Path(entry).resolve() for entry in sys.path}
