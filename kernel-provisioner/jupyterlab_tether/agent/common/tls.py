"""A TLS setting that the link and the engines share."""

import ssl


def tolerate_abrupt_close(context: ssl.SSLContext) -> None:
    """Makes a context accept a peer that closes without TLS's closing message.

    With some OpenSSL builds, that error would otherwise fail a healthy socket in the same thread.
    """
    context.options |= getattr(ssl, "OP_IGNORE_UNEXPECTED_EOF", 0)
