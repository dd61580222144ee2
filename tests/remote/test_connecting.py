"""Addresses, tokens and TLS, and what is said when they are wrong."""

import pickle
import socket

import pytest
import trustme

import ontoworld as ow
from serving import Server


@pytest.mark.parametrize(
    ("location", "complaint"),
    [
        ("grpc://", "has no host"),
        ("grpc://127.0.0.1:99999", "cannot be read"),
        ("grpc://ann:s3cret@127.0.0.1:{port}", "user or a password"),
        ("grpc://127.0.0.1:{port}/world?token=s3cret", "goes on after the port"),
        ("http://127.0.0.1:{port}", "write grpc://"),
    ],
)
def test_a_wrong_address_is_refused_and_not_taken_for_a_folder(server, location, complaint, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ow.InvalidError, match=complaint) as refusal:
        ow.connect(location.format(port=server.address.split(":")[1]), token="t")
    assert "s3cret" not in str(refusal.value)
    assert list(tmp_path.iterdir()) == []


def test_a_server_that_is_not_running_is_named():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        location = f"grpc://127.0.0.1:{unused.getsockname()[1]}"
        with pytest.raises(ow.UnavailableError, match=f"cannot reach the server at {location}"):
            ow.connect(location, token="t")


@pytest.mark.parametrize("token", [None, "", "s3cret", "s3cret\nx", "s3creté"])
def test_a_missing_or_wrong_token_is_refused_and_not_repeated(server, token):
    with pytest.raises(ow.AuthenticationError, match="token") as refusal:
        ow.connect(server.url, token=token)
    assert "s3cret" not in str(refusal.value)


def test_the_author_is_the_tokens_user_whatever_is_asked_for(server, store, counter):
    kim = ow.connect(server.url, token=store.create_token("kim", "writer").secret, author="boss")
    with kim.world("test").branch("main").transaction("Count", author="boss") as tx:
        tx.update("Counter", 1, {"n": 1})
    assert (kim.author, counter.head.author) == ("kim", "kim")
    assert kim.principal == ow.Principal(store.principal.tenant, "kim", "writer")


def test_a_role_limits_a_client_and_revoking_ends_it(server, store, counter):
    token = store.create_token("kim", "reader")
    main = ow.connect(server.url, token=token.secret).world("test").branch("main")
    with pytest.raises(ow.PermissionDeniedError):
        main.sql("DELETE FROM Counter")
    assert main.count("Counter") == 1
    store.revoke_token(token)
    with pytest.raises(ow.AuthenticationError):
        main.count("Counter")


def test_a_pickled_branch_keeps_its_token(server, store, counter, monkeypatch):
    token = store.create_token("kim", "reader")
    monkeypatch.delenv("ONTO_TOKEN")
    remote = ow.connect(server.url, token=token.secret)
    assert pickle.loads(pickle.dumps(remote.world("test").branch("main"))).count("Counter") == 1
    assert token.secret not in repr(remote) + repr(token)


def test_a_backup_is_taken_only_beside_the_store(store, tmp_path):
    with pytest.raises(ow.InvalidError, match="on the server's machine"):
        store.backup(tmp_path / "copy")


@pytest.fixture(scope="module")
def secure(tmp_path_factory):
    """A server with TLS. Its `authority` is the file that trusts it."""
    folder, authority = tmp_path_factory.mktemp("tls"), trustme.CA()
    certificate = authority.issue_cert("127.0.0.1")
    authority.cert_pem.write_to_path(folder / "ca.pem")
    certificate.cert_chain_pems[0].write_to_path(folder / "cert.pem")
    certificate.private_key_pem.write_to_path(folder / "key.pem")
    with Server(folder / "store", "--tls-cert", folder / "cert.pem", "--tls-key", folder / "key.pem") as server:
        server.authority = folder / "ca.pem"
        yield server


def test_tls_with_an_authority_of_ones_own(secure, onto):
    location = f"grpcs://{secure.address}"
    ow.connect(location, token=secure.token("admin"), tls_ca=secure.authority).create_world("private")
    options = ["--store", location, "--token", secure.token("admin"), "--tls-ca", secure.authority]
    assert [world["name"] for world in onto("world", "list", "--json", *options).json()] == ["private"]


def test_tls_with_the_systems_authorities(secure, onto):
    variables = {"ONTO_STORE": f"grpcs://{secure.address}", "ONTO_TOKEN": secure.token("admin")}
    onto("token", "list", env={**variables, "SSL_CERT_FILE": str(secure.authority)})


def test_a_server_signed_by_another_authority_is_not_trusted(secure, tmp_path):
    trustme.CA().cert_pem.write_to_path(tmp_path / "other.pem")
    with pytest.raises(ow.InvalidError, match="is not trusted"):
        ow.connect(f"grpcs://{secure.address}", token="t", tls_ca=tmp_path / "other.pem")


def test_a_mix_up_over_tls_says_which_scheme_to_use(secure, server, tmp_path):
    with pytest.raises(ow.OntoError, match="write grpcs:// in place"):
        ow.connect(f"grpc://{secure.address}", token="t")
    with pytest.raises(ow.InvalidError, match="write grpcs:// in place"):
        ow.connect(server.url, token="t", tls_ca=secure.authority)
    with pytest.raises(ow.InvalidError, match="write grpc:// in place"):
        ow.connect(f"grpcs://{server.address}", token="t", tls_ca=secure.authority)
    (tmp_path / "notes.txt").write_text("no certificate")
    with pytest.raises(ow.InvalidError, match="holds no certificate"):
        ow.connect(f"grpcs://{secure.address}", token="t", tls_ca=tmp_path / "notes.txt")
