import random

import pytest

from harness.sign_in_settings import AUTH, ORIGIN, write_settings
from ktmodels.access.roles import Person
from ktmodels.access.sign_in import find_settings, parse_settings, vouched_person
from ktmodels.errors import UserError

ENTRA = "https://login.microsoftonline.com/{}/v2.0/.well-known/openid-configuration"


def test_defaults_suit_a_shared_computer():
    settings = parse_settings(AUTH)
    assert (settings.origin, settings.hours, settings.trusted_domains) == (ORIGIN, 8, frozenset())
    assert settings.auth["client_kwargs"] == {"prompt": "login"}
    assert AUTH["cookie_secret"] not in repr(settings)


@pytest.mark.parametrize(
    ("change", "prompt"),
    [
        (
            {"server_metadata_url": "https://accounts.google.com/.well-known/openid-configuration"},
            "select_account",
        ),
        ({"server_metadata_url": ENTRA.format("00000000-1111-2222-3333-444444444444")}, "login"),
        ({"client_kwargs": {"prompt": "consent"}}, "consent"),
    ],
)
def test_the_provider_is_asked_for_a_prompt_that_it_knows(change, prompt):
    assert parse_settings(AUTH | change).auth["client_kwargs"]["prompt"] == prompt


@pytest.mark.parametrize("key", AUTH)
@pytest.mark.parametrize("value", [None, " ", 7])
def test_each_missing_key_is_named(key, value):
    with pytest.raises(UserError, match=f"give {key},"):
        parse_settings(AUTH | {key: value})


@pytest.mark.parametrize(
    ("key", "value", "cure"),
    [
        ("cookie_secret", "xxx", "token_hex"),
        ("cookie_secret", AUTH["cookie_secret"][:31], "token_hex"),
        ("cookie_secret", "aab" + "a" * 61, "token_hex"),
        ("cookie_secret", "qwertzuiop19" * 4, "token_hex"),
        ("cookie_secret", "a-strong-randomly-generated-value-goes-here", "token_hex"),
        ("cookie_secret", "<paste the output of the command above>", "token_hex"),
        ("redirect_uri", "http://lens.example.org/oauth2callback", "https://"),
        ("redirect_uri", "lens.example.org/oauth2callback", "https://"),
        ("redirect_uri", "https://lens.example.org:port/oauth2callback", "https://"),
        ("redirect_uri", "https://[/oauth2callback", "https://"),
        ("redirect_uri", ORIGIN, f"as {ORIGIN}/oauth2callback"),
        ("redirect_uri", "https://Lens.example.org:443/oauth2callback", f"as {ORIGIN}/oauth2callback"),
        ("redirect_uri", f"{ORIGIN}/lens/oauth2callback", "not a folder"),
        ("server_metadata_url", "http://id.example.org/.well-known/openid-configuration", "https://"),
        ("server_metadata_url", "http://localhost.example.org/", "https://"),
        ("server_metadata_url", ENTRA.format("common"), "tenant ID"),
        ("server_metadata_url", ENTRA.format("Organizations"), "tenant ID"),
        ("hours", 0, "above 0"),
        ("hours", "8", "above 0"),
        ("hours", float("nan"), "above 0"),
        ("hours", 721, "up to 720"),
        ("trusted_domains", "example.org", "list"),
        ("trusted_domains", ["*"], "whole domains"),
        ("client_kwargs", "login", "table"),
        ("hour", 1, "Remove hour"),
    ],
)
def test_an_unsafe_or_mistyped_setting_is_refused_with_its_cure(key, value, cure):
    with pytest.raises(UserError, match=cure) as refused:
        parse_settings(AUTH | {key: value})
    assert key in str(refused.value)


def test_the_secrets_that_the_message_recommends_are_accepted():
    draws = random.Random(0)
    assert all(parse_settings(AUTH | {"cookie_secret": draws.randbytes(32).hex()}) for _ in range(2000))


