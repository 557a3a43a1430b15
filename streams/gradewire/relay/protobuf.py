"""Decodes Protobuf records with message classes that are built from the registry's schemas."""

import base64
import io
import re
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from confluent_kafka.schema_registry import Schema, SchemaRegistryClient
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer
from confluent_kafka.schema_registry.serde import SchemaId
from google.protobuf import descriptor_pool
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet
from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

_Files = dict[str, FileDescriptorProto]
"""Schema files by name. Each file comes after the files that it imports."""

_ROOT = "gradewire-record.proto"
_IMPORT = re.compile(r"""\bimport\s+(?:public\s+|weak\s+)?["']([^"']+)["']""")
_BUILT_IN = ("google/protobuf/", "google/type/", "confluent/")
_COMPILE_SECONDS = 60


class ProtobufDecoder:
    """Decodes the records of one schema. A record names one of the schema's messages by its position."""

    def __init__(self, schema: Schema, registry: SchemaRegistryClient) -> None:
        files: _Files = {}
        _add_schema(files, _ROOT, schema, registry)
        self._root = files[_ROOT]
        self._pool = descriptor_pool.DescriptorPool()
        for file in files.values():
            self._pool.Add(file)
        self._deserializers: dict[tuple[int, ...], Callable[[bytes], Any]] = {}

    def __call__(self, framed: bytes) -> Any:
        schema_id = SchemaId("PROTOBUF")
        schema_id.from_bytes(io.BytesIO(framed))
        position = tuple(schema_id.message_indexes or ())
        if position not in self._deserializers:
            self._deserializers[position] = ProtobufDeserializer(self._class_at(position))
        return _message_as_json(self._deserializers[position](framed))

    def _class_at(self, position: tuple[int, ...]) -> Any:
        messages, names = self._root.message_type, [self._root.package]
        for index in position:
            if not 0 <= index < len(messages):
                raise ValueError("it names a message that its schema does not have")
            names.append(messages[index].name)
            messages = messages[index].nested_type
        return GetMessageClass(self._pool.FindMessageTypeByName(".".join(filter(None, names))))


def _add_schema(files: _Files, name: str, schema: Schema, registry: SchemaRegistryClient) -> None:
    """Add a schema and everything that it imports to `files`.

    Confluent's registry serves a compiled descriptor in Base64. Other registries may serve the schema's text.
    """
    for reference in schema.references or ():
        if reference.name not in files and not str(reference.name).startswith(_BUILT_IN):
            found = registry.get_version(
                str(reference.subject), reference.version or "latest", True, "serialized"
            )
            _add_schema(files, str(reference.name), found.schema, registry)
    text = schema.schema_str or ""
    compiled = None if ";" in text or "{" in text else FileDescriptorProto.FromString(base64.b64decode(text))
    for imported in compiled.dependency if compiled else _IMPORT.findall(text):
        if imported.startswith(_BUILT_IN):
            _add_built_in(files, imported)
    files[name] = compiled or _compile(text, files)
    files[name].name = name


def _add_built_in(files: _Files, name: str) -> None:
    """Add a well-known file from the default pool, where importing confluent-kafka has loaded it."""
    if name not in files:
        file = FileDescriptorProto.FromString(descriptor_pool.Default().FindFileByName(name).serialized_pb)
        for imported in file.dependency:
            _add_built_in(files, imported)
        files[name] = file


def _compile(text: str, imports: _Files) -> FileDescriptorProto:
    with TemporaryDirectory() as folder:
        Path(folder, _ROOT).write_text(text, encoding="utf-8")
        Path(folder, "imports").write_bytes(FileDescriptorSet(file=imports.values()).SerializeToString())
        flags = "--proto_path=.", "--descriptor_set_in=imports", "--descriptor_set_out=compiled"
        command = [sys.executable, "-P", "-m", "grpc_tools.protoc", *flags, _ROOT]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=_COMPILE_SECONDS)
        if done.returncode:
            raise ValueError(f"its schema does not compile: {done.stderr.strip()}")
        return FileDescriptorSet.FromString(Path(folder, "compiled").read_bytes()).file[0]


def _message_as_json(message: Message) -> Any:
    """Convert a message to JSON values.

    Unlike Protobuf's own JSON format, this keeps 64-bit integers as numbers, and includes every field of the
    schema. So a score of 0 is present, and an unset field is null and not missing.
    """
    if message.DESCRIPTOR.file.package == "google.protobuf":  # Such as a Timestamp, a Struct or a wrapper.
        return MessageToDict(message)
    fields: dict[str, Any] = {}
    for field in message.DESCRIPTOR.fields:
        value = getattr(message, field.name)
        if field.message_type and field.message_type.GetOptions().map_entry:
            of_values = field.message_type.fields_by_name["value"]
            fields[field.name] = {str(key): _value_as_json(of_values, one) for key, one in value.items()}
        elif field.is_repeated:
            fields[field.name] = [_value_as_json(field, one) for one in value]
        elif field.has_presence and not message.HasField(field.name) and not field.has_default_value:
            fields[field.name] = None
        else:
            fields[field.name] = _value_as_json(field, value)
    return fields


def _value_as_json(field: Any, value: Any) -> Any:
    if field.type == FieldDescriptor.TYPE_ENUM and value in field.enum_type.values_by_number:
        return field.enum_type.values_by_number[value].name
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return _message_as_json(value) if isinstance(value, Message) else value
