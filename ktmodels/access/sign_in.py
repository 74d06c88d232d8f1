"""The part of sign-in that needs no Streamlit: its settings, and whose address is believed.

The settings are the `[auth]` table: Streamlit's for OpenID Connect and two of ours, checked before serving.
"""

import os
import re
import stat
import tomllib
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from ktmodels.access.roles import Person
from ktmodels.errors import UserError
from ktmodels.locations import is_loopback

HOW_TO_SHARE = (
    "To share it, set up sign-in and start it with `masterylens serve --sign-in FILE` "
    "(docs/guides/deploying.md)."
)
FILE_VARIABLE = "MASTERYLENS_SIGN_IN"
OFF = "off"
CALLBACK = "/oauth2callback"
GOOGLE = "accounts.google.com"
MOST_HOURS = 30 * 24  # Streamlit's cookie lasts no longer.
_REQUIRED = ("redirect_uri", "cookie_secret", "client_id", "client_secret", "server_metadata_url")
_OPTIONAL = ("hours", "trusted_domains", "client_kwargs", "logout_params")
_DEFAULT_HOURS = 8
_SECRET_LENGTH = 32
_SECRET_CHARACTERS = 10
_PLACEHOLDER = re.compile(
    r"[\s<>]|secret|change|replace|example|random|string|password|cookie|xxxxx|12345678|abcdefg",
    re.IGNORECASE,
)
# The last is the tenant of all personal Microsoft accounts.
_ANY_TENANT = re.compile(
    r"(microsoft|windows)[^/]*/(common|organizations|consumers|9188040d-6c67-4c5b-b112-36a304b66dad)/",
    re.IGNORECASE,
)
# ASCII only: the lower case of some other letters is an ASCII one, which would turn one address into another.
_ADDRESS = re.compile(r"[!-?A-~]+@[A-Za-z0-9.-]+")
# The standard claim, and Microsoft Entra ID's "e-mail domain owner verified".
_VERIFYING = ("email_verified", "xms_edov")


def host_of(url: str) -> str | None:
    """The host of this `url`, or None if the host or the port is malformed."""
    try:
        parts = urlsplit(url)
        return parts.hostname if parts.port != 0 and "@" not in parts.netloc else None
    except ValueError:
        return None


def require_loopback(host: str | None) -> None:
    """Refuse a `host` beyond this machine, for a server without sign-in. None stands for every address."""
    if not is_loopback(host):
        raise UserError(
            f"The dashboard has no sign-in, so on {host or 'every address'} anyone who can reach this machine "
            f"could read students' results. For yourself, serve on 127.0.0.1. {HOW_TO_SHARE}"
        )


@dataclass(frozen=True)
class SignIn:
    """`origin` is where people reach the dashboard, as a browser writes it. `auth` is for Streamlit."""

    origin: str
    hours: float
    trusted_domains: frozenset[str]
    auth: dict[str, Any] = field(repr=False)


def find_settings(named: str | None, usual_files: Iterable[str | Path]) -> SignIn | None:
    """From the file that is named, else from the last of Streamlit's secrets files that has any."""
    if named == OFF:
        return None
    if named:
        return read_settings(Path(named))
    for file in reversed([Path(file) for file in usual_files]):
        if file.is_file() and _read_toml(file).keys() & {"auth", "redirect_uri", "cookie_secret"}:
            return read_settings(file)
    return None


def read_settings(file: Path) -> SignIn:
    auth = _read_toml(file).get("auth")
    try:
        settings = parse_settings(auth if isinstance(auth, dict) else {})
    except UserError as error:
        raise UserError(f"Sign-in is not set up properly in {file}. {error}") from error
    if os.name == "posix" and file.stat().st_mode & stat.S_IRWXO:
        raise UserError(
            f"Every account on this machine can open {file}, and its cookie_secret lets one sign in as anybody. "
            f"Run: chmod 600 {file}"
        )
    return settings


def parse_settings(auth: Mapping[str, Any]) -> SignIn:
    if missing := [key for key in _REQUIRED if not (isinstance(auth.get(key), str) and auth[key].strip())]:
        raise UserError(f"Under [auth], give {', '.join(missing)}, as text in quotes.")
    if unknown := sorted(auth.keys() - {*_REQUIRED, *_OPTIONAL}):
        raise UserError(
            f"Remove {', '.join(unknown)} from [auth]. Its optional keys are {', '.join(_OPTIONAL)}."
        )
    for key in ("client_kwargs", "logout_params"):
        if not isinstance(auth.get(key, {}), dict):
            raise UserError(f'Write {key} as a table: {key} = {{ name = "value" }}.')
    _check_secret(auth["cookie_secret"])
    _check_provider(auth["server_metadata_url"])
    origin = _origin(auth["redirect_uri"])
    # On a shared computer the provider must ask again who is there. Google can only ask which account.
    prompt = "select_account" if urlsplit(auth["server_metadata_url"]).hostname == GOOGLE else "login"
    return SignIn(
        origin,
        _hours(auth.get("hours", _DEFAULT_HOURS)),
        _domains(auth.get("trusted_domains", [])),
        {**auth, "client_kwargs": {"prompt": prompt} | auth.get("client_kwargs", {})},
    )


