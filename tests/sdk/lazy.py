"""The SDKs take seconds to import, which only the worker that runs their tests should pay."""

import importlib


class Lazy:
    """A module that is imported when first used."""

    def __init__(self, name):
        self._name = name

    def __getattr__(self, attribute):
        if attribute.startswith("_"):  # pytest looks at every global as it collects
            raise AttributeError(attribute)
        return getattr(importlib.import_module(self._name), attribute)
