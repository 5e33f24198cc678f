"""Estimators and other objects inside a model file, kept by skops in place of pickle.

An object becomes `{"$skops": archive}`. The archive names classes and functions but holds no code,
and it is opened only if every name is trusted.
"""

import base64
import copy
import inspect
import io
import json
import pkgutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from types import ModuleType
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np

from ..plugin.stored import PicklesByName, stored_class, stored_name
from ..utils.errors import InputError, listing
from .codec import Codec
from .values import refuse_caches

# skops trusts scikit-learn's estimators. These modules add the parts that estimators are made of,
# such as scorers, splitters, kernels and trees. A file may call whatever is trusted, so no module
# that reads, writes or downloads files belongs here. Nor do SciPy's distributions, which execute
# a piece of text from their state.
TRUSTED_MODULES = (
    "scipy.interpolate._bsplines",
    "sklearn._loss.",
    "sklearn.calibration",
    "sklearn.cluster._bisect_k_means",
    "sklearn.ensemble.",
    "sklearn.feature_selection.",
    "sklearn.gaussian_process.",
    "sklearn.metrics.",
    "sklearn.model_selection._s",
    "sklearn.neighbors.",
    "sklearn.neural_network.",
    "sklearn.tree._tree",
    "sklearn.utils._bunch",
    "sklearn.utils._metadata_requests",
)
TRUSTED_NAMES = {
    *("numpy.dtype", "numpy.mean", "numpy.median", "numpy.asarray"),
    "sklearn.cluster._kmeans._kmeans_single_lloyd",
    "sklearn.compose._column_transformer._RemainderColsList",  # It is in scikit-learn 1.6.
    "scipy._lib.array_api_compat.numpy._aliases.asarray",
}
SCHEMA = "schema.json"  # The member of a skops archive that describes the objects.

Node = dict[str, Any]


class ModelCodec(Codec):
    """Adds any object that skops can keep.

    Parameters
    ----------
    trusted
        Further classes and functions that `decode` may use, or their full names.

    Attributes
    ----------
    needs_trust
        The names among the encoded objects that a reader will have to trust.
    """

    tags = (*Codec.tags, "skops")

    def __init__(self, trusted: Iterable[Any] = ()) -> None:
        super().__init__(room=0)
        self.trusted = {item if isinstance(item, str) else _full_name(item) for item in trusted}
        self.needs_trust: set[str] = set()

    def encode_object(self, value: Any) -> Any:
        import skops.io  # It takes half a second to load, and most models do not need it.

        refuse_caches(value)
        try:
            archive = skops.io.dumps(_without_cycles(value))
            names = skops.io.get_untrusted_types(data=archive)
            skops.io.loads(archive, trusted=names)  # A lambda, for one, fails only when it is read.
        except (TypeError, AttributeError, ImportError, ValueError, RecursionError) as error:
            raise TypeError(
                f"skops cannot keep its {type(value).__name__} ({error}). A function or a class in "
                "it must have a name at the top level of a module"
            ) from error
        archive = _with_nodes(archive, _name_own_class)
        names = skops.io.get_untrusted_types(data=archive)
        self.needs_trust |= {name for name in names if not _is_trusted(name)}
        return {"$skops": base64.b64encode(archive).decode()}

    def decode_tagged(self, tag: str, content: Any) -> Any:
        if tag != "skops":
            return super().decode_tagged(tag, content)
        import skops.io

        archive = base64.b64decode(content)
        self.reserve(sum(member.file_size for member in ZipFile(io.BytesIO(archive)).infolist()))
        names = skops.io.get_untrusted_types(data=archive)
        if refused := [name for name in names if not (name in self.trusted or _is_trusted(name))]:
            raise InputError(
                f"It uses {listing(refused)}, which evoprot cannot vouch for. If you trust that "
                f"code and the file, open it with evoprot.load(path, trusted={refused})."
            )
        archive = _with_nodes(archive, _locate_own_class)
        try:
            value = skops.io.loads(archive, trusted=skops.io.get_untrusted_types(data=archive))
        except (ImportError, AttributeError) as error:
            raise InputError(f"It needs code that is not defined or installed: {error}.") from error
        add_new_parameters(part for part, _ in _parts(value, (), set()))
        refuse_caches(value)
        _check_trees(value)
        return value


def _full_name(definition: Any) -> str:
    return f"{definition.__module__}.{definition.__name__}"


def _is_trusted(name: str) -> bool:
    module, _, attribute = name.rpartition(".")
    if module == "evoprot":
        return _is_storable(stored_class(attribute))
    if not module.startswith(TRUSTED_MODULES) or ".tests" in module:
        return name in TRUSTED_NAMES
    definition = None
    with suppress(ImportError, AttributeError):
        definition = pkgutil.resolve_name(name)
    # A module's private functions are not trusted, nor is what it imports from elsewhere.
    is_private_function = attribute.startswith("_") and not isinstance(definition, type)
    return getattr(definition, "__module__", None) == module and not is_private_function


