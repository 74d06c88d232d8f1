"""Whom a provider's ID token stands for. Roles go by e-mail address, so the address must be beyond doubt."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from ktmodels.errors import UserError
from ktmodels.sign_in.settings import GOOGLE
from ktmodels.store.access import Person

# ASCII only: the lower case of some other letters is an ASCII one, which would turn one address into another.
_ADDRESS = re.compile(r"[!-?A-~]+@[A-Za-z0-9.-]+")
# The standard claim, and Microsoft Entra ID's "e-mail domain owner verified".
_VERIFYING = ("email_verified", "xms_edov")


def vouched_person(claims: Mapping[str, Any], trusted_domains: Collection[str] = ()) -> Person:
    """`trusted_domains` stand in for a provider that says nothing about an address, never for one that says no."""
    email = claims.get("email")
    if not isinstance(email, str) or not _ADDRESS.fullmatch(email):
        raise UserError(
            "Your account has no usable e-mail address, and access is granted by address. Ask whoever runs this "
            "dashboard to have the provider put the claim 'email' in its ID tokens."
        )
    email = email.lower()
    _check_verified(email, claims, trusted_domains)
    name = claims.get("name")
    return Person(email, (" ".join(name.split()) if isinstance(name, str) else "") or email)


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
