"""Telling what went wrong with a download, from the exception that Scrapy raised."""

import ssl

from aiohttp import ClientHttpProxyError, ClientProxyConnectionError
from scrapy import exceptions

from sitecrawler.urls.responses import ErrorCode, FetchError

_BROKEN_TRANSFERS = (
    exceptions.DownloadFailedError,
    exceptions.ResponseDataLossError,
    exceptions.DecompressionError,
    OSError,
)
_NO_ISSUER = (2, 20, 21)  # OpenSSL's X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT and its kin


class FileTooLargeError(Exception):
    """A body that was being saved to a file is larger than FILES_MAXSIZE."""


def lacks_issuer(error: BaseException) -> bool:
    """Whether a download failed because the server's certificate leads to no issuer that we know."""
    return getattr(getattr(error.__cause__, "certificate_error", None), "verify_code", None) in _NO_ISSUER


def fetch_error_of(error: BaseException) -> FetchError:
    cause = error.__cause__
    if isinstance(error, FileTooLargeError):
        return FetchError(ErrorCode.TOO_LARGE, "larger than FILES_MAXSIZE")
    if isinstance(cause, ClientProxyConnectionError | ClientHttpProxyError):
        detail = f"HTTP {cause.status}" if isinstance(cause, ClientHttpProxyError) else _os_reason(cause.os_error)
        status = getattr(cause, "status", None)
        return FetchError(ErrorCode.PROXY, f"proxy failed: {detail}", transient=True, status=status)
    if isinstance(cause, ssl.CertificateError):
        reason = getattr(getattr(cause, "certificate_error", None), "verify_message", "not trusted")
        return FetchError(ErrorCode.CERTIFICATE, f"bad certificate: {reason}")
    if isinstance(error, exceptions.CannotResolveHostError):
        return FetchError(ErrorCode.NAME, "host name not found", transient=True)
    if isinstance(error, exceptions.DownloadTimeoutError | TimeoutError):
        return FetchError(ErrorCode.TIMEOUT, "timed out", transient=True)
    if isinstance(error, exceptions.DownloadConnectionRefusedError):
        reason = _os_reason(getattr(cause, "os_error", None))
        return FetchError(ErrorCode.CONNECTION, f"cannot connect: {reason}", transient=True)
    # Scrapy has no exception class for these two.
    if "DOWNLOAD_MAXSIZE" in str(error) or "max size" in str(error):
        return FetchError(ErrorCode.TOO_LARGE, "larger than DOWNLOAD_MAXSIZE")
    if isinstance(error, _BROKEN_TRANSFERS):
        # Not the message: aiohttp's can quote a proxy's URL with its password.
        return FetchError(ErrorCode.BROKEN, f"broken reply: {type(cause or error).__name__}", transient=True)
    text = f"{type(error).__name__}: {error}".removesuffix(": ")
    return FetchError(ErrorCode.OTHER, text, transient=not isinstance(error, exceptions.IgnoreRequest))


def _os_reason(error: OSError | None) -> str:
    if isinstance(error, ConnectionRefusedError):
        return "connection refused"
    if "Connect call failed" in str(error):
        return "refused or unreachable"
    return "no TLS handshake" if isinstance(error, ssl.SSLError) else (error and error.strerror) or "connection lost"