def _is_storable(cls: Any) -> bool:
    """Whether a class of evoprot or of a plugin has a state that outlasts a release."""
    return isinstance(cls, type) and (issubclass(cls, PicklesByName) or cls.__module__ == "evoprot")


def _with_nodes(archive: bytes, change: Callable[[Node], None]) -> bytes:
    """A compressed copy of a skops archive, with `change` applied to each object's description."""

    def visit(node: Node) -> Node:
        if isinstance(node.get("__module__"), str):
            change(node)
        return node

    with ZipFile(io.BytesIO(archive)) as old, ZipFile(buffer := io.BytesIO(), "w") as new:
        members = {name: old.read(name) for name in old.namelist()}
        members[SCHEMA] = json.dumps(json.loads(members[SCHEMA], object_hook=visit)).encode()
        for name, content in members.items():
            new.writestr(name, content, ZIP_DEFLATED, compresslevel=1)
    return buffer.getvalue()


def _name_own_class(node: Node) -> None:
    """Put the stored name of a class of evoprot or of a plugin in place of its module's path."""
    is_own = node["__module__"].partition(".")[0] in ("evoprot", "evoprot_plugins")
    if not is_own and node["__loader__"] != "ObjectNode":
        return
    cls = pkgutil.resolve_name(f"{node['__module__']}:{node['__class__']}")
    if _is_storable(cls) and (name := stored_name(cls)):
        node.update(__module__="evoprot", __class__=name)
    elif is_own:
        raise TypeError(f"it holds a {node['__class__']}, which is no part of a stored format")


def _locate_own_class(node: Node) -> None:
    if node["__module__"] == "evoprot":
        cls = stored_class(node["__class__"])
        node.update(__module__=cls.__module__, __class__=cls.__name__)


def _parts(value: Any, owners: tuple[Any, ...], seen: set[Any]) -> Iterator[tuple[Any, Any]]:
    """Every object within `value`, each with the two nearest objects that hold it."""
    if (place := (id(value), *map(id, owners))) in seen:
        return
    seen.add(place)
    yield value, owners
    items: Iterable[Any] = ()
    if isinstance(value, Mapping):
        items = value.values()
    elif isinstance(value, list | tuple):
        items = value
    elif isinstance(value, np.ndarray) and value.dtype == object:
        items = value.flat
    elif hasattr(value, "__dict__") and not isinstance(value, type | ModuleType):
        items, owners = vars(value).values(), (*owners[-1:], value)
    for item in items:
        yield from _parts(item, owners, seen)


def _without_cycles(value: Any) -> Any:
    """A copy in which requests for metadata name their estimator. skops cannot keep a cycle."""
    for part, _ in _parts(value := copy.deepcopy(value), (), set()):
        is_request = type(part).__name__ in ("MetadataRequest", "MethodMetadataRequest")
        if is_request and not isinstance(part.owner, str):
            part.owner = type(part.owner).__name__
    return value


def add_new_parameters(objects: Iterable[Any]) -> None:
    """Give the estimators of an earlier scikit-learn the defaults of parameters added since."""
    from sklearn.base import BaseEstimator

    for part in list(objects):
        if not (isinstance(part, BaseEstimator) and type(part).__module__.startswith("sklearn.")):
            continue
        for name, parameter in inspect.signature(type(part)).parameters.items():
            if parameter.default is not parameter.empty and not hasattr(part, name):
                setattr(part, name, parameter.default)


def _check_trees(value: Any) -> None:
    """Check the indices in every decision tree, since scikit-learn follows them unchecked."""
    from sklearn.ensemble._hist_gradient_boosting.predictor import TreePredictor
    from sklearn.tree._tree import Tree

    for part, owners in _parts(value, (), set()):
        if isinstance(part, Tree):
            children, features = [part.children_left, part.children_right], part.feature
            is_split = part.children_left != -1
        elif isinstance(part, TreePredictor):
            nodes = part.nodes
            children, features = [nodes["left"], nodes["right"]], nodes["feature_idx"]
            is_split = nodes["is_leaf"] == 0
        else:
            continue
        # A forest hands its own columns straight to its trees, so both widths count.
        width = min(vars(owner).get("n_features_in_", np.inf) for owner in owners)
        splits = np.flatnonzero(is_split)
        below = np.array(children)[:, splits]
        has_children = (splits < below) & (below < len(is_split))
        has_feature = (features[splits] >= 0) & (features[splits] < width)
        if not (len(is_split) and has_children.all() and has_feature.all()):
            raise ValueError("a decision tree refers to nodes or features that it lacks")
