"""The register of broken subjects. The checks are never told what is in it.

    @broken("truncate-prefix")
    class KeepsOneTooMany(FsStore):
        '''One line that says what the bug is.'''

    @broken("fork-at-turn", part="operations")
    class ForksOneTurnLate(Operations): ...

A subject's contract is the name of its folder, unless `contract` says otherwise. One with the tag
`minimum` must be caught with no time to search, and so on a machine of any speed.
"""

import importlib
import pkgutil
from collections import defaultdict

import attrs

from segmentlog import FsStore
from sessioncheck.core import defaults
from sessioncheck.targets.target import Target

_REGISTERED = defaultdict(dict)


@attrs.frozen
class Subject:
    name: str
    bug: str
    contract: str
    #: The check that must catch it, and the property that the finding must name.
    check: str
    property: str
    level: str
    tags: tuple[str, ...]
    target: Target
    #: Short for a subject with the tag `hangs`, since each hang is waited out.
    timeout: float

    def __str__(self):
        return self.name


def broken(
    property,
    *,
    check="sequential",
    contract=None,
    level="must",
    volatile=False,
    part=None,
    store=FsStore,
    tags=(),
):
    """Registers a store class or factory or, with `part`, one of `Target.parts` over `store`."""

    def register(thing):
        name, module = thing.__name__, thing.__module__
        folder = module.split(".")[2].replace("_", "-")
        if not thing.__doc__:
            raise ValueError(f"{name} needs a docstring that says what its bug is")
        if name in _REGISTERED[contract or folder]:
            raise ValueError(f"there are two broken subjects named {name}")
        factory, parts = (store, {part: thing}) if part else (thing, {})
        _REGISTERED[contract or folder][name] = Subject(
            name=name,
            bug=thing.__doc__.strip().splitlines()[0],
            contract=contract or folder,
            check=check,
            property=property,
            level=level,
            tags=tuple(tags),
            target=Target(f"{module}:{name}", factory, volatile, parts),
            timeout=0.5 if "hangs" in tags else defaults.TIMEOUT,
        )
        return thing

    return register


def subjects(contract, *, tag=None):
    """Every subject of the contract, from the files in the folder of that name."""
    folder = importlib.import_module(f"{__package__}.{contract.replace('-', '_')}")
    for module in pkgutil.iter_modules(folder.__path__):
        importlib.import_module(f"{folder.__name__}.{module.name}")
    listed = sorted(_REGISTERED[contract].values(), key=lambda subject: subject.name)
    return [subject for subject in listed if tag is None or tag in subject.tags]


def subject(contract, name):
    [found] = [subject for subject in subjects(contract) if subject.name == name]
    return found