def test_a_named_file_wins_over_the_last_usual_one_that_has_settings(tmp_path):
    first, second, named = (write_settings(tmp_path / f"{n}.toml", AUTH | {"hours": n}) for n in (1, 2, 3))
    (other := tmp_path / "other.toml").write_text('MASTERYLENS_LLM_KEY = "key"')
    usual = [first, second, other, tmp_path / "absent.toml"]
    assert find_settings(None, usual).hours == 2
    assert find_settings(str(named), usual).hours == 3
    assert find_settings("off", usual) is None
    assert find_settings(None, usual[2:]) is None


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[auth]", "give redirect_uri"),
        ("[auth\n", "can't be read"),
        ('cookie_secret = "x"', r"Under \[auth\]"),
    ],
)
def test_a_half_written_file_is_not_taken_for_no_sign_in(tmp_path, text, cause):
    (file := tmp_path / "secrets.toml").write_text(text)
    with pytest.raises(UserError, match=cause):
        find_settings(None, [file])


def test_a_named_file_must_exist_and_be_private(tmp_path):
    file = tmp_path / "sign-in.toml"
    with pytest.raises(UserError, match="can't be read"):
        find_settings(str(file), [])
    write_settings(file, AUTH).chmod(0o644)
    with pytest.raises(UserError, match="chmod 600"):
        find_settings(str(file), [])


EMAIL = "teacher-a@example.org"
GOOGLE = {"iss": "https://accounts.google.com", "email_verified": True}
ACCOUNT = {"iss": "https://provider.example.org", "sub": "1"}
ENTRA_CLAIMS = {"iss": "https://login.microsoftonline.com/school/v2.0", "tid": "school"}


def test_the_address_is_lower_cased_and_stands_in_for_a_missing_name():
    claims = ACCOUNT | {"email": "Teacher-A@Example.org", "email_verified": True}
    assert vouched_person(claims | {"name": " Teacher\nA "}) == Person(
        EMAIL, "Teacher A", "provider.example.org", "1"
    )
    assert vouched_person(claims).name == EMAIL


@pytest.mark.parametrize(
    ("claims", "trusted"),
    [
        ({"email_verified": "true"}, []),
        (GOOGLE | {"hd": "example.org"}, []),
        (GOOGLE | {"email": "teacher-a@gmail.com"}, []),
        (ENTRA_CLAIMS | {"xms_edov": True}, []),
        (ENTRA_CLAIMS, ["example.org"]),
    ],
)
def test_a_verified_address_is_believed(claims, trusted):
    assert vouched_person(ACCOUNT | {"email": EMAIL} | claims, trusted).email == claims.get("email", EMAIL)


@pytest.mark.parametrize(
    ("claims", "trusted", "cause"),
    [
        ({"email_verified": False}, ["example.org"], "has not verified"),
        ({"email_verified": "false"}, [], "has not verified"),
        (ENTRA_CLAIMS | {"xms_edov": False}, ["example.org"], "has not verified"),
        (ENTRA_CLAIMS, [], "xms_edov"),
        ({"email_verified": True, "sub": None}, [], "which account"),
        (ENTRA_CLAIMS | {"idp": "https://sts.windows.net/elsewhere/"}, ["example.org"], "does not say"),
        ({"email": "teacher-a@pupils.example.org"}, ["example.org"], "does not say"),
        (GOOGLE, ["example.org"], "personal Google account"),
        ({"email": None, "preferred_username": EMAIL, "email_verified": True}, [], "no usable"),
        ({"email": "\N{KELVIN SIGN}@example.org", "email_verified": True}, [], "no usable"),
        ({"email": f"{EMAIL}\n", "email_verified": True}, [], "no usable"),
        ({"email": f"other@{EMAIL}"}, ["example.org"], "no usable"),
    ],
)
def test_a_doubtful_address_is_refused(claims, trusted, cause):
    with pytest.raises(UserError, match=cause):
        vouched_person(ACCOUNT | {"email": EMAIL} | claims, trusted)
