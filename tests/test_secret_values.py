"""The pure parts: one-time codes, layering and masking."""

import base64
import json
import random
import shlex
import string
import subprocess
from urllib.parse import quote, quote_plus

import pytest

from services.errors import Refusal
from services.secrets.layers import Layer, OpenLogin, environment_of, variable_names
from services.secrets.masking import MASK, masked, spellings
from services.secrets.occurrences import ONE_BY_ONE, occurrences
from services.secrets.totp import Totp, parse_totp
from tests.support.secrets import TOTP_KEY

RFC_6238 = {  # by the time: SHA1, SHA256 and SHA512
    59: ("94287082", "46119246", "90693936"),
    1111111109: ("07081804", "68084774", "25091201"),
    1111111111: ("14050471", "67062674", "99943326"),
    1234567890: ("89005924", "91819424", "93441116"),
    2000000000: ("69279037", "90698825", "38618901"),
    20000000000: ("65353130", "77737706", "47863826"),
}


def test_codes_match_the_vectors_of_rfc_6238():
    for index, (algorithm, size) in enumerate([("SHA1", 20), ("SHA256", 32), ("sha512", 64)]):
        key = base64.b32encode((b"1234567890" * 7)[:size]).decode()
        address = f"otpauth://totp/A:b?secret={quote(key)}&issuer=C&algorithm={algorithm}"
        for seconds, codes in RFC_6238.items():
            assert parse_totp(f"{address}&digits=8").code_at(seconds) == codes[index]
            assert parse_totp(f"{address}&period=300").code_at(seconds * 10) == codes[index][2:]


def test_a_key_is_read_as_people_paste_it_and_a_wrong_one_is_not_quoted():
    assert parse_totp(" jbsw y3dp-ehpk 3pxp\n") == Totp(TOTP_KEY, "sha1", 6, 30)
    assert parse_totp(TOTP_KEY).code_at(59) == "996554"
    address = f"otpauth://totp/x?secret={TOTP_KEY}"
    endings = ("digits=7", "period=0", "period=1.5", "algorithm=MD5")
    wrong = [f"{address}&{each}" for each in endings] + [address.replace("totp", "hotp")]
    for text in (*wrong, "otpauth://totp/x", TOTP_KEY[:8], f"{TOTP_KEY}1", f"{TOTP_KEY}é"):
        with pytest.raises(Refusal) as refusal:
            parse_totp(text)
        assert refusal.value.details == {"field": "totp"}
        assert TOTP_KEY[:8] not in refusal.value.message


def test_a_logins_name_becomes_one_that_a_shell_takes():
    assert variable_names("Café straße-2") == tuple(
        f"CAFE_STRASSE_2_{ending}" for ending in ("LOGIN", "PASSWORD", "OTP")
    )
    assert variable_names("1st bank")[0] == "_1ST_BANK_LOGIN"


def test_each_variable_comes_from_the_last_secret_that_speaks_of_it():
    chance, totp = random.Random(1), parse_totp(TOTP_KEY)
    stems = {"Café": "CAFE", "cafe": "CAFE", "a b": "A_B", "A-B": "A_B"}
    keys = [f"{stem}_{end}" for stem in ("CAFE", "A_B") for end in ("LOGIN", "PASSWORD", "OTP")]

    def login(name):
        user, password = str(chance.random()), str(chance.random())
        its_totp, exposed = chance.choice([totp, None]), chance.random() < 0.7
        return OpenLogin("", name, [], user, password, its_totp, exposed)

    def expected(key, layers):
        stem, _, ending = key.rpartition("_")
        for layer in reversed(layers):
            for each in reversed(layer.logins):
                if each.exposed and stems[each.name] == stem:
                    code = each.totp and "996554"
                    return {"LOGIN": each.username, "PASSWORD": each.password, "OTP": code}[ending]
            if key in layer.variables:
                return layer.variables[key]
        return None

    for _ in range(300):
        layers = [
            Layer(
                {key: str(chance.random()) for key in chance.sample(keys, chance.randrange(4))},
                [login(name) for name in chance.sample(list(stems), chance.randrange(most))],
            )
            for most in (4, 4, 1)
        ]
        wanted = {key: value for key in keys if (value := expected(key, layers))}
        assert environment_of(layers, 59) == wanted


@pytest.mark.parametrize("one_by_one", [0, 2, 100])
def test_every_character_of_every_occurrence_is_masked_and_no_other(one_by_one, monkeypatch):
    monkeypatch.setattr("services.secrets.occurrences.ONE_BY_ONE", one_by_one)
    chance = random.Random(2)
    for _ in range(1500):
        sizes = chance.choices(range(4, 10), k=chance.randint(2, 10))
        text, *secrets = ["".join(chance.choices("ab", [3, 1], k=size)) for size in (40, *sizes)]
        hidden = {
            at + step
            for secret in secrets
            for at in range(len(text))
            if text.startswith(secret, at)
            for step in range(len(secret))
        }
        shown = "".join(letter for at, letter in enumerate(text) if at not in hidden)
        assert masked(text, secrets).replace(MASK, "") == shown


def test_a_text_is_searched_no_more_often_for_more_secrets():
    class Counted(str):
        searches = 0

        def find(self, *arguments):
            self.searches += 1
            return super().find(*arguments)

    text = Counted("a key-0999.")
    assert [*occurrences(text, [f"key-{number:04}" for number in range(1000)])] == [(2, 10)]
    assert text.searches <= ONE_BY_ONE


def test_a_secret_that_repeats_is_masked_as_one():
    assert masked("a" * 200_000 + "b", ["a" * 16_000]) == f"{MASK}b"


def test_masking_reaches_keys_numbers_lines_and_escaped_spellings():
    odd, lines = 'p@ss "wörd"/<&>\\', "first-line-of-it\nsecond-line-of-it\n}\n"
    sought = spellings([odd, lines, "482913", "abcdef", "defghi", "eu", "true"])
    in_json = [json.dumps(odd, ensure_ascii=each)[1:-1] for each in (True, False)]
    written = [odd, *in_json, quote(odd), quote(odd, ""), quote_plus(odd), quote(odd).lower()]
    assert masked(written, sought) == [MASK] * len(written)
    assert masked(f"({lines})", sought) == f"({MASK}\n)"
    assert masked("2: second-line-of-it\r\n}", sought) == f"2: {MASK}\r\n}}"
    nested = {"abcdef": [{"n": 482913}, 7, True, None], "defghi": "eu abcdefghi."}
    assert masked(nested, sought) == {
        MASK: [{"n": MASK}, 7, True, None],
        f"{MASK} (2)": f"eu {MASK}.",
    }


def test_masking_reaches_what_bash_prints_when_it_traces_or_lists():
    secret = "marker" + string.punctuation + " marker"
    script = 'set -x; : "$KEY"; set +x; export -p; set; printf %q "$KEY"'
    printed = subprocess.check_output(
        ["/bin/bash", "-c", script], env={"KEY": secret}, stderr=subprocess.STDOUT, text=True
    )
    shown = masked(printed + shlex.quote(secret), spellings([secret]))
    assert "marker" not in shown and shown.count("[REDACTED]") >= 5


def test_a_code_is_sought_through_the_next_period():
    totp = parse_totp(TOTP_KEY)
    layer = Layer({}, [OpenLogin("", "a", [], "user", "password", totp, True)])
    sought = [totp.code_at(3000) in layer.recent_codes(at) for at in (3000, 3059, 3060)]
    assert sought == [True, True, False]
