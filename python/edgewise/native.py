"""Imports the compiled module, or says which system package it lacks."""

import logging

_PACKAGES = {
    "libfmt": "libfmt-dev",
    "libjpeg": "libjpeg-dev",
    "libpng": "libpng-dev",
    "libzip": "libzip-dev",
    "libz": "zlib1g",
}

try:
    import edgewise._core as core
except ImportError as error:
    _library = str(error).partition(":")[0]
    _package = _PACKAGES.get(_library.partition(".")[0].rstrip("0123456789"))
    if _package is None:
        raise
    raise ImportError(
        f"Edgewise needs the system library {_library}. On Debian or Ubuntu, run: sudo apt-get install {_package}\n"
        "If that is installed already, this wheel was built for another release of the system; install from source."
    ) from error

# Where notices go, such as that of a layer which is left slow.
logger = logging.getLogger("edgewise")

__all__ = ["core", "logger"]
