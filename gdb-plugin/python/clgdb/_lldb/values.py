"""LLDB's values and types, in the shapes that the commands take."""

import struct

import lldb

from .. import _handles, _types
from .._backend import Json

_STRUCTS = (lldb.eTypeClassStruct, lldb.eTypeClassUnion, lldb.eTypeClassClass)
_FLOAT_FORMATS = {2: "e", 4: "f", 8: "d"}
_LONGEST_TEXT = 64


def describe(value: lldb.SBValue) -> Json:
    if value.GetType().IsReferenceType():
        value = value.Dereference()
    kind = value.GetType().GetCanonicalType()
    described: Json = {"type_name": value.GetTypeName(), "word": wrapped_handle(value)}
    if kind.IsPointerType():
        address = value.GetValueAsUnsigned()
        described.update(word=address, elements_at=address, element=convert(_plain(value).GetPointeeType()))
    elif kind.IsArrayType() and value.GetLoadAddress() != lldb.LLDB_INVALID_ADDRESS:
        element = convert(_plain(value).GetArrayElementType())
        described.update(elements_at=value.GetLoadAddress(), element=element, size=kind.GetByteSize())
    elif kind.GetTypeFlags() & (lldb.eTypeIsInteger | lldb.eTypeIsEnumeration):
        is_signed = kind.GetTypeFlags() & lldb.eTypeIsSigned
        described.update(word=value.GetValueAsSigned() % 2**64 if is_signed else value.GetValueAsUnsigned())
    return described


def to_python(value: lldb.SBValue) -> object:
    kind = value.GetType().GetCanonicalType()
    flags = kind.GetTypeFlags()
    if kind.IsReferenceType():
        return to_python(value.Dereference())
    if kind.IsVectorType():
        lanes = convert(value.GetType())["vector"]["lanes"]
        return tuple(to_python(lane) for lane in value.children[:lanes])
    if kind.IsArrayType():
        return [to_python(element) for element in value.children]
    if kind.GetTypeClass() in _STRUCTS:
        return {field.name: to_python(field) for field in value.GetNonSyntheticValue().children}
    if flags & lldb.eTypeIsFloat and kind.GetByteSize() in _FLOAT_FORMATS:
        return struct.unpack(_FLOAT_FORMATS[kind.GetByteSize()], bytes(value.GetData().uint8s))[0]
    if flags & (lldb.eTypeIsInteger | lldb.eTypeIsEnumeration | lldb.eTypeIsPointer):
        return value.GetValueAsSigned() if flags & lldb.eTypeIsSigned else value.GetValueAsUnsigned()
    return value.GetValue()


def _plain(value: lldb.SBValue) -> lldb.SBType:
    """Its type without the outer typedefs. The canonical type would lose the inner ones too."""
    kind = value.GetType()
    while kind.IsTypedefType():
        kind = kind.GetTypedefedType()
    return kind


def wrapped_handle(value: lldb.SBValue) -> int | None:
    """The handle in an object of the C++ bindings, such as a `cl::Buffer`."""
    kind = value.GetType().GetCanonicalType().GetUnqualifiedType()
    if kind.GetTypeClass() not in _STRUCTS or not (kind.GetName() or "").startswith("cl::"):
        return None
    handle = value.GetNonSyntheticValue().GetChildMemberWithName(_handles.WRAPPER_FIELD)
    return int(handle.GetValueAsUnsigned()) if handle.IsValid() else None


def convert(declared: lldb.SBType) -> Json:
    """None for a type that no kernel could have."""
    declared = declared.GetUnqualifiedType()
    kind = declared.GetCanonicalType()
    size, flags = kind.GetByteSize(), kind.GetTypeFlags()
    if known := _types.by_name(declared.GetName() or ""):
        return known
    if kind.IsVectorType():
        element = kind.GetVectorElementType()
        # A swizzle's type has no name of its own.
        is_triple = (declared.GetName() or "").endswith(("3", "ext_vector_type(3)))"))
        lanes = 3 if is_triple else size // element.GetByteSize()
        return _types.vector(convert(element), lanes)
    if kind.IsArrayType():
        element = (declared if not declared.IsTypedefType() else kind).GetArrayElementType()
        return _types.array(convert(element), size // max(element.GetByteSize(), 1))
    if kind.IsPointerType():
        return {"pointer": {"name": declared.GetName()}}
    if flags & lldb.eTypeIsFloat:
        return _types.floating(size)
    if flags & (lldb.eTypeIsInteger | lldb.eTypeIsEnumeration):
        return _types.integer(size, bool(flags & (lldb.eTypeIsSigned | lldb.eTypeIsEnumeration)))
    if kind.GetTypeClass() in _STRUCTS:
        fields = [
            (it.name or "", it.byte_offset, None if it.is_bitfield else convert(it.type))
            for it in kind.fields
        ]
        return _types.struct(declared.GetName(), size, fields)
    return None


def set_convenience(frame: lldb.SBFrame, name: str, value: int | str | None) -> None:
    """LLDB's variables are declared once, with a type."""
    options = lldb.SBExpressionOptions()
    options.SetLanguage(lldb.eLanguageTypeC_plus_plus)
    options.SetSuppressPersistentResult(True)
    # Running code would make LLDB forget why other threads have stopped.
    options.SetAllowJIT(False)
    if isinstance(value, int):
        declaration, assignment = f"int ${name}", f"${name} = {value}"
    else:
        declaration = f"char ${name}[{_LONGEST_TEXT}]"
        text = (value or "").encode()[: _LONGEST_TEXT - 1].ljust(_LONGEST_TEXT, b"\0")
        assignment = "".join(f"${name}[{index}] = {byte};" for index, byte in enumerate(text))
    # The declaration fails harmlessly from the second time on.
    frame.EvaluateExpression(declaration, options)
    frame.EvaluateExpression(assignment, options)
