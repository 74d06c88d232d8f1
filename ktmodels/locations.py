"""Where things are: the dashboard's files, and whether an address is on this machine."""

from ipaddress import ip_address
from pathlib import Path

_PACKAGE = Path(__file__).parent
# Inside the package in a wheel, and beside it in a checkout.
APP_FOLDER = _PACKAGE / "_app" if (_PACKAGE / "_app").is_dir() else _PACKAGE.parent
SAMPLE_FOLDER = APP_FOLDER / "sample_data"
HOME_VARIABLE = "MASTERYLENS_HOME"


def is_loopback(host: str | None) -> bool:
    """Whether this `host`, a name or an address, stays on this machine."""
    try:
        address = ip_address(host or "")
    except ValueError:
        return host == "localhost"
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback
