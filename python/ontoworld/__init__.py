"""OntoWorld: version control for data. Start with `ontoworld.connect`."""

# Names load on first use, because the `onto` command imports this module and needs none of them.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from ontoworld._api import *  # noqa: F403
    from ontoworld._api import __version__ as __version__
else:

    def __getattr__(name):
        import importlib

        if name.startswith("_") and name not in ("__all__", "__version__"):
            raise AttributeError(f"module 'ontoworld' has no attribute {name!r}")
        api = importlib.import_module("ontoworld._api")
        globals().update({public: getattr(api, public) for public in [*api.__all__, "__all__", "__version__"]})
        if name not in globals():
            raise AttributeError(f"module 'ontoworld' has no attribute {name!r}")
        return globals()[name]

    def __dir__():
        return __getattr__("__all__")