def vouched_person(claims: Mapping[str, Any], trusted_domains: Collection[str] = ()) -> Person:
    """The person whom an ID token's `claims` stand for. Roles are given by address, so it must be beyond doubt.

    `trusted_domains` stand in for a provider that says nothing about an address, never for one that says no.
    """
    email = claims.get("email")
    if not isinstance(email, str) or not _ADDRESS.fullmatch(email):
        raise UserError(
            "Your account has no usable e-mail address, and access is granted by address. Ask whoever runs this "
            "dashboard to have the provider put the claim 'email' in its ID tokens."
        )
    email = email.lower()
    _check_verified(email, claims, trusted_domains)
    issuer, subject, name = (claims.get(claim) for claim in ("iss", "sub", "name"))
    if not (issuer and subject):
        raise UserError(
            "Your sign-in does not say which account is yours, and roles are tied to that. Ask whoever runs this "
            "dashboard to have the provider put the claims 'iss' and 'sub' in its ID tokens."
        )
    shown = (" ".join(name.split()) if isinstance(name, str) else "") or email
    # Google names itself both with and without its scheme.
    return Person(email, shown, str(issuer).removeprefix("https://"), str(subject), claims.get("iat", 0))


def _read_toml(file: Path) -> dict[str, Any]:
    # Streamlit takes a file that it can't parse for no file, which would switch sign-in off.
    try:
        return tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise UserError(
            f"The settings in {file} can't be read: {error}. Correct the file or its path."
        ) from error


def _check_secret(secret: str) -> None:
    repeats = secret in (secret * 2)[1:-1]
    too_simple = len(secret) < _SECRET_LENGTH or len(set(secret)) < _SECRET_CHARACTERS
    if too_simple or repeats or _PLACEHOLDER.search(secret):
        raise UserError(
            "cookie_secret is short or guessable, and whoever guesses it can sign in as anybody. Use the output "
            'of: python3 -c "import secrets; print(secrets.token_hex(32))"'
        )


def _check_encrypted(key: str, url: str) -> None:
    host = host_of(url)
    if not (host and url.startswith(("https://", "http://") if is_loopback(host) else "https://")):
        raise UserError(
            f"{key} must be an address that starts with https://, or sign-ins could be read or forged on the "
            "network. Only localhost may use http://."
        )


def _check_provider(url: str) -> None:
    _check_encrypted("server_metadata_url", url)
    if _ANY_TENANT.search(url):
        raise UserError(
            "server_metadata_url lets in accounts of any Microsoft tenant, whose owners can give them any e-mail "
            "address. Use https://login.microsoftonline.com/TENANT-ID/v2.0/.well-known/openid-configuration "
            "with your school's tenant ID."
        )


def _origin(redirect_uri: str) -> str:
    _check_encrypted("redirect_uri", redirect_uri)
    url = urlsplit(redirect_uri)
    # Streamlit compares this with the browser's Origin letter by letter.
    host = url.netloc.lower().removesuffix(":443" if url.scheme == "https" else ":80")
    origin = f"{url.scheme}://{host}"
    if redirect_uri != origin + CALLBACK:
        raise UserError(
            f"Write redirect_uri as {origin}{CALLBACK}, here and at the provider. The dashboard needs a host "
            "name or port of its own, not a folder."
        )
    return origin


def _hours(hours: object) -> float:
    if isinstance(hours, bool) or not isinstance(hours, int | float) or not 0 < hours <= MOST_HOURS:
        raise UserError(f"hours is how long a sign-in lasts. Give a number above 0 and up to {MOST_HOURS}.")
    return hours


def _domains(domains: object) -> frozenset[str]:
    if not isinstance(domains, list) or not all(
        isinstance(domain, str) and re.fullmatch(r"[\w-]+(\.[\w-]+)+", domain) for domain in domains
    ):
        raise UserError('Write trusted_domains as a list of whole domains, such as ["example.org"].')
    return frozenset(domain.lower() for domain in domains)


def _check_verified(email: str, claims: Mapping[str, Any], trusted_domains: Collection[str]) -> None:
    domain = email.rpartition("@")[2]
    # Some providers send these as text.
    verdicts = [str(claims[claim]).lower() in ("true", "1") for claim in _VERIFYING if claim in claims]
    if not all(verdicts):
        raise UserError(
            f"Your sign-in provider has not verified that {email} is yours. Verify the address there, or ask its "
            "administrator to, and sign in again."
        )
    # An Entra guest's address comes from another organisation.
    guest = "tid" in claims and claims.get("idp", claims.get("iss")) != claims.get("iss")
    if not verdicts and (guest or domain not in trusted_domains):
        raise UserError(
            f"Your sign-in provider does not say whether {email} is verified. Ask whoever runs this dashboard to "
            "have it send 'email_verified' (in Microsoft Entra ID, 'xms_edov'), or to set 'trusted_domains'."
        )
    # Anyone who once read mail at an address can keep a personal Google account under it.
    if claims.get("iss") in (GOOGLE, f"https://{GOOGLE}") and domain != "gmail.com" and not claims.get("hd"):
        raise UserError(
            f"This is a personal Google account, so Google can't vouch that {email} is still yours. Sign in with "
            "an account of your school's Google Workspace, or a Gmail address."
        )
