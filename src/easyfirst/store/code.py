"""Which code a result depends on, so that an edit always shows and a comment never does.

`reach` follows import statements from some modules, through easyfirst and the user's own files. It stops at other
installed packages, and records their versions.
"""

import ast
import importlib.metadata
import importlib.util
import inspect
import sys
import sysconfig
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType

import psutil

from easyfirst.digests import digest
from easyfirst.messages import InputError

Code = dict[str, str]  # The hash of each file, and the version of each installed package

LIVE = "the values behind "  # Starts the name of a live function's hash, which study/behaviour.py adds
PYTHONS_OWN = Path(sysconfig.get_path("stdlib"))

# Of this module, a result depends only on the definitions that are named, as by `from ... import MacroF1`.
BY_DEFINITION = "easyfirst.tasks.metrics"

# These modules keep, check or display results, and cannot change them.
NOT_FOLLOWED = {
    "easyfirst",
    "easyfirst.checks",
    "easyfirst.store.code",
    "easyfirst.digests",
    "easyfirst.store.fingerprints",
    "easyfirst.store.keys",
    "easyfirst.messages",
    "easyfirst.outputs",
    "easyfirst.relay",
    "easyfirst.store",
    "easyfirst.tasks.metrics.FORMULAS",  # It only lists them. `Formula.modules` names the one that a run uses.
    "easyfirst.training.fast.placement",
    "easyfirst.training.missing",
    "easyfirst.training.progress",
    "easyfirst.workers",
}


@dataclass
class Source:
    """A module's file, as it was when we first saw the module."""

    spec: ModuleSpec
    content: bytes
    is_what_runs: bool = True  # False if the file was edited between its import and then

    @property
    def file_name(self) -> str:
        """The path from the top of the module's package, so that moving a project changes nothing."""
        path = Path(str(self.spec.origin))
        is_package = self.spec.submodule_search_locations is not None
        depth = self.spec.name.count(".") + (2 if is_package else 1)
        return "/".join(path.parts[-depth:])

    @cached_property
    def tree(self) -> ast.Module | None:
        """The syntax tree without docstrings. A compiled extension has none."""
        if not self.file_name.endswith(".py"):
            return None
        tree = ast.parse(self.content, str(self.spec.origin))
        for node in ast.walk(tree):
            body = getattr(node, "body", None)
            if isinstance(body, list):
                body[:] = [statement for statement in body if not _is_docstring(statement)]
        return tree

    @cached_property
    def hash(self) -> str:
        return digest(ast.dump(self.tree) if self.tree else self.content.hex())[:16]

    @cached_property
    def imports(self) -> list[str]:
        return list(_imported_names(self.tree, self.spec.parent)) if self.tree else []

    def definition(self, name: str) -> ast.Module:
        """The statements that define a name, and those that define the names which they use, however indirectly."""
        assert self.tree
        # Any other statement, such as one that fills a dict, may bear on every name.
        found = [statement for statement in self.tree.body if not _defined_names(statement)]
        while True:
            used = {node.id for statement in found for node in ast.walk(statement) if isinstance(node, ast.Name)}
            more = [each for each in self.tree.body if each not in found and _defined_names(each) & {name, *used}]
            if not more:
                return ast.Module([statement for statement in self.tree.body if statement in found], [])
            found += more


_sources: dict[str, Source] = {}


def reach(modules: Iterable[str]) -> Code:
    """The hashes of these modules, and of all that they import, however indirectly."""
    code: Code = {}
    waiting, visited = list(modules), set(NOT_FOLLOWED)
    while waiting:
        name = waiting.pop()
        package = name.partition(".")[0]
        if name in visited or package in sys.stdlib_module_names:
            continue
        visited.add(name)
        if _is_installed(package):
            code[package] = _version(package)
        elif name.startswith(f"{BY_DEFINITION}.") and (source := _running_source(BY_DEFINITION)):
            defined = name.rpartition(".")[2]
            tree = source.definition(defined)
            code[f"{defined} of {source.file_name}"] = digest(ast.dump(tree))[:16]
            waiting += _imported_names(tree, source.spec.parent)
        elif source := _running_source(name):
            code[source.file_name] = source.hash
            waiting += source.imports
            waiting.append(source.spec.parent or name)  # Importing a module runs its package's __init__.py too.
    return dict(sorted(code.items()))


def own_files(modules: Iterable[str]) -> Code:
    """The hashes of just these modules: those that join all the parts, and so import more than one run uses."""
    return {source.file_name: source.hash for source in map(_source, modules) if source}


def remember_loaded() -> None:
    """Read the files of the loaded modules now, so that a later edit is not mistaken for the code that is running."""
    for name, module in list(sys.modules.items()):
        package = name.partition(".")[0]
        if package in sys.stdlib_module_names or package == "__main__" or not isinstance(module, ModuleType):
            continue
        if not _is_installed(package):
            _source(name)


def changed_files(before: Code, after: Code, live: bool = False) -> list[str]:
    """The files and packages that both depend on, in versions that differ.

    Live values count only on request, since one job of a sweep may fill a cache that the next one then finds.
    """
    changed = [name for name in before if name in after and before[name] != after[name]]
    return [name for name in changed if live or not name.startswith(LIVE)]


def is_own(module: str) -> bool:
    """Whether a module belongs to easyfirst or to the user, and not to Python or an installed package."""
    package = module.partition(".")[0]
    return package not in sys.stdlib_module_names and not _is_installed(package)


def is_users(module: str) -> bool:
    """Whether a module is the running script or notebook, or one of the user's own files."""
    return module == "__main__" or (bool(module) and module.partition(".")[0] != "easyfirst" and is_own(module))


def _running_source(name: str) -> Source | None:
    source = _source(name)
    if source and not source.is_what_runs:
        raise InputError(
            f"{source.file_name} was edited after Python had loaded it, so its results would be filed under "
            "the wrong code. Run the command again; or, in a notebook, reload it with importlib.reload."
        )
    return source


def _source(name: str) -> Source | None:
    spec = _find(name)
    if spec is None or not spec.has_location or not Path(str(spec.origin)).is_file():
        return None
    if Path(str(spec.origin)).parent == PYTHONS_OWN:  # A few of its modules are not in `sys.stdlib_module_names`.
        return None
    known = _sources.get(name)
    loaded = sys.modules.get(name)
    # A module that is loaded or reloaded gets a new spec. Only then is its file read again.
    if known is None or (loaded is not None and known.spec is not spec):
        source = Source(spec, Path(str(spec.origin)).read_bytes())
        if loaded is not None:
            source.is_what_runs = _is_what_was_loaded(source, loaded)
        _sources[name] = source
    return _sources[name]


def _find(name: str) -> ModuleSpec | None:
    """Where a module is, without importing it. None where the name is no module."""
    if name in sys.modules:
        return getattr(sys.modules[name], "__spec__", None)
    parent_name = name.rpartition(".")[0]
    if not parent_name:
        return importlib.util.find_spec(name)
    parent = _find(parent_name)
    if parent is None or parent.submodule_search_locations is None:
        return None
    return PathFinder.find_spec(name, parent.submodule_search_locations)


def _is_what_was_loaded(source: Source, module: ModuleType) -> bool:
    """A file that was saved after this process began may be newer than the module that was loaded from it."""
    file = str(source.spec.origin)
    if not isinstance(source.spec.loader, SourceFileLoader):  # Such as pytest's, which rewrites what it loads
        return True
    if Path(file).stat().st_mtime < psutil.Process().create_time():
        return True
    running = [function.__code__ for function in _functions(module) if function.__code__.co_filename == file]
    try:
        saved = list(code_objects(compile(source.content, file, "exec", dont_inherit=True)))
    except SyntaxError:
        return False
    return all(function in saved for function in running) and _has_the_loaded_constants(source, module)


def _has_the_loaded_constants(source: Source, module: ModuleType) -> bool:
    """Looks at the names that the file sets just once, to a number or a text, as in `WIDTH = 64`."""
    assert source.tree
    stores = [node for node in ast.walk(source.tree) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)]
    times_set = Counter(node.id for node in stores)
    for statement in source.tree.body:
        match statement:
            case ast.Assign([ast.Name(name)], ast.Constant(value)) | ast.AnnAssign(
                ast.Name(name), _, ast.Constant(value)
            ):
                if times_set[name] == 1 and vars(module).get(name, value) != value:
                    return False
    return True


def _functions(module: ModuleType) -> Iterator:
    for value in list(vars(module).values()):
        members = list(vars(value).values()) if isinstance(value, type) else [value]
        yield from filter(inspect.isfunction, members)


def code_objects(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from code_objects(constant)


def _is_docstring(statement: ast.AST) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def _defined_names(statement: ast.stmt) -> set[str]:
    match statement:
        case ast.FunctionDef(name) | ast.ClassDef(name) | ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
            return {name}
        case ast.Import(aliases) | ast.ImportFrom(_, aliases):
            return {(alias.asname or alias.name).partition(".")[0] for alias in aliases} - {"*"}
    return set()


def _imported_names(node: ast.AST, package: str | None) -> Iterator[str]:
    """Every name that an import statement below `node` may load as a module, inside functions too."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom) and (package or not node.level):
        module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
        if module != BY_DEFINITION or node.names[0].name == "*":
            yield module
        yield from (f"{module}.{alias.name}" for alias in node.names)
    elif isinstance(node, ast.If) and ast.unparse(node.test).endswith("TYPE_CHECKING"):
        for statement in node.orelse:
            yield from _imported_names(statement, package)
    elif not isinstance(node, ast.expr):
        for child in ast.iter_child_nodes(node):
            yield from _imported_names(child, package)


@cache
def _is_installed(package: str) -> bool:
    spec = None if package == "easyfirst" else _find(package)
    if spec is None:
        return False
    places = [spec.origin or "", *(spec.submodule_search_locations or [])]
    return any("site-packages" in place or "dist-packages" in place for place in places)


@cache
def _version(package: str) -> str:
    """Without a build's tag, such as +cpu: the kind of device is no part of a key."""
    try:
        version = importlib.metadata.version(package)
    except importlib.metadata.PackageNotFoundError:  # Its name for pip is another, as scikit-learn's is.
        version = str(getattr(importlib.import_module(package), "__version__", "unknown"))
    return version.partition("+")[0]
