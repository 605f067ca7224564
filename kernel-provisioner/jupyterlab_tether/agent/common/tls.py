import ssl


def tolerate_abrupt_close(context: ssl.SSLContext) -> None:
    """With some OpenSSL builds, one socket's abrupt close fails a healthy one in its thread."""
    context.options |= getattr(ssl, "OP_IGNORE_UNEXPECTED_EOF", 0)
