"""A plugin's source, kept as it was when it was loaded. Those same bytes are hashed, sent to the jobs and run there.

So a key names the code that ran, even if a file is edited during the run. What a job imports later is not
foreseen here: its result lists that.
"""

import importlib
import importlib.util
import os
import pkgutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from optgap.compiling import fresh_cache
from optgap.hashing import digest, source_digest
from optgap.installation import package_path
from optgap.loading.ownership import own_modules, owners

_FILE_PLUGIN = "_optgap_plugin_"


@dataclass(frozen=True)
class Source:
    path: str
    text: bytes


@dataclass(frozen=True)
class Code:
    """root: what to import to get the plugin. It is empty for a class that is sent by value.
    sources: by module name.
    folders: what must be on the search path, the plugin's own folder first.
    """

    root: str = ""
    sources: dict[str, Source] = field(default_factory=dict)
    folders: tuple[str, ...] = ()

    @property
    def is_file(self) -> bool:
        return self.root.startswith(_FILE_PLUGIN)

    def digest(self) -> str:
        # A plugin file's module is named after its path, which a key must not depend on.
        named = {"" if name == self.root and self.is_file else name: each.text for name, each in self.sources.items()}
        return source_digest(named)


def installed_code(entry_point: str) -> Code:
    """The whole package that an entry point leads into."""
    root = package_path(entry_point.partition(":")[0].partition(".")[0])
    sources = {}
    for file in sorted(root.rglob("*.py")) if root.is_dir() else [root]:
        name = ".".join(file.relative_to(root.parent).with_suffix("").parts).removesuffix(".__init__")
        sources[name] = Source(str(file), file.read_bytes())
    return Code(entry_point, sources)


@contextmanager
def loading_file(file: Path) -> Iterator[tuple[ModuleType, Code, dict[str, ModuleType]]]:
    """Run a plugin file by itself. Gives its module, its code, and the user's modules that it loaded."""
    name = _FILE_PLUGIN + digest([bytes(file)])
    sources: dict[str, Source] = {}
    search_path = list(sys.path)

    def read(module: str, path: str) -> CodeType | None:
        if module != name and owners(path):
            return None
        sources[module] = Source(path, Path(path).read_bytes())
        return compile(sources[module].text, path, "exec", dont_inherit=True)

    with isolated({}, [str(file.parent)]):
        loader = SourceFileLoader(name, str(file))
        module = importlib.util.module_from_spec(importlib.util.spec_from_loader(name, loader))  # type: ignore[arg-type]
        sys.modules[name] = module
        with compiling_with(read):
            loader.exec_module(module)
        added = [os.path.abspath(folder) for folder in sys.path if folder not in search_path]  # noqa: PTH100
        yield module, Code(name, sources, tuple(dict.fromkeys([str(file.parent), *added]))), own_modules()


@contextmanager
def isolated(modules: dict[str, ModuleType], folders: list[str]) -> Iterator[None]:
    """For a while, these are the only modules of the user's. What their code does to the process is then undone."""
    set_aside = own_modules()
    search_path = list(sys.path)
    variables = dict(os.environ)
    working_folder = Path.cwd()
    for name in set_aside:
        del sys.modules[name]
    sys.modules.update(modules)
    sys.path[:0] = folders
    importlib.invalidate_caches()
    try:
        with fresh_cache():
            yield
    finally:
        for name in own_modules():
            del sys.modules[name]
        sys.modules.update(set_aside)
        sys.path[:] = search_path
        for name in os.environ.keys() - variables.keys():
            del os.environ[name]
        os.environ.update(variables)
        os.chdir(working_folder)


@contextmanager
def compiling_with(compiler: Callable[[str, str], CodeType | None]) -> Iterator[None]:
    """Let compiler(module, path) give a module's code where it will, in place of bytecode that may be stale."""
    usual = SourceFileLoader.get_code

    def get_code(loader: Any, module: str) -> Any:
        return compiler(module, loader.path) or usual(loader, module)

    SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]
    try:
        yield
    finally:
        SourceFileLoader.get_code = usual  # type: ignore[method-assign]


def kept_source_compiler(
    codes: list[Code], scratch: Path, late: dict[str, str]
) -> Callable[[str, str], CodeType | None]:
    """In a job: compiles the sources as they were kept, and the user's other modules from their files.

    The digests of those files are put in `late`.
    """
    kept = {source.path: source.text for code in codes for source in code.sources.values()}

    def compiler(module: str, path: str) -> CodeType | None:
        if path in kept:
            return compile(kept[path], _file_with(kept[path], path, scratch), "exec", dont_inherit=True)
        if owners(path):
            return None
        text = Path(path).read_bytes()
        if not Path(path).is_relative_to(scratch):
            late[path] = digest([text])
        return compile(text, path, "exec", dont_inherit=True)

    return compiler


def import_plugin(code: Code, scratch: Path) -> Any:
    """In a job: import a plugin, in such a way that the job's child processes can import it too."""
    if code.is_file:
        # Another plugin's folder may be on the path already, with a package of the same name as one of ours.
        for name, module in own_modules().items():
            top = Path(code.folders[0], name.partition(".")[0])
            is_theirs = not str(getattr(module, "__file__", None) or top).startswith(str(top))
            if is_theirs and (top.is_dir() or top.with_suffix(".py").is_file()):
                del sys.modules[name]
        source = code.sources[code.root]
        compiled = f"compile({source.text!r}, {_file_with(source.text, source.path, scratch)!r}, 'exec')"
        (scratch / f"{code.root}.py").write_text(f"__file__ = {source.path!r}\nexec({compiled})\n", "utf-8")
        sys.path.append(str(scratch))
    sys.path[:0] = code.folders[:1]
    sys.path += code.folders[1:]
    importlib.invalidate_caches()
    return pkgutil.resolve_name(code.root)


def _file_with(text: bytes, path: str, scratch: Path) -> str:
    """Tracebacks and numba's cache go by the code's file, which must therefore hold this very text."""
    if Path(path).is_file() and Path(path).read_bytes() == text:
        return path
    copy = scratch / digest([path]) / Path(path).name
    copy.parent.mkdir(exist_ok=True)
    copy.write_bytes(text)
    return str(copy)
