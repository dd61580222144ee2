"""A client of TransformService, made from what the server's reflection says."""

import grpc
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message_factory import GetMessageClass
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase

SERVICE = "ontoworld.v1.TransformService"
PATIENCE = 120


class Rpc:
    """Each call is a method that takes the request's fields."""

    _service = None

    def __init__(self, server, token):
        self._channel = grpc.insecure_channel(server.address, [("grpc.enable_http_proxy", 0)])
        self._how = {"metadata": [("authorization", f"Bearer {token}")], "timeout": PATIENCE}
        if Rpc._service is None:
            Rpc._service = DescriptorPool(ProtoReflectionDescriptorDatabase(self._channel)).FindServiceByName(SERVICE)

    def _method(self, shape, name):
        method = self._service.methods_by_name[name]
        request, reply = GetMessageClass(method.input_type), GetMessageClass(method.output_type)
        return shape(f"/{SERVICE}/{name}", lambda fields: request(**fields).SerializeToString(), reply.FromString)

    def start(self, name, /, **fields):
        return self._method(self._channel.unary_unary, name).future(fields, **self._how)

    def converse(self, name, requests):
        return self._method(self._channel.stream_stream, name)(requests, **self._how)

    def __getattr__(self, name):
        return lambda **fields: self.start(name, **fields).result()
