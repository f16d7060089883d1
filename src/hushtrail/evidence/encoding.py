"""Bytes as text. Each value has one spelling, and the readers refuse every other."""

from binascii import a2b_base64, b2a_base64


def to_base64(data: bytes) -> str:
    return b2a_base64(data, newline=False).decode()


def from_base64(text: str) -> bytes:
    """Read padded standard base64 whose spare bits are zero, or raise ValueError."""
    data = a2b_base64(text)
    if to_base64(data) != text:
        raise ValueError("not canonical base64")
    return data


def from_hex(text: str, size: int) -> bytes:
    """Read exactly `size` bytes of lowercase hex, or raise ValueError."""
    data = bytes.fromhex(text)
    if len(data) != size or data.hex() != text:
        raise ValueError(f"not {size} bytes of lowercase hex")
    return data
