"""Ids and digests. An id follows from what it names, so two runs over one input agree."""

import base64
import hashlib
import secrets


def digest(*parts: object) -> str:
    return _hash(parts).hex()


def make_id(*parts: object) -> str:
    """13 characters that are safe in a shell: 64 bits, so collisions stay out of reach."""
    return base64.b32encode(_hash(parts)[:8]).decode().rstrip("=").lower()


def random_id() -> str:
    return make_id(secrets.token_hex())


def _hash(parts: tuple[object, ...]) -> bytes:
    joined = "\x00".join(map(str, parts)).encode(errors="surrogatepass")
    return hashlib.blake2b(joined, digest_size=16).digest()
