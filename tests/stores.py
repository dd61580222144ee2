"""Runs each behaviour test against every kind of store: a folder, a server, and PostgreSQL with S3.

A test stays on a folder if it asks for `store_path`, which means that it looks at the files, or if it is marked
`folder_only` with the reason.
"""

import uuid

import pytest

import ontoworld as ow
from servers import SharedStore
from serving import Server

KINDS = ("folder", "server", "shared")

# These test one surface or one kind of store, and choose their stores themselves.
OWN_STORES = {"cluster", "console", "grpc_api", "iceberg", "protocols", "remote", "server", "shared"}


def pytest_addoption(parser):
    parser.addoption("--stores", default=",".join(KINDS), help="the kinds of store for the behaviour tests")


def pytest_configure(config):
    config.addinivalue_line(
        "markers", "folder_only(reason): the kind of store makes no difference, or must be a folder"
    )
    if unknown := set(config.getoption("stores").split(",")) - set(KINDS):
        raise pytest.UsageError(f"--stores takes {', '.join(KINDS)}, not {', '.join(unknown)}")


def stays_on_a_folder(test):
    return (
        "store_path" in test.fixturenames
        or test.get_closest_marker("folder_only") is not None
        or test.path.parent.name in OWN_STORES
    )


def pytest_generate_tests(metafunc):
    if "store_kind" in metafunc.fixturenames and not stays_on_a_folder(metafunc.definition):
        metafunc.parametrize("store_kind", metafunc.config.getoption("stores").split(","))


def pytest_collection_modifyitems(config, items):
    if "folder" not in config.getoption("stores").split(","):
        varied = {item for item in items if hasattr(item, "callspec") and "store_kind" in item.callspec.params}
        config.hook.pytest_deselected(items=[item for item in items if item not in varied])
        items[:] = [item for item in items if item in varied]


@pytest.fixture
def store_kind():
    return "folder"


@pytest.fixture(scope="session")
def behaviour_server(tmp_path_factory):
    # Its own clean-up would race with the tests that count what `gc` frees.
    with Server(tmp_path_factory.mktemp("served") / "store", "--upkeep-interval", "1day") as server:
        yield server


@pytest.fixture
def store_location(request, store_kind, tmp_path, monkeypatch):
    """What `ow.connect` and `--store` take for a new, empty store. Whatever else they need is in the environment."""
    if store_kind == "folder":
        return str(tmp_path / "store")
    if store_kind == "server":
        server = request.getfixturevalue("behaviour_server")
        token = ow.connect(server.store).create_token("ada", "operator", tenant=f"t{uuid.uuid4().hex}")
        location, variables = server.url, {"ONTO_TOKEN": token.secret}
    else:
        shared = SharedStore.named(request.getfixturevalue("postgres_url"), request.getfixturevalue("s3_env"))
        location, variables = shared.location, {"ONTO_FILES": shared.files}
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    return location


@pytest.fixture(scope="module")
def _built():
    return {}


@pytest.fixture
def built_once(request, store_kind, _built):
    """Gives `build(main, *arguments)`, made once a module on each kind of store, to tests that only read it."""

    def get(build, *arguments):
        if (key := (store_kind, build, arguments)) not in _built:
            _built[key] = build(request.getfixturevalue("main"), *arguments)
        return _built[key]

    return get


@pytest.fixture
def recorded_author(store_kind):
    """Whom a commit names when this author was asked for: on a server, always the token's user."""
    return lambda asked: "ada" if store_kind == "server" else asked
