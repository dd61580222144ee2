"""Here the suite's `store`, `world`, `main` and `onto` are on PostgreSQL and S3."""

import pytest


@pytest.fixture
def store_location(shared_store):
    return shared_store.location


@pytest.fixture
def catalog(postgres, shared_store):
    """Runs SQL on the store's tables through psql, and gives what that printed."""
    return lambda sql: postgres.execute(f"\\set QUIET\nSET search_path = {shared_store.schema}; {sql};").strip()


@pytest.fixture
def stored_files(shared_store, s3):
    """Lists the worlds' files, as SeaweedFS itself sees them."""
    return lambda: [key for key in s3.keys(shared_store.schema) if "/worlds/" in key]
