"""One server on a folder and one on PostgreSQL and S3, which the tests here share."""

import os
import uuid

import pytest

import ontoworld as ow
from iceberg.readers import Lake
from servers import SharedStore
from serving import Server


@pytest.fixture(scope="package")
def folder_lake(tmp_path_factory):
    folder = tmp_path_factory.mktemp("iceberg") / "a store"
    store = ow.connect(folder)
    with Server(folder) as server:
        yield Lake(server, store)


@pytest.fixture(scope="package")
def shared_lake(postgres_url, s3):
    shared = SharedStore.named(postgres_url, s3)
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        for name, value in s3.env.items():
            patch.setenv(name, value)
        store = shared.connect()
        server = Server(shared.location, env={"ONTO_FILES": shared.files})
    with server:
        yield Lake(server, store, s3)


@pytest.fixture(params=["folder_lake", "shared_lake"])
def lake(request):
    if request.param == "shared_lake":
        request.getfixturevalue("s3_env")
    return request.getfixturevalue(request.param)


@pytest.fixture
def new_world():
    """Makes a world of its own on a shared server."""
    return lambda lake, **options: lake.store.create_world(f"w {uuid.uuid4().hex[:8]}", **options)
